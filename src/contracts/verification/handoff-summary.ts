import type { DocumentLinks } from '../documents.js';
import type { Handoff } from '../gate/machine/state.js';
import { type Block, readMarkdown } from './markdown.js';

export const MAX_SUMMARY_LENGTH = 2000;
export const FAILURE_FORM =
  'Cause: <what went wrong>\nOwner: <who can fix it>\nAction: <what they must do to unblock it>';

const LABELS = {
  cause: '(?:root )?cause|reason|why',
  owner: '(?:unblock )?owner|who',
  action: '(?:unblock(?:ing)? |next |required )?action(?: needed| required)?|next steps?|to unblock',
};
type Part = keyof typeof LABELS;
const PARTS = Object.keys(LABELS) as Part[];
const ANY_LABEL = PARTS.map((part) => `(?<${part}>${LABELS[part]})`).join('|');
const LABEL = new RegExp(`(?<![\\p{L}\\d])(?:${ANY_LABEL}) ?(?::|：| [-–—] )`, 'giu');
const HEADING = new RegExp(`^(?:${ANY_LABEL})$`, 'i');
/** Matches filler that says nothing. */
const PLACEHOLDER = /^(n\/?a|none|tbd|todo|unknown|not sure|blocked|failed|(see|as) (above|below)|<.*>)$/is;

/**
 * Matches "see above" and references to an earlier message. It does not match "above 200 ms" or "version 5 and above".
 */
const REFERS_ELSEWHERE =
  /\b(?:see|the|as|per|my) above\b|(?<!\b(?:and|or) )\babove(?=\s*(?:[.,;:!)]|$| for\b))|\b(?:my|the) (?:previous|earlier|prior|last|preceding) (?:message|response|reply)\b/i;

const segmenter = new Intl.Segmenter(undefined, { granularity: 'word' });

function hasWords(text: string, count: number): boolean {
  return [...segmenter.segment(text.slice(0, 200))].filter(({ isWordLike }) => isWordLike).length >= count;
}

/** The text under each label, whether that is written `Label: text` or as a heading. */
function labelledParts(blocks: Block[]): Record<Part, string> {
  const parts = { cause: '', owner: '', action: '' };
  const partOf = (match: RegExpMatchArray | null): Part | undefined => PARTS.find((part) => match?.groups?.[part]);
  let current: Part | undefined;
  for (const { text, prose, heading } of blocks) {
    const titled = partOf(HEADING.exec(prose.trim()));
    if (titled && (heading || !current || parts[current])) {
      current = titled;
      continue;
    }
    let from = 0;
    for (const match of prose.matchAll(LABEL)) {
      if (current) parts[current] += text.slice(from, match.index);
      current = partOf(match);
      from = match.index + match[0].length;
    }
    if (current && text.slice(from).trim()) parts[current] += `${text.slice(from)}\n`;
  }
  return parts;
}

function failureFaults(blocks: Block[]): string[] {
  const parts = labelledParts(blocks);
  const missing = PARTS.filter((part) => {
    const text = parts[part].replace(/^[\s.;,|]+|[\s.;,|]{1,20}$/g, '');
    return PLACEHOLDER.test(text) || !hasWords(text, part === 'owner' ? 1 : 2);
  });
  if (missing.length === 0) return [];
  return [
    `A failure's summary must have three labelled parts, and this one does not give the ${missing.join(' or the ')}. Write it as:\n${FAILURE_FORM}`,
  ];
}

function isLinkTo(href: string, canonical: string): boolean {
  const [link, wanted] = [URL.parse(href), new URL(canonical)];
  if (!link || link.username || link.password || /^[^#]*\?/.test(href)) return false;
  return link.origin === wanted.origin && link.pathname.replace(/\/$/, '') === wanted.pathname;
}

export interface SummaryContext {
  /** The run has a parent, to which Warp sends the summary as its completion message. */
  child: boolean;
  documents: DocumentLinks[];
}

/** What is wrong with a handoff's summary, in words for the agent. */
export function summaryFaults({ status, summary, source }: Handoff, { child, documents }: SummaryContext): string[] {
  const { blocks, links, addressLength } = readMarkdown(summary);
  if (status === 'failure') return failureFaults(blocks);

  const faults: string[] = [];
  // For a run with no parent, the summary may be Warp's own text, whose form is not the agent's fault.
  const writtenByAgent = source === 'finish_task';
  if (!blocks.some(({ text }) => hasWords(text, 1)) && (child || writtenByAgent)) {
    const advice = child
      ? 'It is all that the parent run gets, so put the whole answer in it.'
      : 'Say what the outcome is.';
    faults.push(`The summary is empty. ${advice}`);
  }
  // Only the first block is judged. In a later one, "above" can mean an earlier part of the summary.
  if (child && REFERS_ELSEWHERE.test(blocks.find(({ heading }) => !heading)?.prose ?? '')) {
    faults.push(
      'The summary points to something outside it. It is all that the parent run gets, so put the answer itself in it.',
    );
  }
  if (!child && writtenByAgent && summary.length - addressLength > MAX_SUMMARY_LENGTH) {
    faults.push(
      `The summary must be a brief outcome, of at most ${MAX_SUMMARY_LENGTH} characters. Save the details with oz-document, and link them.`,
    );
  }
  const isLinked = (url: string): boolean => links.some((href) => isLinkTo(href, url));
  const unlinked = documents.filter(({ url, earlier_urls = [] }) => ![url, ...earlier_urls].some(isLinked));
  if (unlinked.length > 0) {
    const list = unlinked.map(({ key, url }) => `[${key}](${url})`).join('\n');
    faults.push(
      `The summary must link each saved document, outside code and with nothing added to the link. Add:\n${list}`,
    );
  }
  return faults;
}
