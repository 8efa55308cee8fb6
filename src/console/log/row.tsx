import { Component, type ComponentChild, type JSX } from 'preact';
import { followLink } from '../router.js';
import type { Line } from './lines.js';

interface Props {
  line: Line;
  position: number;
  pattern?: RegExp;
  current: boolean;
  /** The page's URL, to which a link to a line adds its number. */
  page: string;
}

/** Marks the part of each match that falls in a span, since a match can cross a change of colour. */
function marked(text: string, offset: number, matches: RegExpExecArray[]): ComponentChild[] {
  const parts: ComponentChild[] = [];
  let done = 0;
  for (const match of matches) {
    const from = Math.max(match.index - offset, 0);
    const to = Math.min(match.index + match[0].length - offset, text.length);
    if (from >= to) continue;
    parts.push(text.slice(done, from), <mark>{text.slice(from, to)}</mark>);
    done = to;
  }
  return [...parts, text.slice(done)];
}

/** A class, so that a row which has not changed costs nothing while the log scrolls or grows. */
export class Row extends Component<Props> {
  override shouldComponentUpdate({ line, pattern, current }: Props): boolean {
    return line !== this.props.line || pattern !== this.props.pattern || current !== this.props.current;
  }

  render({ line, position, pattern, current, page }: Props): JSX.Element {
    const matches = pattern ? [...line.text.matchAll(pattern)] : [];
    const href = `${page}#L${line.number}`;
    let offset = 0;
    const spans = line.spans.map(({ text, color, background, decorations }) => {
      const parts = marked(text, offset, matches);
      offset += text.length;
      // Most backgrounds are bright, and the log's own text colour would be lost on them.
      const style = { color: color ?? (background && 'var(--log)'), background };
      return (
        <span class={decorations} style={style}>
          {parts}
        </span>
      );
    });
    return (
      <div class={current ? 'row current' : 'row'} data-position={position}>
        <a
          href={href}
          aria-label={`Line ${line.number}`}
          data-number={line.continued ? '' : line.number}
          tabIndex={-1}
          onClick={followLink(href)}
        />
        <span>{spans}</span>
      </div>
    );
  }
}
