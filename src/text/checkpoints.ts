interface RestoreCounts {
  restored: number;
  left_count: number;
  missing_count: number;
  uncovered_count: number;
  left: (ListedPath & { missing: boolean })[];
  uncovered: ListedPath[];
}

interface ListedPath {
  path: string;
  why: string;
}

/** Paths under a heading. `paths` may be only the first of `total`. */
export interface PathGroup {
  title: string;
  paths: ListedPath[];
  total: number;
}

export function restoreHeadline({ restored, left_count }: RestoreCounts): string {
  return `Restored checkpoint ${restored}${left_count > 0 ? ' in part' : ''}`;
}

/** What a restore did not put back. */
export function notRestored(restore: RestoreCounts): PathGroup[] {
  const { left, left_count, missing_count, uncovered, uncovered_count } = restore;
  const groups = [
    {
      title: 'Still gone, since the checkpoint left them out',
      paths: left.filter(({ missing }) => missing),
      total: missing_count,
    },
    { title: 'Still different', paths: left.filter(({ missing }) => !missing), total: left_count - missing_count },
    { title: 'Not in the checkpoint, so left as they are now', paths: uncovered, total: uncovered_count },
  ];
  return groups.map((group) => ({ ...group, title: `${group.title} (${group.total})` }));
}

/** Checkpoints and failed tries in one list, oldest first. */
export function inOrderOfTime<Taken extends { at: string }, Failed extends { at: string }>(list: {
  checkpoints: Taken[];
  failures: Failed[];
}): (Taken | Failed)[] {
  return [...list.checkpoints, ...list.failures].sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
}
