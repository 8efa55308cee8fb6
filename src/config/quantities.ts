import bytes from 'bytes';
import parse from 'parse-duration';

const DURATION = /^(0|(\d+(\.\d+)?\s*(ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)\s*)+)$/i;
/** No duration is written longer, and the parser's time grows with the square of the length. */
const LONGEST_DURATION = 100;
const SIZE = /^(\d+(?:\.\d+)?)\s*(?:([kmgt])i?)?b?$/i;

/** Parses text such as `3s` or `1h30m` into milliseconds. A number with no unit is refused, and not guessed at. */
export function parseDuration(text: string): number | undefined {
  const written = text.trim();
  return written.length <= LONGEST_DURATION && DURATION.test(written) ? Math.round(parse(written) ?? 0) : undefined;
}

/** Parses text such as `64MiB` or `4g` into bytes. Units are binary, as they are for Docker. */
export function parseSize(text: string): number | undefined {
  const [, amount, unit = ''] = SIZE.exec(text.trim()) ?? [];
  return amount === undefined ? undefined : (bytes.parse(`${amount}${unit}b`) ?? undefined);
}
