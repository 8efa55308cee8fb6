import { parse, stringify, TomlError, type TomlTable, type TomlValue } from 'smol-toml';

const isTable = (value: TomlValue | undefined): value is TomlTable =>
  typeof value === 'object' && !Array.isArray(value) && !(value instanceof Date);

function merged(own: TomlValue | undefined, added: TomlValue): TomlValue {
  if (Array.isArray(own) && Array.isArray(added)) {
    // An image that was committed from a sandbox already has the gate's hooks.
    const isAdded = (entry: TomlValue): boolean => added.some((one) => JSON.stringify(one) === JSON.stringify(entry));
    return [...own.filter((entry) => !isAdded(entry)), ...added];
  }
  if (!isTable(own) || !isTable(added)) return added;
  return { ...own, ...Object.fromEntries(Object.entries(added).map(([key, value]) => [key, merged(own[key], value)])) };
}

/**
 * Adds the gate's hooks to an image's own requirements, which hold an organisation's policy for Codex. Gives undefined
 * if those are not TOML. Codex then refuses to start, and says what is wrong with them.
 */
export function mergeRequirements(own: string, gate: string): string | undefined {
  if (own.trim() === '') return gate;
  try {
    const read = (text: string): TomlTable => parse(text, { integersAsBigInt: 'asNeeded' });
    return stringify(merged(read(own), read(gate)));
  } catch (error) {
    if (error instanceof TomlError) return undefined;
    throw error;
  }
}
