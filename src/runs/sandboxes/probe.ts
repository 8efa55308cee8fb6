import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { backOff, within } from '../../async/timers.js';
import type { Engine } from '../../engine/engine.js';
import { EngineUnavailable } from '../../engine/errors.js';
import { EXIT_TERMINATED_UNLAUNCHED, EXIT_UNLAUNCHED, LAUNCH_MARK, shellCommand } from './script.js';

const CLAIM = shellCommand('claim.sh');
/** How far into a log the mark is looked for. */
const MAX_BATCHES = 64;

export interface Mark {
  /** The execution's tag, unless the engine has rotated the first line away. */
  tag?: string;
  /** Names that a shell cannot export were left out. */
  partial: boolean;
}

export type Finding =
  | ({ is: 'launched' } & Mark)
  /** It has not launched, and now never can. */
  | { is: 'unlaunched' }
  /** Its shell never ran. */
  | { is: 'broken'; output: string }
  /** It stopped or vanished with no sign either way, so its execution must not run again. */
  | { is: 'unknown' };

export function readMark(output: string): Mark {
  const [, tag, partial] = new RegExp(`^${LAUNCH_MARK}(\\w+)( partial)?$`, 'm').exec(output) ?? [];
  return { tag, partial: partial !== undefined };
}

/** An engine reads the two streams separately, so errors can be logged ahead of the mark that was printed first. */
async function firstOutput(engine: Engine, name: string): Promise<string | undefined> {
  const starts: string[] = [];
  let batches = 0;
  for await (const { parts } of engine.sandboxes.logs(name, { follow: false })) {
    starts.push(...parts.map(({ bytes }) => bytes.toString('utf8', 0, 1000)));
    if (++batches === MAX_BATCHES || parts.some(({ stream }) => stream === 'stdout')) break;
  }
  return batches > 0 ? starts.join('\n') : undefined;
}

async function claim(engine: Engine, name: string): Promise<string | undefined> {
  const channel = await engine.sandboxes.exec(name, CLAIM);
  return (await within(30_000, text(channel.output)).finally(() => channel.close()))?.trim();
}

/** Finds out whether a sandbox was launched. A silent one that runs is claimed, so that it cannot launch later. */
export async function probe(engine: Engine, name: string): Promise<Finding> {
  for (let attempt = 0; attempt < 5; attempt++) {
    const status = await engine.sandboxes.status(name);
    if (status.state === 'gone') return { is: 'unknown' };
    if (status.state === 'unstarted') return { is: 'unlaunched' };
    const exitCode = status.state === 'stopped' ? status.exitCode : undefined;

    const output = await firstOutput(engine, name);
    if (output !== undefined) {
      const mark = readMark(output);
      return !mark.tag && (exitCode === 126 || exitCode === 127)
        ? { is: 'broken', output }
        : { is: 'launched', ...mark };
    }
    if (exitCode !== undefined) {
      return { is: exitCode === EXIT_UNLAUNCHED || exitCode === EXIT_TERMINATED_UNLAUNCHED ? 'unlaunched' : 'unknown' };
    }

    // An exec fails if the sandbox stops meanwhile, which the next attempt will see.
    const holder = await claim(engine, name).catch((error: unknown) => {
      if (error instanceof EngineUnavailable) throw error;
    });
    if (holder === 'void') return { is: 'unlaunched' };
    if (holder && /^\w+$/.test(holder)) return { is: 'launched', tag: holder, partial: false };
    await sleep(backOff(attempt, 100));
  }
  throw new Error(`Cannot tell whether the sandbox ${name} was launched.`);
}
