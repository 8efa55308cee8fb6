import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { backOff, within } from '../../async/timers.js';
import type { Engine } from '../../engine/engine.js';
import { EngineUnavailable } from '../../engine/errors.js';
import { EXIT_TERMINATED_UNLAUNCHED, EXIT_UNLAUNCHED, LAUNCH_MARK, shellCommand } from './script.js';

const CLAIM = shellCommand('claim.sh');
/** How far into a log the mark is looked for. */
const MAX_BATCHES = 64;
const CLAIM_MS = 10_000;
const KILL_MS = 10_000;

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
  /** It runs and is silent, but cannot be claimed, as when it is paused, or the engine shut down during its start. It may yet launch. */
  | { is: 'unresponsive' }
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
  return (await within(CLAIM_MS, text(channel.output)).finally(() => channel.close()))?.trim();
}

/** Finds out whether a sandbox was launched. A silent one that runs is claimed, so that it cannot launch later. */
export async function probe(engine: Engine, name: string, isUrgent = (): boolean => false): Promise<Finding> {
  for (let attempt = 0; ; attempt++) {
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

    if (attempt === 4 || (attempt > 0 && isUrgent())) return { is: 'unresponsive' };

    // An exec fails if the sandbox stops meanwhile, which the next attempt will see.
    const holder = await claim(engine, name).catch((error: unknown) => {
      if (error instanceof EngineUnavailable) throw error;
    });
    if (holder === 'void') return { is: 'unlaunched' };
    if (holder && /^\w+$/.test(holder)) return { is: 'launched', tag: holder, partial: false };
    await sleep(backOff(attempt, 100));
  }
}

/**
 * Kills an unresponsive sandbox, so that it cannot launch when it is thawed. A log can lose lines, as on a full disk,
 * so the sandbox counts as unlaunched only if `attachedOutput`, which was open before its script was sent, is silent too.
 */
export async function killUnresponsive(
  engine: Engine,
  name: string,
  attachedOutput?: Promise<string | undefined>,
): Promise<Exclude<Finding, { is: 'unresponsive' }>> {
  await engine.sandboxes.signal(name, 'SIGKILL');
  const hasEnded = attachedOutput?.then((output) => output === undefined);
  const wasSilent = hasEnded && (await within(KILL_MS, hasEnded));
  const finding = await probe(engine, name);
  if (finding.is === 'unresponsive') throw new Error('The sandbox still runs after SIGKILL.');
  return finding.is === 'unknown' && wasSilent ? { is: 'unlaunched' } : finding;
}
