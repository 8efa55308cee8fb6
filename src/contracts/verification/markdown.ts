import MarkdownIt, { type Token } from 'markdown-it';

// HTML is recognised, so that a link inside a comment or a tag is not taken for one that a reader can follow.
const markdown = new MarkdownIt({ linkify: true, html: true });

export interface Block {
  /** The block's text with no markup. */
  text: string;
  /** The same text with code blanked out, since code can quote anything. Offsets are the same in both. */
  prose: string;
  heading: boolean;
}

/** Reads the tokens of one paragraph or heading, and adds its links to `links`. */
function readInline(tokens: Token[], links: string[]): Omit<Block, 'heading'> {
  const block = { text: '', prose: '' };
  let link = { href: '', label: '' };
  let inCodeTag = false;
  for (const token of tokens) {
    const { type, content } = token;
    let words = type === 'text' || type === 'code_inline' ? content : '';
    if (type.endsWith('break')) words = '\n';
    if (type === 'html_inline' && /^<\/?(code|pre)\b/i.test(content)) inCodeTag = content[1] !== '/';
    block.text += words;
    block.prose += type === 'code_inline' || inCodeTag ? ' '.repeat(words.length) : words;
    link.label += type === 'image' ? 'image' : words;
    if (type === 'link_open') link = { href: String(token.attrGet('href')), label: '' };
    if (type === 'link_close' && !inCodeTag && link.label.trim()) links.push(link.href);
  }
  return block;
}

/** A summary as a reader would see it: its paragraphs, headings and other blocks, and the links that can be followed. */
export function readMarkdown(source: string): { blocks: Block[]; links: string[] } {
  const links: string[] = [];
  const blocks = markdown.parse(source, {}).flatMap(({ type, content, children }, index, tokens) => {
    if (type === 'fence' || type === 'code_block') return { text: content, prose: '', heading: false };
    if (type !== 'inline') return [];
    return { ...readInline(children ?? [], links), heading: tokens[index - 1]?.type === 'heading_open' };
  });
  return { blocks, links };
}
