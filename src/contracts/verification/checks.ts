import { parseDuration } from '../../config/quantities.js';
import type { Engine } from '../../engine/engine.js';
import { WORKSPACE } from '../../engine/sandboxes.js';
import { runCommand } from '../../runs/sandboxes/command.js';
import { shellCommand } from '../../runs/sandboxes/script.js';
import type { Masker } from '../../runs/secrets/masker.js';
import { type Check, workspaceFolder } from '../contract.js';
import type { CheckResult } from './grader.js';

const [HEAD, TAIL] = [8 * 1024, 24 * 1024];
const RUN_CHECK = shellCommand('workspace/run-check.sh');

/** Masks a command's output as it comes, and keeps only its start and its end. */
class Output {
  #kept: Buffer = Buffer.alloc(0);
  #held: Buffer = Buffer.alloc(0);
  #dropped = 0;

  constructor(private readonly masker: Masker) {}

  readonly add = (bytes: Buffer, end = false): void => {
    const { masked, held } = this.masker.split(Buffer.concat([this.#held, bytes]), end);
    const all = Buffer.concat([this.#kept, masked]);
    const over = Math.max(all.length - HEAD - TAIL, 0);
    this.#held = held;
    this.#kept = over > 0 ? Buffer.concat([all.subarray(0, HEAD), all.subarray(-TAIL)]) : all;
    this.#dropped += over;
  };

  text(): string {
    this.add(Buffer.alloc(0), true);
    if (this.#dropped === 0) return this.#kept.toString();
    return `${this.#kept.toString('utf8', 0, HEAD)}\n[oz-runtime: ${this.#dropped} bytes left out]\n${this.#kept.toString('utf8', HEAD)}`;
  }
}

export function notRun({ id, command, required }: Check, cause: string): CheckResult {
  return { id, command, required, status: 'not_run', exit_code: null, duration_ms: 0, output: '', cause };
}

interface CheckTarget {
  engine: Engine;
  sandbox: string;
  env: ReadonlyMap<string, string>;
  masker: Masker;
  /** Where the agent started. */
  folder: string;
}

export async function runCheck(
  check: Check,
  { engine, sandbox, env, masker, folder }: CheckTarget,
): Promise<CheckResult> {
  const cwd = check.cwd === undefined ? folder : (workspaceFolder(check.cwd) ?? '.');
  const output = new Output(masker);
  const began = performance.now();
  const timeout = parseDuration(check.timeout) ?? 0;
  const ended = await runCommand(engine, sandbox, {
    argv: [...RUN_CHECK, 'sh', cwd, check.command],
    env,
    timeout,
    onOutput: output.add,
  });
  return {
    ...notRun(check, ''),
    status: ended === 0 ? 'passed' : 'failed',
    exit_code: ended === 'timeout' ? null : ended,
    duration_ms: Math.round(performance.now() - began),
    output: output.text(),
    cwd: masker.mask(cwd),
    cause: ended === 'timeout' ? `It was stopped at its timeout of ${check.timeout}.` : null,
  };
}

/** Says what may explain a check's result, apart from the work itself. */
export function noteFor(
  check: Check,
  { status, cwd = '.' }: CheckResult,
  { isFresh, hasSetup }: { isFresh: boolean; hasSetup: boolean },
): string | undefined {
  const notes: string[] = [];
  const namesOwnFolder = check.command
    .split(/[\s;&|()'"=]+/)
    .some((word) => word.replace(/^\.\//, '').split('/')[0] === cwd);
  if (status === 'failed' && check.cwd === undefined && cwd !== '.' && namesOwnFolder) {
    notes.push(
      `It started in the sole repository, ${WORKSPACE}/${cwd}, and no longer in ${WORKSPACE}. If its command has "cd ${cwd}" or the like, remove that, or give the check the cwd ".".`,
    );
  }
  if (isFresh) {
    const advice = hasSetup ? "The verifier's setup ran first." : "A verifier's setup can install it again.";
    notes.push(`It ran in a fresh sandbox, without what was installed outside the workspace. ${advice}`);
  }
  return notes.join(' ') || undefined;
}
