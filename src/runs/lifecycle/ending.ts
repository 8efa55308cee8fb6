import type { Disruption, SandboxStatus } from '../../engine/sandboxes.js';
import type { ShutdownError } from '../../warp/cli.js';
import type { Ending, Execution, Failure } from '../store/execution.js';

type Facts = Pick<Execution, 'stop_reason' | 'stop_at' | 'kill_at' | 'interrupted' | 'wrapped' | 'warp_state'>;
type Ended = Exclude<SandboxStatus, { state: 'running' }>;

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

function exitFailure(exitCode: number, wrapped: boolean): Ending {
  if (exitCode === 137) {
    const hint = "The engine saw no OOM kill. Check the host's kernel log, and whether someone killed it.";
    return failed('container_exit', 'The agent was killed (exit code 137).', hint, exitCode);
  }
  const wrappedHint = `${SEE_LOG} The image's own ENTRYPOINT wraps the agent; if it is in the way, set image_entrypoint to false.`;
  let hint = wrapped ? wrappedHint : SEE_LOG;
  if (exitCode === 126 || exitCode === 127) hint = CANNOT_START;
  return failed('container_exit', `The agent exited with code ${exitCode}.`, hint, exitCode);
}

/** Decides how an execution ended, from its record and its sandbox's last status. */
export function endingOf(execution: Facts, status: Ended): Ending {
  const stopped = status.state === 'stopped' ? status : undefined;
  const exit_code = stopped?.exitCode ?? null;
  const { stop_reason: reason, stop_at: stopAt } = execution;
  const signalledByUs = execution.kill_at !== null;
  const cancelled = reason !== null && reason !== 'timeout' && reason !== 'idle';
  // An agent that had ended by itself before it was told to stop keeps its own ending.
  const endedBeforeStop = !signalledByUs && (stopped?.stoppedAt ?? Infinity) < (stopAt ?? 0);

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
  if (stopped.signalled || execution.interrupted) {
    const message = stopped.signalled
      ? "The agent was stopped from outside, by the engine's shutdown or by hand."
      : 'The engine shut down, and nothing shows that the agent had ended by itself before that.';
    const hint =
      "Send a follow-up to resume the run. Docker's live-restore keeps agents running when the engine restarts.";
    return failed('container_stopped', message, hint, exit_code);
  }
  if (stopped.exitCode === 0) return { outcome: 'completed', exit_code, failure: null };
  if (stopped.oomKilled) {
    const hint = 'Give it more with the memory or sizes setting.';
    return failed('container_oom', 'The agent ran out of memory and was killed.', hint, exit_code);
  }
  // The CLI exits 1 when no prompt has followed an interrupted turn.
  if (stopped.exitCode === 1 && execution.warp_state === 'CANCELLED') return { ...CANCELLED, exit_code };
  return exitFailure(stopped.exitCode, execution.wrapped === 1);
}

const CATEGORIES: Partial<Record<Failure['reason'], ShutdownError['category']>> = {
  timeout: 'timeout',
  container_oom: 'oom',
};

/** The error that is reported to Warp, or undefined for a clean shutdown. */
export function shutdownErrorOf({ failure }: Pick<Execution, 'failure'>): ShutdownError | undefined {
  return failure ? { category: CATEGORIES[failure.reason] ?? 'process_exit', message: failure.message } : undefined;
}
