import MarkdownIt, { type Token } from 'markdown-it';
import { type ComponentChild, h, type JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import { followLink } from '../router.js';

// Tokens become elements, never a string of HTML, so nothing that an agent writes is parsed by the browser.
const parser = new MarkdownIt({ html: false, linkify: true });
/** Deeper markup is rendered as plain text, so that it cannot overflow the stack. */
const MAX_DEPTH = 64;

interface Props {
  source: string;
  /** The level on the page of the text's highest heading. */
  level: number;
  /** Whether headings get ids. Only one text on a page may have them. */
  anchors?: boolean;
  /** A single newline is a line break, as it is in a message. */
  breaks?: boolean;
}

const textOf = (token?: Token): string =>
  (token?.children ?? []).map(({ type, content }) => (type.endsWith('break') ? ' ' : content)).join('');

/** Agents expect GitHub's ids: `Next steps!` is `next-steps`, and a second one `next-steps-1`. */
function headingId(text: string, taken: Map<string, number>): string {
  const slug =
    text
      .toLowerCase()
      .replace(/[^\p{L}\p{M}\p{N}_ -]/gu, '')
      .replaceAll(' ', '-') || 'section';
  let id = slug;
  while (taken.has(id)) {
    const count = (taken.get(slug) ?? 0) + 1;
    taken.set(slug, count);
    id = `${slug}-${count}`;
  }
  taken.set(id, 0);
  return id;
}

/** Only anchors, the web and mail are linked. A relative path means a file in the workspace, which is not served. */
function link(href: string, children: ComponentChild): JSX.Element {
  const url = href.startsWith('#') ? new URL(href, location.href) : URL.parse(href);
  if (!url || !/^(https?|mailto):$/.test(url.protocol) || url.username || url.password) return <span>{children}</span>;
  const inConsole = url.origin === location.origin && url.pathname.startsWith('/runs/');
  return inConsole ? (
    <a href={href} onClick={href.startsWith('#') ? undefined : followLink(url.href)}>
      {children}
    </a>
  ) : (
    <a href={url.href} target="_blank" rel="noreferrer nofollow">
      {children}
    </a>
  );
}

function leaf(token: Token, inLink: boolean, breaks = false): ComponentChild {
  switch (token.type) {
    case 'code_inline':
      return <code>{token.content}</code>;
    case 'fence':
    case 'code_block':
      return <pre>{token.content}</pre>;
    case 'hr':
      return <hr />;
    case 'hardbreak':
    case 'softbreak':
      return breaks || token.type === 'hardbreak' ? <br /> : '\n';
    case 'image': {
      // An image is only linked, since loading it would tell its host who is reading.
      const label = `Image: ${textOf(token) || 'untitled'}`;
      return inLink ? label : link(String(token.attrGet('src')), label);
    }
    default:
      return token.content;
  }
}

function elementsOf({ source, level, anchors, breaks }: Props): ComponentChild[] {
  const blocks = parser.parse(source, {});
  const rank = (token: Token): number => Number(token.tag.slice(1));
  const headings = blocks.filter(({ type }) => type === 'heading_open');
  const highest = headings.reduce((least, token) => Math.min(least, rank(token)), 6);
  const taken = new Map<string, number>();
  const ids = new Map(
    blocks.flatMap((token, index) =>
      anchors && token.type === 'heading_open' ? [[token, headingId(textOf(blocks[index + 1]), taken)]] : [],
    ),
  );

  const branch = (token: Token, children: ComponentChild[]): ComponentChild => {
    if (token.type === 'link_open') return link(String(token.attrGet('href')), children);
    if (token.type === 'heading_open') {
      const depth = rank(token) - highest;
      return h(`h${Math.min(depth + level, 6)}`, { id: ids.get(token), 'data-rank': depth + 1 }, children);
    }
    const textAlign = /left|center|right/.exec(String(token.attrGet('style')))?.[0];
    const props = {
      ...(token.tag === 'ol' && { start: token.attrGet('start') ?? 1 }),
      style: textAlign && { textAlign },
      tabIndex: token.tag === 'table' ? 0 : undefined,
    };
    return h(token.tag, props, children);
  };

  const top: ComponentChild[] = [];
  const open: { token: Token; children: ComponentChild[] }[] = [];
  const add = (child: ComponentChild): void => void (open.at(-1)?.children ?? top).push(child);
  const inLink = (): boolean => open.some(({ token }) => token.tag === 'a');
  let tooDeep = 0;
  for (const token of blocks.flatMap((block) => (block.type === 'inline' ? (block.children ?? []) : block))) {
    if (token.hidden) continue;
    if (token.nesting === 0) add(leaf(token, inLink(), breaks));
    else if (tooDeep > 0 || (token.nesting === 1 && open.length >= MAX_DEPTH)) tooDeep += token.nesting;
    else if (token.nesting === 1) open.push({ token, children: [] });
    else for (const closed of open.splice(-1)) add(branch(closed.token, closed.children));
  }
  return top;
}

export function Markdown(props: Props): JSX.Element {
  const elements = useMemo(() => elementsOf(props), [props.source]);
  return (
    <div class="markdown" dir="auto">
      {elements}
    </div>
  );
}
