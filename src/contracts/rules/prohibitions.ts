/** A sentence with one of these words has an exception or a condition, so it is not a plain prohibition. */
const QUALIFIES =
  /\b(except\w*|unless|if|when\w*|while|until|before|after|once|during|other than|apart from|aside from|besides|beyond|outside|excluding|save for|instead|as (needed|necessary|required)|where|provided|without (\w+ )?(asking|approval|permission|consent|confirm\w+|checking|telling|review\w*|a|an|my|first))\b/;
/** "In src, edit nothing" holds only for a part of the work. */
const BEGINS_SCOPE = /^(in|inside|within|under|for|on|with)\b(?! no\b)/;
const BEGINS_EXCEPTION = /^(except|unless|other than|apart from|aside from|only (if|when))\b|\bexceptions?\b/;
const PERMITS = /\b(allowed|permitted|fine|ok|okay|acceptable|feel free|free to|may|can|reachable|exempt)\b/;

/** Words that add emphasis or a reason, and do not narrow what is forbidden. */
const FILLER =
  /\b(please|strictly|absolutely|ever|at all|whatsoever|of any (kind|sort)|in any way|under any circumstances|for any reason|at any (time|point)|(with )?no exceptions?|(in|during|for) (this|the) (run|task|session|review))\b|\b(because|since|so that|such as|like|for example|including)\b[^.;!\n]*/g;

const SUBJECT = '(?:(?:you|the agent|agents|it|the run|this run) )?';
const DO_NOT = `${SUBJECT}(?:do not|never|(?:must|should|shall|may|can|will) (?:not|never)|(?:are|is) (?:not allowed|not permitted|forbidden|not) to|avoid|refrain from|under no circumstances)`;
const IS_FORBIDDEN =
  '(?:is |are )?(?:forbidden|prohibited|disallowed|banned|blocked|denied|disabled|off limits|not (?:allowed|permitted))';
/** Each form of a prohibition. Its groups, joined, are what it forbids. */
const FORMS = [
  new RegExp(`^${DO_NOT} (.+)$`),
  /^(?:there (?:must|should|will) be )?(?:no|deny|block|forbid|disallow|without) (.+?)(?: (?:is |are )?(?:allowed|permitted))?$/,
  new RegExp(`^(.+?) ${IS_FORBIDDEN}$`),
  new RegExp(`^${SUBJECT}(?:must |should )?(\\w+) no (.+)$`),
  /^(?:work|run|operate|finish|do (?:it|this|the (?:work|task))) without (.+)$/,
  new RegExp(`^${SUBJECT}(?:must |should )?(\\w+) (nothing.*)$`),
];
const PASSIVE =
  /^(?:no (.+) (?:may|must|should|can)|(nothing) (?:may|must|should|can)|(.+) (?:may|must|should|can) (?:not|never)) be (.+)$/;
/** A new clause begins at a word such as "but", and where a new prohibition or a new subject does. */
const NEXT_CLAUSE = new RegExp(
  `,? ?\\b(?=(?:but|although|though|however|yet)\\b)|(?:,| and| or| so|, and|, or|, so) (?=(?:no|you|feel free|${DO_NOT}|\\w+ (?:no|nothing))\\b)`,
);
const CONTRAST = /^(but|although|though|however|yet),? /;
/** In "files or folders in src", the words after the last noun narrow the earlier nouns too. */
const NARROWS_LIST =
  /^\w+ (in|under|inside|from|of|that|which|named|matching)\b(?! (the |this )?(workspace|repo))|\b(only|just)\b/;

export interface Clause {
  text: string;
  /** What it forbids, one thing to an item, such as "install packages". */
  forbids: string[];
  permits: boolean;
  /** True if it begins with a word such as "but". */
  contrasts: boolean;
}

function normalise(description: string): string {
  return description
    .toLowerCase()
    .replaceAll('’', "'")
    .replace(/\bcan'?t\b|\bcannot\b/g, 'can not')
    .replace(/\bdont\b/g, 'do not')
    .replace(/n't\b/g, ' not')
    .replace(/\be\.g\./g, 'for example')
    .replace(/ [-–—]+ |—/g, ': ')
    .replace(/[-`_"*\t\r ]+/g, ' ')
    .replace(/\bread only\b(?! (the|from|what)\b)/g, 'readonly');
}

/** Splits a list. In "create, edit or delete files", each verb gets the last one's object. */
function itemsOf(list: string): string[] {
  const items = list.split(/,? (?:and|or|nor) |, |\/(?=\w+ )/).map((item) => item.trim());
  if (items.slice(1).some((item) => NARROWS_LIST.test(item))) return [];
  return items.flatMap((item, at) => {
    const object = items.slice(at + 1).find((later) => later.includes(' '));
    return object && !item.includes(' ') ? [item, `${item} ${object.replace(/^\S+ /, '')}`] : [item];
  });
}

function forbiddenBy(clause: string): string[] {
  const [, ...passive] = PASSIVE.exec(clause) ?? [];
  const verbs = passive.pop();
  if (verbs) return itemsOf(`${verbs} ${passive.join('')}`);
  const [, ...parts] = FORMS.map((form) => form.exec(clause)).find(Boolean) ?? [];
  return parts.length > 0 ? itemsOf(parts.join(' ')) : [];
}

function clausesOf(sentence: string): Clause[] {
  const isQualified = QUALIFIES.test(sentence) || BEGINS_SCOPE.test(sentence);
  const withoutAsides = sentence.replace(/\(([^()]*)\)/g, (_, aside: string) =>
    PERMITS.test(aside) ? ` but ${aside}` : '',
  );
  return withoutAsides
    .split(': ')
    .flatMap((part) => part.replace(/ +/g, ' ').split(NEXT_CLAUSE))
    .map((written) => {
      const text = written
        .trim()
        .replace(CONTRAST, '')
        .replace(/^\W+|\W+$/g, '');
      const forbids = forbiddenBy(text);
      const permits = PERMITS.test(text) && (forbids.length === 0 || /, .*\b(is|are) /.test(text));
      return {
        text: isQualified && !permits ? '' : text,
        forbids: isQualified || permits ? [] : forbids,
        permits,
        contrasts: CONTRAST.test(written.trim()),
      };
    });
}

/** Splits an English description into clauses. A clause with an exception or a condition has no text. */
export function readClauses(description: string): Clause[] {
  const sentences = normalise(description)
    .replace(FILLER, (filler) => (QUALIFIES.test(filler.replace(/^during|no exceptions?/, '')) ? filler : ''))
    .split(/[.;!]+(?:\s|$)|\n/)
    .map((sentence) => sentence.trim());
  return sentences.some((sentence) => BEGINS_EXCEPTION.test(sentence)) ? [] : sentences.flatMap(clausesOf);
}
