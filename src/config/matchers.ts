import { coversImages, matchesNoImage } from '../image-names/patterns.js';
import { SettingsError } from './yaml-file.js';

export const METADATA_PREFIX = 'WARP_METADATA_';

/** Warp's worker does not start with such an id. */
export const isReservedWorkerId = (id: string): boolean => id.startsWith('warp');

/** The conditions of an entry of `contract_rules` or `sizes`. One that is left out matches every run. */
interface Matcher {
  image?: string;
  worker_id?: string;
  metadata?: Record<string, string>;
}

/** Keys are compared in lower case, and values as they are. */
const metadataPairs = ({ metadata = {} }: Matcher): [key: string, value: string][] =>
  Object.entries(metadata).map(([key, value]) => [key.toLowerCase(), value]);

function metadataFault(matcher: Matcher): string | undefined {
  const pairs = metadataPairs(matcher);
  for (const [key, value] of pairs) {
    if (/[=\0]/.test(key))
      return "a key has = or NUL, which no variable's name has. Write each as `key: value`, with a colon and a space";
    if (key.startsWith(METADATA_PREFIX.toLowerCase()))
      return `keys are written without ${METADATA_PREFIX}. Write "${key.slice(METADATA_PREFIX.length)}"`;
    if (value.includes('\0')) return `the value of "${key}" has a NUL, which no variable has. Remove it`;
    if (pairs.some(([otherKey, otherValue]) => otherKey === key && otherValue !== value))
      return `"${key}" is given twice, since the case of a key does not count. Give each value an entry of its own`;
  }
  return undefined;
}

function workerFault({ worker_id: id = '' }: Matcher): string | undefined {
  if (isReservedWorkerId(id))
    return `Warp's worker refuses an id that starts with "warp". Write the id that the worker is started with`;
  // eslint-disable-next-line no-control-regex -- The dispatch's schema refuses the same characters.
  if (/^[^\x00-\x1f\x7f]{0,256}$/u.test(id)) return undefined;
  return "a dispatch's worker_id has at most 256 characters and no control character. Write one worker's id";
}

function imageFault({ image }: Matcher): string | undefined {
  if (image === undefined || !matchesNoImage(image)) return undefined;
  return (
    'no image reference fits this pattern. Write one name in lower case, with no scheme or spaces and with * as ' +
    'its wildcard, such as registry.example/team/*'
  );
}

/** True if `earlier` matches every run that `later` does. */
function shadows(earlier: Matcher, later: Matcher): boolean {
  const laterMetadata = new Map(metadataPairs(later));
  return (
    metadataPairs(earlier).every(([key, value]) => laterMetadata.get(key) === value) &&
    (earlier.worker_id === undefined || earlier.worker_id === later.worker_id) &&
    coversImages(earlier.image ?? '*', later.image ?? '*')
  );
}

/** Refuses an entry that can never be the first match, since its runs would silently get something else. */
export function checkMatchers(setting: string, matchers: Matcher[]): void {
  for (const [index, matcher] of matchers.entries()) {
    const faults = { image: imageFault(matcher), worker_id: workerFault(matcher), metadata: metadataFault(matcher) };
    for (const [field, fault] of Object.entries(faults))
      if (fault) throw new SettingsError(`${setting}[${index}].${field} can never match: ${fault}.`);

    const earlier = matchers.slice(0, index).findIndex((other) => shadows(other, matcher));
    if (earlier < 0) continue;
    throw new SettingsError(
      `${setting}[${index}] can never match: ${setting}[${earlier}] matches all of its runs, and the first match wins. ` +
        'Move it above that entry, or remove it.',
    );
  }
}
