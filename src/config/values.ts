import { isIPv4 } from 'node:net';
import { type TCodec, type TObject, type TProperties, type TString, type TStringOptions, Type } from 'typebox';
import { parseReference } from '../image-names/reference.js';
import { formatSize } from '../text/size.js';
import { parseDuration, parseSize } from './quantities.js';

// Every scalar setting arrives as text, from the environment and from YAML alike. These schemas decode it.

type Value<T> = TCodec<TString, T>;

export function parsed<T>(parse: (text: string) => T | undefined, expected: string, options: TStringOptions): Value<T> {
  const checked = Type.Refine(
    Type.String(options),
    (text) => parse(text.trim()) !== undefined,
    () => `must be ${expected}`,
  );
  return Type.Decode(checked, (text: string) => parse(text.trim())) as Value<T>;
}

/** An object whose unknown fields are refused, so that a misspelt one is never silently ignored. */
export function StrictObject<P extends TProperties>(properties: P, description?: string): TObject<P> {
  return Type.Object(properties, { additionalProperties: false, ...(description && { description }) });
}

function inRange(value: number | undefined, min: number, max = Infinity): number | undefined {
  return value !== undefined && value >= min && value <= max ? value : undefined;
}

export const Text = (options: TStringOptions = {}): Value<string> =>
  parsed((text) => text || undefined, 'some text', options);

export const Matching = (pattern: RegExp, expected: string, options: TStringOptions = {}): Value<string> =>
  parsed((text) => (pattern.test(text) ? text : undefined), expected, options);

export const Count = (min: number, max: number, options: TStringOptions = {}): Value<number> =>
  parsed(
    (text) => inRange(/^\d+$/.test(text) ? Number(text) : undefined, min, max),
    `a whole number from ${min} to ${max}`,
    options,
  );

export const Cpus = (options: TStringOptions = {}): Value<number> =>
  parsed((text) => inRange(Number(text), 0.01, 4096), 'a number of CPUs, such as 2 or 0.5', options);

export const Duration = (min: number, options: TStringOptions = {}): Value<number> =>
  parsed(
    (text) => inRange(parseDuration(text), min),
    `a duration with units, such as 30s or 1h30m${min > 0 ? `, of at least ${min}ms` : ''}`,
    options,
  );

export const Size = (min: number, options: TStringOptions = {}): Value<number> =>
  parsed(
    (text) => inRange(parseSize(text), min),
    `a size such as 64MiB or 4g${min > 0 ? `, of at least ${formatSize(min)}` : ''}`,
    options,
  );

export function Choice<const T extends string>(choices: readonly T[], options: TStringOptions = {}): Value<T> {
  const normalize = (text: string): string => text.toLowerCase().replace(/[-_ ]/g, '');
  const parse = (text: string): T | undefined => choices.find((choice) => normalize(choice) === normalize(text));
  return parsed(parse, `one of ${choices.join(', ')}`, options);
}

function parseFlag(text: string): boolean | undefined {
  if (/^(true|yes|on|1)$/i.test(text)) return true;
  return /^(false|no|off|0)$/i.test(text) ? false : undefined;
}

export const Flag = (options: TStringOptions = {}): Value<boolean> => parsed(parseFlag, 'true or false', options);

export const ImageReference = (example: string, options: TStringOptions = {}): Value<string> =>
  parsed((text) => parseReference(text) && text, `an image reference such as ${example}`, options);

function parseAddress(text: string): { host: string; port: number } | undefined {
  const [, bracketed, plain, port] = /^(?:\[([\da-f:.]+)\]|([\w.-]+)):(\d{1,5})$/i.exec(text) ?? [];
  const host = bracketed ?? plain;
  return host && Number(port) < 65536 ? { host, port: Number(port) } : undefined;
}

export const Address = (options: TStringOptions): Value<{ host: string; port: number }> =>
  parsed(parseAddress, 'a host and a port, such as 127.0.0.1:8080 or [::]:8080', options);

function parseRanges(text: string): string[] | undefined {
  if (text.toLowerCase() === 'none') return [];
  const ranges = text.split(/[\s,]+/);
  return ranges.every((range) => isIPv4(range.replace(/\/([12]?\d|3[0-2])$/, ''))) ? ranges : undefined;
}

export const Ranges = (options: TStringOptions): Value<string[]> =>
  parsed(parseRanges, 'IPv4 ranges with commas between them, such as 169.254.0.0/16, or none', options);
