import { readFileSync } from 'node:fs';
import { LineCounter, parseDocument, type SchemaOptions } from 'yaml';
import { firstYamlFault } from './yaml-faults.js';

export class SettingsError extends Error {}

export function readText(path: string, setting: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path));
  } catch (error) {
    throw new SettingsError(`${setting}: cannot read ${path} as UTF-8 text: ${(error as Error).message}`);
  }
}

/** Reads a YAML mapping with every scalar as text. An error gives the place but not its content, which may be a token. */
export function readYaml(path: string, setting: string, options: SchemaOptions = {}): Record<string, unknown> {
  const lineCounter = new LineCounter();
  const parsing = { schema: 'failsafe', prettyErrors: false, uniqueKeys: false, lineCounter, ...options };
  // The parser does not take a lone CR for a line end, so a leading comment would hide the whole file.
  const document = parseDocument(readText(path, setting).replace(/\r(?!\n)/g, '\n'), parsing);
  const fault = firstYamlFault(document);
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
