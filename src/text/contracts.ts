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
