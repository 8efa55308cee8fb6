interface ImportedVersion {
  /** Its name and version in the bundle. */
  from: string;
  name: string;
  version: number;
  added: boolean;
  renamed: boolean;
}

/** What an import does with one version of a preset. The text follows the preset's kind and name. */
export function importResult({ from, name, version, added, renamed }: ImportedVersion): string {
  const here = `${name}@${version}`;
  if (!added) return here === from ? 'is here already' : `is here already, as ${here}`;
  if (renamed) return `comes in as ${here}, since its own name means something else here`;
  return here === from ? 'is new' : `comes in as ${here}`;
}

export const singular = (kind: 'contracts' | 'verifiers'): string => kind.slice(0, -1);

export const versionCount = (count: number): string => `${count} version${count === 1 ? '' : 's'}`;
