import { parse, stringify, TomlError, type TomlTable, type TomlValue } from 'smol-toml';

const isTable = (value: TomlValue | undefined): value is TomlTable =>
  typeof value === 'object' && !Array.isArray(value) && !(value instanceof Date);

function merged(existing: TomlValue | undefined, added: TomlValue): TomlValue {
  if (Array.isArray(existing) && Array.isArray(added)) {
    // An image that was committed from a sandbox already has the gate's hooks.
    const isAdded = (entry: TomlValue): boolean => added.some((one) => JSON.stringify(one) === JSON.stringify(entry));
    return [...existing.filter((entry) => !isAdded(entry)), ...added];
  }
  if (!isTable(existing) || !isTable(added)) return added;
  return {
    ...existing,
    ...Object.fromEntries(Object.entries(added).map(([key, value]) => [key, merged(existing[key], value)])),
  };
}

/**
 * Adds the gate's hooks to an image's own requirements, which hold an organisation's policy for Codex. Returns
 * undefined if those are not TOML. Codex then refuses to start, and says what is wrong with them.
 */
export function mergeRequirements(existing: string, gate: string): string | undefined {
  if (existing.trim() === '') return gate;
  try {
    const read = (text: string): TomlTable => parse(text, { integersAsBigInt: 'asNeeded' });
    return stringify(merged(read(existing), read(gate)));
  } catch (error) {
    if (error instanceof TomlError) return undefined;
    throw error;
  }
}
