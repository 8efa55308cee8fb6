import type { Changes } from '../../api/schemas/changes.js';
import { describeChange, lineCounts } from '../../text/changes.js';
import { visible, visibleLine } from '../../text/visible.js';
import { type Style, styled } from './layout.js';

const LINE_STYLES: [start: RegExp, style: Style][] = [
  [/^#/, 'dim'],
  [/^diff /, 'bold'],
  [/^@@/, 'cyan'],
  [/^\+/, 'green'],
  [/^-/, 'red'],
];

/** A patch for a terminal: coloured, with each hidden character spelt out. */
export function patchView(patch: string): string {
  const styledLine = (line: string): string => {
    const [, style] = LINE_STYLES.find(([start]) => start.test(line)) ?? [];
    return style ? styled(style, line) : line;
  };
  return visible(patch).split('\n').map(styledLine).join('\n');
}

/** A line for each file, and their sum. A table would take seconds to lay out for thousands of files. */
export function statView(files: Changes['files']): string {
  const { additions, deletions } = lineCounts(files);
  const width = `+${Math.max(additions, deletions)}`.length;
  const counts = (added: number, deleted: number): string =>
    `${styled('green', `+${added}`.padStart(width))} ${styled('red', `-${deleted}`.padStart(width))}`;
  const lines = files.map((file) => {
    const paths = [file.old_path, file.path].filter((path) => path !== null).map(visibleLine);
    return `${counts(file.additions, file.deletions)}  ${paths.join(' -> ')}  ${styled('dim', `(${describeChange(file)})`)}`;
  });
  return [...lines, `${counts(additions, deletions)}  in ${files.length} file${files.length === 1 ? '' : 's'}`].join(
    '\n',
  );
}
