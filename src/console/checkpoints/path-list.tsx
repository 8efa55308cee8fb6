import type { JSX } from 'preact';
import { formatCount, humanize } from '../format.js';

interface Props {
  title: string;
  paths: { why: string; path: string }[];
  /** `paths` may be only the first of this many. */
  total: number;
}

export function PathList({ title, paths, total }: Props): JSX.Element | null {
  if (total === 0) return null;
  return (
    <div class="checkpoint-paths small">
      <strong>{title}</strong>
      <ul aria-label={title} tabIndex={0}>
        {paths.map(({ why, path }, index) => (
          <li key={index}>
            <span class="muted">{humanize(why)}</span>
            <code>
              <bdi>{path}</bdi>
            </code>
          </li>
        ))}
      </ul>
      {total > paths.length && <p class="muted">And {formatCount(total - paths.length)} more</p>}
    </div>
  );
}
