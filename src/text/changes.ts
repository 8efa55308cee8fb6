interface ChangedFile {
  status: string;
  old_mode: string | null;
  new_mode: string | null;
  binary: boolean;
  additions: number;
  deletions: number;
}

export const NO_CHANGES = 'No file has changed.';

/** The modes with which git marks an entry that is not a file. */
const KINDS: Record<string, string> = { '120000': 'symbolic link', '160000': 'submodule' };

/** What happened to a file, apart from its lines, such as `added, binary` or `modified, mode 100644 to 100755`. */
export function describeChange({ status, old_mode, new_mode, binary }: ChangedFile): string {
  const modes = old_mode && new_mode && old_mode !== new_mode && `mode ${old_mode} to ${new_mode}`;
  return [status, binary && 'binary', KINDS[new_mode ?? old_mode ?? ''], modes].filter(Boolean).join(', ');
}

export function lineCounts(files: ChangedFile[]): { additions: number; deletions: number } {
  return {
    additions: files.reduce((sum, { additions }) => sum + additions, 0),
    deletions: files.reduce((sum, { deletions }) => sum + deletions, 0),
  };
}

export const leftOut = (count: number): string =>
  count === 1 ? '1 change is left out' : `${count.toLocaleString('en')} changes are left out`;
