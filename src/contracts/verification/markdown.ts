import { createRequire } from 'node:module';
import type { default as MarkdownIt, Token } from 'markdown-it';
import { lazy } from '../../async/lazy.js';

/** The parser is loaded at the first summary, since it takes several megabytes. */
const parser = lazy(() => {
  const Parser = createRequire(import.meta.url)('markdown-it') as typeof MarkdownIt;
  // HTML is recognised, so that a link inside a comment or a tag is not taken for one that a reader can follow.
  const markdown = new Parser({ linkify: true, html: true });
  const normalizeLink = markdown.normalizeLink.bind(markdown);
  // Tokens keep each address as it was written, since percent-encoding would change its length.
  markdown.normalizeLink = (address) => address;
  markdown.normalizeLinkText = (text) => text;
  return { markdown, normalizeLink };
});

const WEB_ADDRESS = /^https?:\/\/\S+$/i;

interface Link {
  address: string;
  label: string;
  /** The label is the address, which is written only once. */
  bare: boolean;
  /** The name of the definition that holds the address, for a link such as `[label][name]`. */
  reference?: string;
}

export interface Block {
  /** The block's text with no markup. */
  text: string;
  /** The same text with code blanked out, since code can quote anything. Offsets are the same in both. */
  prose: string;
  heading: boolean;
}

/** Reads the tokens of one paragraph or heading, and adds its links to `links`. */
function readInline(tokens: Token[], links: Link[]): Omit<Block, 'heading'> {
  const block = { text: '', prose: '' };
  let link: Link = { address: '', label: '', bare: false };
  let inCodeTag = false;
  for (const token of tokens) {
    const { type, content } = token;
    let words = type === 'text' || type === 'code_inline' ? content : '';
    if (type.endsWith('break')) words = '\n';
    if (type === 'html_inline' && /^<\/?(code|pre)\b/i.test(content)) inCodeTag = content[1] !== '/';
    block.text += words;
    block.prose += type === 'code_inline' || inCodeTag ? ' '.repeat(words.length) : words;
    link.label += type === 'image' ? 'image' : words;
    if (type === 'link_open') {
      const reference = (token.meta as { label?: string } | null)?.label;
      link = { address: String(token.attrGet('href')), label: '', bare: token.info === 'auto', reference };
    }
    if (type === 'link_close' && !inCodeTag && link.label.trim()) links.push({ ...link });
  }
  return block;
}

/** How many characters of the source are the addresses of web links. A definition is written once, however it is used. */
function addressLength(links: Link[]): number {
  const definitions = new Set<string>();
  let length = 0;
  for (const { address, label, bare, reference } of links.filter((link) => WEB_ADDRESS.test(link.address))) {
    if (reference === undefined || !definitions.has(reference)) length += address.length;
    if (reference !== undefined) definitions.add(reference);
    if (!bare && label === address) length += label.length;
  }
  return length;
}

/** A summary as a reader would see it: its paragraphs, headings and other blocks, and the links that can be followed. */
export function readMarkdown(source: string): { blocks: Block[]; links: string[]; addressLength: number } {
  const { markdown, normalizeLink } = parser();
  const links: Link[] = [];
  const blocks = markdown.parse(source, {}).flatMap(({ type, content, children }, index, tokens) => {
    if (type === 'fence' || type === 'code_block') return { text: content, prose: '', heading: false };
    if (type !== 'inline') return [];
    return { ...readInline(children ?? [], links), heading: tokens[index - 1]?.type === 'heading_open' };
  });
  return { blocks, links: links.map(({ address }) => normalizeLink(address)), addressLength: addressLength(links) };
}
