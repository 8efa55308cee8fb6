import type { JSX } from 'preact';
import type { PathGroup } from '../../text/checkpoints.js';
import { formatCount, humanize } from '../format.js';
import { Literal } from '../ui/visible.js';

export function PathList({ title, paths, total }: PathGroup): JSX.Element | null {
  if (total === 0) return null;
  return (
    <div class="checkpoint-paths small">
      <strong>{title}</strong>
      <ul aria-label={title} tabIndex={0}>
        {paths.map(({ why, path }, index) => (
          <li key={index}>
            <span class="muted">{humanize(why)}</span>
            <Literal text={path} />
          </li>
        ))}
      </ul>
      {total > paths.length && <p class="muted">And {formatCount(total - paths.length)} more</p>}
    </div>
  );
}
