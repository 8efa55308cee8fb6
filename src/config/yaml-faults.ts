import { type Document, type ErrorCode, isAlias, isMap, isScalar, isSeq, visit } from 'yaml';

interface YamlFault {
  offset: number;
  message: string;
}

/** The parser's own messages for these errors quote the text, which may be a secret. */
const CAUSES: Partial<Record<ErrorCode, string>> = {
  BAD_DIRECTIVE: 'A line that begins with % must be a YAML directive',
  BAD_DQ_ESCAPE: 'A backslash between double quotes must be doubled',
  TAG_RESOLVE_FAILED: 'A value that begins with ! needs quotes, or else a known tag that fits it',
  UNEXPECTED_TOKEN:
    'This text is not expected here; check the indentation, and quote a value that begins with a symbol',
};

/** The parser gives no place for a bad alias or merge, and its search for repeated keys is quadratic. */
function firstNodeFault(document: Document): YamlFault | undefined {
  const anchors = new Map<string, unknown>();
  const keysByMap = new Map<unknown, Set<unknown>>();
  let fault: YamlFault | undefined;
  const stopAt = (offset = 0, message: string): symbol => {
    fault = { offset, message };
    return visit.BREAK;
  };
  const resolved = (node: unknown): unknown => (isAlias(node) ? anchors.get(node.source) : node);
  const canMerge = (node: unknown): boolean =>
    (isSeq(node) ? node.items.map(resolved) : [node]).every((source) => source === undefined || isMap(source));
  visit(document, {
    Node(_key, node) {
      if (node.anchor) anchors.set(node.anchor, node);
      if (resolved(node)) return undefined;
      return stopAt(
        node.range?.[0],
        'A value that begins with * needs quotes, or else an anchor of that name before it',
      );
    },
    Pair(_key, { key, value }, parents) {
      if (!isScalar(key)) return undefined;
      // The parser gives each merge key a symbol of its own.
      if (typeof key.value === 'symbol' && !canMerge(resolved(value)))
        return stopAt(key.range?.[0], 'Only mappings can be merged with <<');
      const keys = keysByMap.get(parents.at(-1)) ?? new Set();
      if (keys.has(key.value)) return stopAt(key.range?.[0], 'Map keys must be unique');
      keysByMap.set(parents.at(-1), keys.add(key.value));
      return undefined;
    },
  });
  return fault;
}

/** Finds the first fault of a document that was parsed without `uniqueKeys`. Its message quotes nothing. */
export function firstYamlFault(document: Document): YamlFault | undefined {
  const [error] = document.errors;
  return error ? { offset: error.pos[0], message: CAUSES[error.code] ?? error.message } : firstNodeFault(document);
}
