import { fork } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { TOKEN } from '../support/harness.js';

/** The first value, or under `--small` the second, which only shows that a benchmark runs. */
export const scaled = (full, small) => (JSON.parse(process.env.BENCH ?? '{}').small ? small : full);

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Takes turns between the contenders, so that drift hits them alike. Gives each one's results, less the warm-up. */
export async function interleave(contenders, rounds, warmUp = 1) {
  const results = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
  for (let round = -warmUp; round < rounds; round++) {
    for (const [name, take] of Object.entries(contenders)) {
      const result = await take();
      if (round >= 0) results[name].push(result);
    }
  }
  return results;
}

export async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** One request on a new connection, as the worker's scripts make it. Gives the response's stream. */
export async function open(url, body, agent = false) {
  const headers = { authorization: `Bearer ${TOKEN}`, 'content-type': 'application/json' };
  const [response] = await once(request(url, { method: body ? 'POST' : 'GET', headers, agent }).end(body), 'response');
  if (response.statusCode >= 300) throw new Error(`${url} answered ${response.statusCode}: ${await text(response)}`);
  return response;
}

export const send = async (...args) => text(await open(...args));

/** Waits until the machine has nothing left to do for the last sample. */
export async function quiet() {
  const ticks = () => readFileSync('/proc/stat', 'latin1').split(/\s+/, 9).slice(1).map(Number);
  const busy = (all) => all[0] + all[1] + all[2] + all[5] + all[6];
  for (let tries = 0; tries < 20; tries++) {
    const before = busy(ticks());
    await sleep(200);
    if (busy(ticks()) - before <= 2) return;
  }
}

/** The CPU time of all a process's threads, in milliseconds. */
export function cpuOf(pid) {
  const ofThread = (thread) => parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, 'latin1')) / 1e6;
  return readdirSync(`/proc/${pid}/task`).reduce((sum, thread) => sum + ofThread(thread), 0);
}

/** A process's resident memory, in megabytes. */
export function memoryOf(pid) {
  return (Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'latin1'))[1]) * 1024) / 1e6;
}

/** Runs one of this folder's servers in a process of its own. */
export async function peer(file, options = {}) {
  const child = fork(new URL(file, import.meta.url), [JSON.stringify(options)]);
  const [url] = await once(child, 'message', { signal: AbortSignal.timeout(60_000) });
  return { url, pid: child.pid, close: () => (child.kill(), once(child, 'exit')) };
}
