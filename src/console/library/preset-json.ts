import { parseJsonText } from '../../text/json.js';

/** A preset as it is being written: any JSON object whose lists the form can lay out. Unknown fields are kept. */
export type Content = Record<string, unknown>;
export type Path = (string | number)[];

const isObject = (value: unknown): value is Content => typeof value === 'object' && !!value && !Array.isArray(value);
const isList = (value: unknown): boolean => value === undefined || (Array.isArray(value) && value.every(isObject));

/** A path as the server names it in a fault, such as `verifier.checks[0].id`. */
export function fieldOf(path: Path): string {
  return path
    .map((key) => (typeof key === 'number' ? `[${key}]` : `.${key}`))
    .join('')
    .replace(/^\./, '');
}

export function valueAt(content: unknown, path: Path): unknown {
  return path.reduce((node, key) => (node as Content | undefined)?.[key], content);
}

export function textOf(value: unknown): string {
  if (value === undefined) return '';
  return typeof value === 'string' ? value : JSON.stringify(value);
}

export function itemsAt(content: Content, path: Path): Content[] {
  return (valueAt(content, path) ?? []) as Content[];
}

/** A copy with one value changed. `undefined` removes it, from an object or a list. */
export function withValue(node: unknown, [key, ...rest]: Path, value: unknown): unknown {
  if (key === undefined) return value;
  const next = withValue(valueAt(node, [key]), rest, value);
  if (typeof key === 'number')
    return ((node ?? []) as unknown[]).toSpliced(key, 1, ...(next === undefined ? [] : [next]));
  return Object.fromEntries(
    Object.entries({ ...(node as Content), [key]: next }).filter(([, kept]) => kept !== undefined),
  );
}

/** The first of `stem-1`, `stem-2` and so on that is free. */
export function freshId(stem: string, items: Content[]): string {
  let count = items.length + 1;
  while (items.some(({ id }) => id === `${stem}-${count}`)) count++;
  return `${stem}-${count}`;
}

/** Parses raw JSON, or returns the reason why the form cannot show it. */
export function parseContent(raw: string): Content | string {
  let content: unknown;
  try {
    content = parseJsonText(raw);
  } catch (error) {
    return `It is not valid JSON: ${(error as Error).message}.`;
  }
  if (!isObject(content)) return 'It must be a JSON object.';
  const { verifier = '' } = content;
  if (typeof verifier !== 'string' && !isObject(verifier)) return "verifier must be an object, or a preset's name.";
  const broken = [['criteria'], ['constraints'], ['checks'], ['verifier', 'checks']].find(
    (path) => !isList(valueAt(content, path)),
  );
  return broken ? `${fieldOf(broken)} must be a list of objects.` : content;
}
