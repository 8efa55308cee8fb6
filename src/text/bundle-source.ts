import { JsonSyntaxError, parseJsonText } from './json.js';

const MIB = 2 ** 20;
const LARGEST_BUNDLE = 8 * MIB;
/** A bundle's file is indented, so it may be larger than the compact JSON that the server gets. */
const LARGEST_SOURCE = 32 * MIB;
const TOO_LARGE = 'It is too large: a bundle holds at most 8 MiB.';

/** Turns the link to a share's page into the URL of its JSON. */
export function shareJsonUrl(link: string): URL {
  const url = URL.canParse(link.trim()) ? new URL(link.trim()) : undefined;
  const id = /^\/s\/([\w-]+)\/?$/.exec(url?.pathname ?? '')?.[1];
  if (!url || !id || !/^https?:$/.test(url.protocol) || url.username || url.password)
    throw new Error("That is not a share's link, which looks like https://oz.example.com/s/ID.");
  return new URL(`/s/${id}?format=json`, url.origin);
}

export function shareFetchError(status: number): Error {
  return new Error(
    status === 404
      ? 'There is no such share. It may have been revoked.'
      : `The link answered ${status}, and not with a bundle.`,
  );
}

export function checkSourceSize(bytes: number): void {
  if (bytes > LARGEST_SOURCE) throw new Error(TOO_LARGE);
}

/** Checks only the encoding and the size. The server validates the content. */
export function parseBundle(bytes: Uint8Array): object {
  let bundle: unknown;
  try {
    bundle = parseJsonText(new TextDecoder('utf-8', { fatal: true }).decode(bytes));
  } catch (error) {
    const cause = error instanceof JsonSyntaxError ? error.message : 'save it again as UTF-8';
    throw new Error(`A bundle is JSON in UTF-8, and this is not: ${cause}.`, { cause: error });
  }
  if (typeof bundle !== 'object' || !bundle) throw new Error('This is JSON, but not an exported library.');
  if (new Blob([JSON.stringify(bundle)]).size > LARGEST_BUNDLE) throw new Error(TOO_LARGE);
  return bundle;
}
