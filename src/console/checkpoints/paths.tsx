import type { JSX } from 'preact';
import { formatCount, words } from '../format.js';

interface Props {
  title: string;
  paths: [word: string, path: string][];
  /** How many there are, of which `paths` are the first. */
  total: number;
}

export function Paths({ title, paths, total }: Props): JSX.Element | null {
  if (total === 0) return null;
  return (
    <div class="checkpoint-paths small">
      <strong>{title}</strong>
      <ul aria-label={title} tabIndex={0}>
        {paths.map(([word, path], index) => (
          <li key={index}>
            <span class="muted">{words(word)}</span>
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
