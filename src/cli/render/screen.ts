import { stripVTControlCharacters, styleText } from 'node:util';
import Table from 'cli-table3';
import { PlainStream } from './text.js';

export type Style = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan';

const { stdout } = process;
const GAP = 2;
const NARROWEST = 16;
const BORDERS = ['top', 'bottom'].flatMap((edge) => ['', '-mid', '-left', '-right'].map((part) => edge + part));
const NO_LINES = Object.fromEntries(
  [...BORDERS, 'left', 'left-mid', 'mid', 'mid-mid', 'right', 'right-mid', 'middle'].map((name) => [name, '']),
);

export const COLOURS = stdout.isTTY && stdout.hasColors();

export function styled(style: Style, text: string): string {
  return COLOURS ? styleText(style, text) : text;
}

/** Other people's lines, made safe and set in from the margin. They keep their colours on a terminal. */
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

/** Lines up cells that are already safe. On a terminal, the last column is cut or wrapped to fit. */
export function table(rows: string[][], overflow: 'cut' | 'wrap'): string {
  const fitted = (): string => {
    const leading = rows.map((row) => row.slice(0, -1));
    const [line = ''] = stripVTControlCharacters(layOut(leading)).split('\n');
    const room = Math.max(stdout.columns - line.length, NARROWEST);
    return overflow === 'cut'
      ? layOut(rows, [...(leading[0] ?? []).map(() => null), room + GAP])
      : layOut(rows.map((row) => row.with(-1, wrap(row.at(-1) ?? '', room))));
  };
  return (stdout.isTTY && stdout.columns > 0 ? fitted() : layOut(rows)).replace(/ +$/gm, '');
}

/** The table's own wrapping cuts a long word short, and those here are paths, links and ids. */
function wrap(text: string, width: number): string {
  return text.replace(new RegExp(`(.{1,${width}}|\\S+)(?: +|$)`, 'gm'), '$1\n').replace(/\n(\n|$)/g, '$1');
}
