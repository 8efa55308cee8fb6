import { setTimeout as sleep } from 'node:timers/promises';
import type { PrebuildList, PrebuildView } from '../../api/schemas/prebuild.js';
import { call } from '../client/api.js';
import { retryWhileUnreachable } from '../client/retry.js';
import { CommandError, EXIT } from '../exit.js';
import { safeJson } from '../render/control-characters.js';
import { prebuildDetail, prebuildList } from '../render/prebuild-view.js';

const POLL_MS = 500;

interface Options {
  rebuild?: boolean;
  wait?: boolean;
  json?: boolean;
}

export async function prebuilds(name: string | undefined, { rebuild, wait, json }: Options): Promise<void> {
  if (name === undefined) {
    if (rebuild || wait) throw new CommandError('usage', '--rebuild and --wait need the name of a prebuild.');
    const list = await call<PrebuildList>('GET', '/v1/prebuilds');
    return console.log(json ? safeJson(list) : prebuildList(list));
  }

  const path = `/v1/prebuilds/${encodeURIComponent(name.trim())}`;
  const read = (): Promise<PrebuildView & { log: string }> => call('GET', path);
  if (rebuild) await call('POST', path);
  let prebuild = await read();
  while (wait && prebuild.state === 'building') {
    await sleep(POLL_MS);
    prebuild = await retryWhileUnreachable(read);
  }
  if (wait && prebuild.state === 'failed') process.exitCode = EXIT.failed;
  // Until the new build starts, the log is that of the one before.
  const shown = rebuild && !wait ? { ...prebuild, log: '' } : prebuild;
  console.log(json ? safeJson(shown) : prebuildDetail(shown));
}
