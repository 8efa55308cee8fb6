import { Component, type JSX } from 'preact';
import { describeChange } from '../../text/changes.js';
import { formatCount, humanize } from '../format.js';
import { Icon } from '../ui/icon.js';
import { Literal, Visible } from '../ui/visible.js';
import type { ChangedFile, LineRow } from './diff-rows.js';

const SIGNS: Partial<Record<LineRow['kind'], string>> = { added: '+', removed: '−' };

export function LineCounts({ additions, deletions }: { additions: number; deletions: number }): JSX.Element {
  return (
    <span class="line-counts number">
      <span class="tone-success">+{formatCount(additions)}</span>{' '}
      <span class="tone-danger">−{formatCount(deletions)}</span>
    </span>
  );
}

interface HeadingProps {
  file: ChangedFile;
  position: number;
  current: boolean;
  open: boolean;
  onToggle: () => void;
}

/** It never takes the focus, which would be lost once it scrolls out of the document. The viewport has keys for it. */
export function FileHeading({ file, position, current, open, onToggle }: HeadingProps): JSX.Element {
  return (
    <div
      class={current ? 'diff-file current' : 'diff-file'}
      data-position={position}
      role="button"
      aria-expanded={open}
      onClick={onToggle}
    >
      <Icon name="down" />
      <span>
        {file.old_path !== null && (
          <>
            <Literal text={file.old_path} /> →{' '}
          </>
        )}
        <Literal text={file.path} /> <span class="muted">{humanize(describeChange(file))}</span>
      </span>
      {!file.binary && <LineCounts {...file} />}
    </div>
  );
}

type LineProps = { row: LineRow; position: number };

/** A class, so that a line which has not changed costs nothing while the view scrolls. */
export class DiffLine extends Component<LineProps> {
  override shouldComponentUpdate({ row }: LineProps): boolean {
    return row !== this.props.row;
  }

  render({ row: { kind, text, oldNumber, newNumber }, position }: LineProps): JSX.Element {
    // The numbers and the sign are drawn by the style sheet, so that copied lines do not include them.
    const sign = (oldNumber ?? newNumber) === undefined ? undefined : SIGNS[kind];
    return (
      <div class={`diff-line ${kind}`} data-position={position}>
        <span data-mark={oldNumber} />
        <span data-mark={newNumber} />
        <span data-mark={sign} />
        <code>
          <Visible text={text} />
        </code>
      </div>
    );
  }
}
