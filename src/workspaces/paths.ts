import { isUtf8 } from 'node:buffer';

// Paths in this folder are relative to the workspace, which is itself `.`. They are bytes, held as Latin-1 text.

const ESCAPES: Record<string, string> = { a: '\x07', b: '\b', t: '\t', n: '\n', v: '\v', f: '\f', r: '\r' };

export function joinPath(folder: string, path: string): string {
  return folder === '.' ? path : `${folder}/${path}`;
}

/** The rest of a path below a folder, or undefined if it is not in that folder. */
export function pathWithin(folder: string, path: string): string | undefined {
  if (folder === '.') return path;
  return path.startsWith(`${folder}/`) ? path.slice(folder.length + 1) : undefined;
}

/** Reads a path as git prints it, which is as a C string if it has unusual bytes. */
export function unquotePath(printed: string): string {
  if (!printed.startsWith('"')) return printed;
  return printed
    .slice(1, -1)
    .replace(/\\([0-7]{3}|.)/g, (_escape, code: string) =>
      code.length === 3 ? String.fromCharCode(parseInt(code, 8)) : (ESCAPES[code] ?? code),
    );
}

export function quotePath(path: string): string {
  const escaped = path.replace(/[^ -~]|["\\]/g, (byte) => `\\${byte.charCodeAt(0).toString(8).padStart(3, '0')}`);
  return escaped === path ? path : `"${escaped}"`;
}

/** Decodes a raw name. If it is not UTF-8, the bytes outside ASCII are written as %XX. */
export function readable(raw: string): string {
  const bytes = Buffer.from(raw, 'latin1');
  if (isUtf8(bytes)) return bytes.toString();
  return raw.replace(/[%\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`);
}
