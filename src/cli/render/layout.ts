import { stripVTControlCharacters, styleText } from 'node:util';
import Table from 'cli-table3';
import { oneLine, PlainStream } from './control-characters.js';

export type Style = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan';

const { stdout } = process;
const GAP = 2;
const MIN_WIDTH = 16;
const BORDERS = ['top', 'bottom'].flatMap((edge) => ['', '-mid', '-left', '-right'].map((part) => edge + part));
const NO_LINES = Object.fromEntries(
  [...BORDERS, 'left', 'left-mid', 'mid', 'mid-mid', 'right', 'right-mid', 'middle'].map((name) => [name, '']),
);

export const COLOURS = stdout.isTTY && stdout.hasColors();

export function styled(style: Style, text: string): string {
  return COLOURS ? styleText(style, text) : text;
}

/** Indents untrusted text and strips its control characters. Colours are kept on a terminal. */
export function indented(lines: string, spaces: number): string {
  const stream = new PlainStream(COLOURS);
  return (stream.push(lines.trimEnd()) + stream.end()).replace(/^(?=.)/gm, ' '.repeat(spaces));
}

function layOut(rows: string[][], colWidths: (number | null)[] = []): string {
  const style = { 'padding-left': 0, 'padding-right': GAP, head: [], border: [], compact: true };
  const laid = new Table({ chars: NO_LINES, style, colWidths });
  laid.push(...rows);
  return laid.toString();
}

/** Aligns cells that are free of control characters. On a terminal, the last column is cut or wrapped to fit. */
export function table(rows: string[][], overflow: 'cut' | 'wrap'): string {
  const fitted = (): string => {
    const leading = rows.map((row) => row.slice(0, -1));
    const [line = ''] = stripVTControlCharacters(layOut(leading)).split('\n');
    const width = Math.max(stdout.columns - line.length, MIN_WIDTH);
    return overflow === 'cut'
      ? layOut(rows, [...(leading[0] ?? []).map(() => null), width + GAP])
      : layOut(rows.map((row) => row.with(-1, wrap(row.at(-1) ?? '', width))));
  };
  return (stdout.isTTY && stdout.columns > 0 ? fitted() : layOut(rows)).replace(/ +$/gm, '');
}

/** A table under a row of bold column names. */
export function tableWithHead(head: string[], rows: string[][], overflow: 'cut' | 'wrap' = 'cut'): string {
  return table([head.map((name) => styled('bold', name)), ...rows], overflow);
}

export type Fact = [name: string, value: string | false | 0 | null | undefined];

/** Table rows of names and values. A fact with no value is left out. */
export function factRows(facts: Fact[], styleOf: (name: string) => Style = () => 'dim'): string[][] {
  return facts.flatMap(([name, value]) => (value ? [[styled(styleOf(name), name), oneLine(value)]] : []));
}

/** One fact for each value, of which only the first shows the name. */
export const listFacts = (name: string, values: string[]): Fact[] =>
  values.map((value, index) => [index === 0 ? name : '', value]);

/** cli-table3's own wrapping truncates a long word, which would break paths, links and ids. */
function wrap(text: string, width: number): string {
  return text.replace(new RegExp(`(.{1,${width}}|\\S+)(?: +|$)`, 'gm'), '$1\n').replace(/\n(\n|$)/g, '$1');
}
