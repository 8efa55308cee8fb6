import { byteString } from './secret-finder.js';

/** A value that matches is written the same way in JSON, in a URL and in a shell. */
export const ONE_WORD = /^[\w.-]*$/;
/** A longer secret is not looked for in URLs or shell words, since each spelling is another copy of it. */
const MAX_QUOTED_LENGTH = 4096;
/** Listing every spelling takes time in which no other request is served, so only this many secrets get them all. */
const MAX_FULLY_SPELLED = 1000;
/** The base64 of fewer bytes would turn up by chance, such as in a lock file's hashes. */
const MIN_BASE64_BYTES = 5;

/** What each percent-encoder leaves as it is, apart from letters, digits and `-._`. */
const URL_SAFE = [
  '~', // curl, Python's quote_plus, Go's QueryEscape
  '~/', // Python's quote
  '', // PHP's urlencode
  '*', // A browser's form, URLSearchParams, Java
  "~!'()*", // encodeURIComponent
  "~!'()*#$&+,/:;=?@", // encodeURI
  '~$&+:=@', // Go's PathEscape
  '~$&+,;=', // Go, in a URL's password
  "~!$%&'()*+,", // A browser, in a URL's password
  "~!$%&'()*+,/:;=@[\\]^|", // Older releases of Node, in a path
  "~!$%&'()*+,/:;=@[\\]|", // Node, in a path
  "~!$%&'()*+,/:;=@[]", // A browser, in a path
  '~!$%&()*+,/:;=?@[\\]^`{|}', // A browser, in a query
];

const ANSI_C_ESCAPES: Record<string, string> = {
  '\x07': '\\a',
  '\b': '\\b',
  '\t': '\\t',
  '\n': '\\n',
  '\v': '\\v',
  '\f': '\\f',
  '\r': '\\r',
  '\x1b': '\\E',
  "'": "\\'",
  '\\': '\\\\',
};

const digits = (char: string, radix: number, width: number): string =>
  char.charCodeAt(0).toString(radix).padStart(width, '0');
const jsonEscaped = (text: string): string => JSON.stringify(text).slice(1, -1);
const unicodeEscape = (char: string): string => `\\u${digits(char, 16, 4)}`;
const ansiCEscape = (char: string): string =>
  ANSI_C_ESCAPES[char] ?? byteString(char).replace(/./gs, (byte) => `\\${digits(byte, 8, 3)}`);

function percentEncoded(secret: string): string[] {
  const bytes = byteString(secret);
  const punctuation = [...new Set(bytes.match(/[^\w.-]/g))];
  // Most encoders agree on a given secret, so each distinct choice of characters is encoded once.
  const choices = new Set(URL_SAFE.map((safe) => punctuation.filter((char) => safe.includes(char)).join('')));
  return [...choices].flatMap((safe) => {
    const encode = (escape: (char: string) => string): string =>
      bytes.replace(/[^\w.-]/g, (char) => (safe.includes(char) ? char : escape(char)));
    const lower = encode((char) => `%${digits(char, 16, 2)}`);
    const upper = encode((char) => `%${digits(char, 16, 2).toUpperCase()}`);
    return [lower, upper, lower.replaceAll('%20', '+'), upper.replaceAll('%20', '+')];
  });
}

function inJson(secret: string): string[] {
  const plain = jsonEscaped(secret);
  const go = plain.replace(/[<>&\u2028\u2029]/g, unicodeEscape);
  const python = plain.replace(/[^ -~]/g, unicodeEscape);
  const php = python.replaceAll('/', '\\/');
  return [plain, go, python, php];
}

function shellQuoted(secret: string): string[] {
  return [
    secret.replaceAll("'", "'\\''"), // bash -x
    secret.replaceAll("'", `'"'"'`), // Python's shlex, dash
    secret.replace(/["$\\`]/g, '\\$&'), // declare -p
    secret.replace(/[ !"$&'()*,;<>?[\\\]^`{|}]|(?<=[:=])~/g, '\\$&'), // printf %q
    secret.replace(/['\\\p{Cc}]/gu, ansiCEscape), // $'…' in a UTF-8 locale
    secret.replace(/['\\]|[^ -~]/gu, ansiCEscape), // $'…' in the C locale
  ];
}

/** Returns, for each of the three alignments, the characters of base64 that depend on these bytes alone. */
function base64Alignments(bytes: Buffer): string[] {
  const padded = Buffer.concat([Buffer.alloc(2), bytes]);
  return [0, 1, 2].map((before) =>
    padded
      .toString('base64', 2 - before)
      .slice(Math.ceil((before * 4) / 3), Math.floor(((before + bytes.length) * 4) / 3)),
  );
}

function inBase64(secret: string): string[] {
  const bytes = Buffer.from(secret);
  if (bytes.length < MIN_BASE64_BYTES) {
    // A short secret is still found on its own, and after the colon of `user:password`.
    const afterColon = bytes.length + 1 === MIN_BASE64_BYTES ? inBase64(`:${secret}`) : [];
    return [bytes.toString('base64'), ...afterColon];
  }
  const alignments = base64Alignments(bytes);
  const urlSafe = alignments
    .filter((text) => /[+/]/.test(text))
    .map((text) => text.replaceAll('+', '-').replaceAll('/', '_'));
  // The base64 command breaks its lines after 76 characters.
  const wrapped = alignments[0]?.replace(/.{76}(?=.)/g, '$&\n') ?? '';
  return [...alignments, ...urlSafe, wrapped];
}

/** Lists a secret as it is, and as common tools print it. */
function everySpelling(secret: string): string[] {
  const all = [secret, ...inBase64(secret)];
  if (!ONE_WORD.test(secret)) {
    const escaped = new Set(inJson(secret));
    if (secret.length <= MAX_QUOTED_LENGTH) {
      for (const quoted of shellQuoted(secret)) escaped.add(quoted);
      // A harness prints its tools' output inside JSON, which escapes it once more.
      all.push(...percentEncoded(secret), ...[...escaped].map(jsonEscaped));
    }
    all.push(...escaped);
  }
  return [...new Set(all)];
}

function commonSpellings(secret: string): string[] {
  if (ONE_WORD.test(secret)) return [secret];
  const fitsUrl = secret.length <= MAX_QUOTED_LENGTH && !/\p{Surrogate}/u.test(secret);
  return [secret, jsonEscaped(secret), ...(fitsUrl ? [encodeURIComponent(secret)] : [])];
}

/** Lists all that is looked for. The most important secrets must come first. */
export function spellings(secrets: readonly string[]): string[] {
  return secrets.flatMap((secret, index) =>
    index < MAX_FULLY_SPELLED ? everySpelling(secret) : commonSpellings(secret),
  );
}
