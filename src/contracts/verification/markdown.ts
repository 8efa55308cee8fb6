import MarkdownIt from 'markdown-it';

// HTML is recognised, so that a link inside a comment or a tag is not taken for one that a reader can follow.
const markdown = new MarkdownIt({ linkify: true, html: true });

export interface Block {
  /** Its words with the markup gone. */
  text: string;
  /** The same without code, which can quote anything. */
  prose: string;
  heading: boolean;
}

/** A summary as a reader would see it: its paragraphs, headings and other blocks, and the links that can be followed. */
export function readMarkdown(source: string): { blocks: Block[]; links: string[] } {
  const blocks: Block[] = [];
  const links: string[] = [];
  const tokens = markdown.parse(source, {});
  tokens.forEach((token, index) => {
    if (token.type === 'fence' || token.type === 'code_block')
      blocks.push({ text: token.content, prose: '', heading: false });
    if (token.type !== 'inline') return;
    const block = { text: '', prose: '', heading: tokens[index - 1]?.type === 'heading_open' };
    let [inCodeTag, href, label] = [false, '', ''];
    for (const { type, content, attrs } of token.children ?? []) {
      const words = type.endsWith('break') ? '\n' : type === 'text' || type === 'code_inline' ? content : '';
      if (type === 'html_inline' && /^<\/?(code|pre)\b/i.test(content)) inCodeTag = content[1] !== '/';
      block.text += words;
      block.prose += type === 'code_inline' || inCodeTag ? ' '.repeat(words.length) : words;
      label += type === 'image' ? 'image' : words;
      if (type === 'link_open') [href, label] = [String(attrs?.find(([name]) => name === 'href')?.[1]), ''];
      if (type === 'link_close' && !inCodeTag && label.trim()) links.push(href);
    }
    blocks.push(block);
  });
  return { blocks, links };
}
