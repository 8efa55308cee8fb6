import type { ImportView } from '../api/schemas/library.js';

/** What an import does with one version, after its kind and name. */
export function fateOf({ from, name, version, added, renamed }: ImportView['presets'][number]): string {
  const here = `${name}@${version}`;
  if (!added) return here === from ? 'is here already' : `is here already, as ${here}`;
  if (renamed) return `comes in as ${here}, since its own name means something else here`;
  return here === from ? 'is new' : `comes in as ${here}`;
}

export const versions = (count: number): string => `${count} version${count === 1 ? '' : 's'}`;
