import { METADATA_PREFIX } from '../config/matchers.js';
import { parseDuration } from '../config/quantities.js';

export const AGENT_MOUNT = '/agent';
export const AGENT_ENTRYPOINT = '/agent/entrypoint.sh';
export const PARENT_VARIABLE = 'OZ_PARENT_RUN_ID';
const IDLE_FLAG = '--idle-on-complete';
/** The idle window when the flag is given with no value. */
const DEFAULT_IDLE_MS = 45 * 60_000;

/** A run's metadata, with its keys in lower case. */
export function metadataOf(env: [name: string, value: string][]): [key: string, value: string][] {
  return env
    .filter(([name]) => name.startsWith(METADATA_PREFIX))
    .map(([name, value]) => [name.slice(METADATA_PREFIX.length).toLowerCase(), value]);
}

/** What Warp is told of an execution that did not end well. */
export interface ShutdownError {
  category: 'oom' | 'timeout' | 'process_exit';
  message: string;
}

/** Every value given to a flag, as `--flag value` or `--flag=value`. */
export function flagValues(args: readonly string[], flag: string): string[] {
  return args.flatMap((arg, index) => {
    if (arg === flag) return args[index + 1] ?? '';
    return arg.startsWith(`${flag}=`) ? arg.slice(flag.length + 1) : [];
  });
}

/** The id of the environment whose repositories the CLI clones and sets up, if the run has one. */
export function environmentOf(args: readonly string[]): string | undefined {
  return flagValues(args, '--environment').at(-1) || undefined;
}

/** True if the run pins or replaces its environment's repositories, as Warp's benchmark trials do. */
export function overridesRepositories(args: readonly string[]): boolean {
  return args.some((arg) => /^--(remove-)?repository-/.test(arg));
}

/** How long the CLI may need after SIGTERM to upload its snapshot: its two timeouts and a margin, 200 s at least. */
export function snapshotGrace(args: readonly string[]): number {
  const timeout = (flag: string, fallback: number): number =>
    parseDuration(flagValues(args, flag).at(-1) ?? '') ?? fallback;
  const needed = timeout('--snapshot-upload-timeout', 120_000) + timeout('--snapshot-script-timeout', 60_000);
  return Math.max(200_000, needed + 20_000);
}

/** Whether a run was made to wait for its first prompt. Its idle window begins as it starts. */
export function skipsInitialTurn(args: readonly string[]): boolean {
  return args.includes('--skip-initial-turn');
}

/** How long the CLI waits for a follow-up after a turn, in milliseconds. */
export function idleWindowOf(args: readonly string[]): number {
  const given = flagValues(args, IDLE_FLAG).at(-1);
  return given === undefined ? 0 : (parseDuration(given) ?? DEFAULT_IDLE_MS);
}

export function withIdleWindow(args: readonly string[], milliseconds: number): string[] {
  const others = args.filter(
    (arg, index) =>
      arg !== IDLE_FLAG && !arg.startsWith(`${IDLE_FLAG}=`) && (args[index - 1] !== IDLE_FLAG || arg.startsWith('-')),
  );
  return [...others, IDLE_FLAG, `${Math.ceil(milliseconds / 1000)}s`];
}

// --exit-code is left out, because older CLIs refuse it and newer ones read 137 as an OOM kill.
export function reportShutdownArgs(runId: string, error: ShutdownError | undefined): string[] {
  const flags = error ? [`--error-category=${error.category}`, `--error-message=${error.message}`] : [];
  return ['harness-support', '--run-id', runId, 'report-shutdown', ...flags];
}

export function finishWithFailureArgs(runId: string, summary: string): string[] {
  return ['harness-support', '--run-id', runId, 'finish-task', '--status', 'failure', `--summary=${summary}`];
}

/** Whether the CLI needs a run's variable to report. Runs share a reporter, so it gets no other variables. */
export function neededToReport(name: string): boolean {
  return (
    /^(WARP_(?!METADATA_)\w+|OZ_\w+|TASK_ID|SSL_CERT_(FILE|DIR))$/.test(name) || /^(https?|all|no)_proxy$/i.test(name)
  );
}
