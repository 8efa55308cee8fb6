/** When a verification ran, by its trigger. */
export const TRIGGERS = {
  finish_task: 'at finish-task',
  stop: 'when the agent tried to stop',
  turn_end: 'at the end of a turn',
  exit: 'after the exit',
  request: 'on request',
};

export const describeHarness = ({ harness, hooks }: { harness: string; hooks: string[] }): string =>
  `${harness}, ${hooks.length > 0 ? 'whose hooks have fired' : 'with no hook fired'}`;

/** The first twelve hex digits of a `sha256:` digest. */
export const shortDigest = (digest: string): string => digest.replace('sha256:', '').slice(0, 12);

export const WAIVER_REMOVES_WORKSPACE =
  'This run has exited, so a waiver removes its workspace. Its diff and a last checkpoint stay.';

export const FILES_KEPT_CHANGING =
  'The checks passed, but the files kept changing meanwhile. The verdict is decided after the exit at the latest.';

/** What a verdict leaves unsaid, from the execution's history, which is oldest first. */
export function verdictRemark(
  verdict: string,
  history: { id: number; kind: string; result: string }[],
): string | undefined {
  const latest = history.findLast(({ kind }) => kind === 'verification');
  if (verdict === 'pending' && latest?.result === 'pending') return FILES_KEPT_CHANGING;
  const waiver = history.findLast(({ kind }) => kind === 'waiver');
  if (verdict === 'blocked' && waiver) return `Waiver #${waiver.id} has lapsed, because the work changed after it.`;
  return undefined;
}

/** A folder that is given relative to the workspace, in which a bare `.` would read as a full stop. */
export const describeFolder = (path: string): string => (path === '.' ? '/workspace' : path);
