import { imageMatcher, patternParts } from './rules.js';

// These answers stop the server's start, so where glob syntax beyond `*` leaves a doubt, they give the harmless one.

const OTHER_GLOB_SYNTAX = /[?[\]{}()|+"\\]/;
const DIGEST_PATTERN = /@[\da-fhs:*]*$/;

/** True if no image reference can match the pattern. */
export function matchesNoImage(pattern: string): boolean {
  if (/^\w+:\/\//.test(pattern)) return true;
  if (OTHER_GLOB_SYNTAX.test(pattern)) return false;
  const { registry, rest } = patternParts(pattern);
  const [name = '', digest = ''] = rest.split(/(?=@[^@]*$)/);
  // A digest with a wildcard is not spelt out: it only has to have the right characters.
  const isOpenDigest = digest.includes('*') && DIGEST_PATTERN.test(digest);
  const full = `${registry}/${isOpenDigest ? name : rest}`;
  // A digit is valid in each part of a reference, and one wildcard may have to start the tag.
  const pieces = full.split('*');
  const samples = pieces.map((_, at) =>
    pieces.reduce((text, piece, index) => `${text}${index === at ? '1:1' : '1'}${piece}`),
  );
  return ![pieces.join(''), ...samples].some(imageMatcher(isOpenDigest ? full : pattern));
}

/** True if the glob `wide` matches all the text that the glob `narrow` does. */
function globCovers(wide: string, narrow: string): boolean {
  if (wide === '*' || wide === narrow) return true;
  if (OTHER_GLOB_SYNTAX.test(wide + narrow)) return false;
  // Only a wildcard of `wide` can match one of `narrow`.
  const literals = wide.split('*').map((piece) => RegExp.escape(piece));
  return new RegExp(`^${literals.join('.*')}$`).test(narrow);
}

/** True if `wide` matches every image that `narrow` does. */
export function coversImages(wide: string, narrow: string): boolean {
  const [outer, inner] = [patternParts(wide), patternParts(narrow)];
  // A pattern with no tag matches every tag. After a wildcard, the colon of `256:` or `512:` may be a digest's instead.
  const path = /\*.*\d:/.test(inner.rest) ? inner.rest : inner.rest.replace(/[:@].*/, '');
  return (
    globCovers(outer.registry.toLowerCase(), inner.registry.toLowerCase()) &&
    (globCovers(outer.rest, inner.rest) || (!OTHER_GLOB_SYNTAX.test(inner.rest) && globCovers(outer.rest, path)))
  );
}
