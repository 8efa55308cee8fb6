import type { Disruption, SandboxStatus } from '../../engine/sandboxes.js';
import type { ShutdownError } from '../../warp/cli.js';
import { EXIT_TERMINATED_CLEANLY } from '../sandboxes/script.js';
import type { Ending, Execution, Failure } from '../store/execution.js';

type Facts = Pick<
  Execution,
  'stop_reason' | 'stop_at' | 'kill_at' | 'shows_sigterm' | 'wrapped' | 'warp_state' | 'spec'
>;
type Ended = Exclude<SandboxStatus, { state: 'running' }>;

type Stopped = Extract<SandboxStatus, { state: 'stopped' }>;

/** The exit codes of a process that was ended by SIGKILL and by SIGTERM. */
export const EXIT_KILLED = 137;
const EXIT_TERMINATED = 143;
/** What Docker records for a container whose exit it missed, or that it killed as it started. */
const EXIT_UNKNOWN = 255;

export const CANCELLED: Ending = { outcome: 'cancelled', exit_code: null, failure: null };

export function failed(
  reason: Failure['reason'],
  message: string,
  hint: string,
  exitCode: number | null = null,
): Ending {
  return { outcome: 'failed', exit_code: exitCode, failure: { reason, message, hint } };
}

export const LOST = failed(
  'container_lost',
  "The agent's sandbox was lost: it was removed, or the engine or its host went down.",
  'An agent is never started twice. Send a follow-up to resume the run.',
);

const DISRUPTIONS: Record<Disruption['kind'], [reason: Failure['reason'], what: string, advice: string]> = {
  evicted: ['container_evicted', 'was evicted', 'If its node ran short, reserve more for each run.'],
  deleted: ['container_deleted', 'was deleted', "The engine's audit log says by whom."],
  node_lost: ['container_lost', 'was lost with its node', 'An agent is never started twice.'],
};

function disrupted({ kind, detail }: Disruption, exitCode: number | null): Ending {
  const [reason, what, advice] = DISRUPTIONS[kind];
  const message = `The agent's sandbox ${what}${detail ? `: ${detail}` : '.'}`;
  return failed(reason, message, `Send a follow-up to resume the run. ${advice}`, exitCode);
}

const SEE_LOG = "See the run's log.";
const CANNOT_START =
  "Something could not be executed: see the run's log. The task image needs glibc and the interpreter of " +
  '/agent/entrypoint.sh, or oz on its PATH if there is no /agent sidecar. ' +
  "If the image's own ENTRYPOINT is in the way, set image_entrypoint to false.";

const FILLED_DISK = failed(
  'disk_full',
  'The agent was stopped because it was filling a disk that other runs share.',
  "See the run's log for what it was writing. If it needs that much room, give the engine a larger disk.",
);

function memoryAdvice({ spec }: Facts): string {
  return spec.memory === undefined
    ? 'Give it more with the memory or sizes setting.'
    : "The dispatch set this run's memory, which no setting overrides. Choose a larger runner for it at Warp.";
}

function exitFailure(execution: Facts, { exitCode, oomKilled }: Stopped): Ending {
  if (exitCode === EXIT_KILLED && oomKilled)
    return failed('container_oom', 'The agent ran out of memory and was killed.', memoryAdvice(execution), exitCode);
  if (exitCode === EXIT_KILLED) {
    const hint = "The engine saw no OOM kill. Check the host's kernel log, and whether someone killed it.";
    return failed('container_exit', 'The agent was killed (exit code 137).', hint, exitCode);
  }
  const hints = [exitCode === 126 || exitCode === 127 ? CANNOT_START : SEE_LOG];
  // The engine's flag is set by the kill of any process, at any time, and the agent outlived that one.
  if (oomKilled) hints.push(`One of its processes had been killed for lack of memory. ${memoryAdvice(execution)}`);
  else if (execution.wrapped && hints[0] === SEE_LOG)
    hints.push("The image's own ENTRYPOINT wraps the agent; if it is in the way, set image_entrypoint to false.");
  return failed('container_exit', `The agent exited with code ${exitCode}.`, hints.join(' '), exitCode);
}

/** Says how the agent was stopped from outside, unless its exit is known to be its own. */
function outsideStop(execution: Facts, { exitCode, oomKilled, signalled, unobserved }: Stopped): string | undefined {
  if (signalled || exitCode === EXIT_TERMINATED_CLEANLY || exitCode === EXIT_TERMINATED)
    return "The agent was stopped from outside, by the engine's shutdown or by hand.";
  // An engine that shuts down kills the sandboxes that take long to stop.
  const wasKilled = (exitCode === EXIT_KILLED && !oomKilled) || exitCode === EXIT_UNKNOWN;
  const mayBeShutdown = wasKilled || (exitCode === 0 && !execution.shows_sigterm);
  if (!unobserved || !mayBeShutdown) return undefined;
  return 'The engine shut down, and nothing shows that the agent had ended by itself before that.';
}

/** Decides how an execution ended, from its record and its sandbox's last status. */
export function endingOf(execution: Facts, status: Ended): Ending {
  const stopped = status.state === 'stopped' ? status : undefined;
  const exit_code = stopped?.exitCode === EXIT_TERMINATED_CLEANLY ? 0 : (stopped?.exitCode ?? null);
  const { stop_reason: reason, stop_at: stopAt } = execution;
  const signalledByUs = execution.kill_at !== null;
  const cancelled = reason !== null && reason !== 'timeout' && reason !== 'idle' && reason !== 'disk_full';
  // An agent that had ended by itself before it was told to stop keeps its own ending.
  const endedBeforeStop = !signalledByUs && (stopped?.stoppedAt ?? Infinity) < (stopAt ?? 0);

  if (reason === 'disk_full' && stopped?.exitCode !== 0) return { ...FILLED_DISK, exit_code };
  if (cancelled && !endedBeforeStop) return { ...CANCELLED, exit_code };
  if (signalledByUs && reason === 'idle') return { outcome: 'completed', exit_code, failure: null };
  if (signalledByUs && reason === 'timeout') {
    const failure: Failure = {
      reason,
      message: 'The run went past its time limit.',
      hint: 'Raise run_timeout if runs need longer.',
    };
    return { outcome: 'timed_out', exit_code, failure };
  }

  if (status.state !== 'unstarted' && status.disruption) return disrupted(status.disruption, exit_code);
  if (!stopped) return LOST;
  const message = outsideStop(execution, stopped);
  if (message) {
    const hint =
      "Send a follow-up to resume the run. Docker's live-restore keeps agents running when the engine restarts.";
    return failed('container_stopped', message, hint, exit_code);
  }
  if (stopped.exitCode === 0) return { outcome: 'completed', exit_code, failure: null };
  // The CLI exits 1 when no prompt has followed an interrupted turn.
  if (stopped.exitCode === 1 && execution.warp_state === 'CANCELLED') return { ...CANCELLED, exit_code };
  return exitFailure(execution, stopped);
}

const CATEGORIES: Partial<Record<Failure['reason'], ShutdownError['category']>> = {
  timeout: 'timeout',
  container_oom: 'oom',
};

/** The error that is reported to Warp, or undefined for a clean shutdown. */
export function shutdownErrorOf({ failure }: Pick<Execution, 'failure'>): ShutdownError | undefined {
  return failure ? { category: CATEGORIES[failure.reason] ?? 'process_exit', message: failure.message } : undefined;
}
