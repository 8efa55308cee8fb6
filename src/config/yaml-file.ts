import { readFileSync } from 'node:fs';
import { type Document, isAlias, isScalar, LineCounter, parseDocument, type SchemaOptions, visit } from 'yaml';

export class SettingsError extends Error {}

export function readText(path: string, setting: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path));
  } catch (error) {
    throw new SettingsError(`${setting}: cannot read ${path} as UTF-8 text: ${(error as Error).message}`);
  }
}

interface YamlFault {
  offset: number;
  message: string;
}

/** The parser gives no place for an alias with no anchor, and its search for repeated keys is quadratic. */
function firstNodeFault(document: Document): YamlFault | undefined {
  const anchors = new Set<string>();
  const keysByMap = new Map<unknown, Set<unknown>>();
  let fault: YamlFault | undefined;
  const stopAt = (offset = 0, message: string): symbol => {
    fault = { offset, message };
    return visit.BREAK;
  };
  visit(document, {
    Node(_key, node) {
      if (node.anchor) anchors.add(node.anchor);
      if (!isAlias(node) || anchors.has(node.source)) return undefined;
      return stopAt(
        node.range?.[0],
        'A value that begins with * needs quotes, or else an anchor of that name before it',
      );
    },
    Pair(_key, { key }, parents) {
      if (!isScalar(key)) return undefined;
      const keys = keysByMap.get(parents.at(-1)) ?? new Set();
      if (keys.has(key.value)) return stopAt(key.range?.[0], 'Map keys must be unique');
      keysByMap.set(parents.at(-1), keys.add(key.value));
      return undefined;
    },
  });
  return fault;
}

/** Reads a YAML mapping with every scalar as text. An error gives the place but not its content, which may be a token. */
export function readYaml(path: string, setting: string, options: SchemaOptions = {}): Record<string, unknown> {
  const lineCounter = new LineCounter();
  const parsing = { schema: 'failsafe', prettyErrors: false, uniqueKeys: false, lineCounter, ...options };
  // The parser does not take a lone CR for a line end, so a leading comment would hide the whole file.
  const document = parseDocument(readText(path, setting).replace(/\r(?!\n)/g, '\n'), parsing);
  const [error] = document.errors;
  const fault = error ? { offset: error.pos[0], message: error.message } : firstNodeFault(document);
  if (fault) {
    const { line, col } = lineCounter.linePos(fault.offset);
    throw new SettingsError(`${path}, line ${line}, column ${col}: ${fault.message}`);
  }
  const content: unknown = document.toJS() || {};
  if (typeof content !== 'object' || Array.isArray(content)) {
    throw new SettingsError(`${path} must be a mapping, with lines such as "max_runs: 8".`);
  }
  return content as Record<string, unknown>;
}

/** The file's settings, with keys as the schema spells them. A key with nothing after it is unset. */
export function fileEntries(path: string): [string, unknown][] {
  const entries = Object.entries(readYaml(path, 'OZ_RUNTIME_CONFIG'))
    .filter(([, value]) => value)
    .map(([key, value]): [string, unknown] => [key.toLowerCase().replaceAll('-', '_'), value]);
  const seen = new Set<string>();
  for (const [key] of entries) {
    if (seen.has(key)) throw new SettingsError(`${path}: ${key} is set twice.`);
    seen.add(key);
  }
  return entries;
}
