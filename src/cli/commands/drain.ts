import { setTimeout as sleep } from 'node:timers/promises';
import type { Status } from '../../api/routes/server.js';
import { call } from '../client/api.js';
import { retryWhileUnreachable } from '../client/retry.js';
import { safeJson } from '../render/control-characters.js';

const POLL_MS = 500;

const busy = ({ starting, running, reporting }: Status): number => starting + running + reporting;
const counts = ({ starting, running, reporting, queued }: Status): string =>
  `${starting + running} running, ${reporting} reporting, ${queued} queued`;

export async function drain({ undo, wait, json }: { undo?: boolean; wait?: boolean; json?: boolean }): Promise<void> {
  let status = await call<Status>(undo ? 'DELETE' : 'PUT', '/v1/drain');
  if (wait && busy(status) > 0) console.error(`Draining, and waiting: ${counts(status)}.`);
  while (wait && busy(status) > 0) {
    await sleep(POLL_MS);
    status = await retryWhileUnreachable(() => call('GET', '/v1/status'));
    if (!status.draining) throw new Error('The drain was undone meanwhile.');
  }

  if (json) console.log(safeJson(status));
  else if (undo) console.log(`Launching again: ${counts(status)}.`);
  else {
    console.log(`${busy(status) > 0 ? 'Draining' : 'Drained'}: ${counts(status)}.`);
    console.log('Dispatches queue, also after a restart, until `oz-runtime drain --undo`.');
  }
}
