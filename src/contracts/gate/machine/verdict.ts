import type { Verdict } from '../../../runs/store/execution.js';
import { change, type Decision, record, write } from './decision.js';
import type { GateEventOf } from './events.js';
import type { GateState, ReachedVerdict } from './state.js';

// Which verdict an execution shows.

export function setVerdict(decision: Decision, verdict: Verdict): Decision {
  return decision.context.execution.verdict === verdict ? decision : write(decision, { type: 'set_verdict', verdict });
}

/** The work may have changed, so a pass or a waiver no longer holds. A block stays until the next verification. */
export function withdrawPass(decision: Decision): Decision {
  const { settled, execution } = decision.context;
  return settled || execution.verdict === 'blocked' ? decision : setVerdict(decision, 'pending');
}

/** A waiver holds for one turn and one fingerprint of the workspace. */
export function isWaived({ standing, turn }: GateState, fingerprint: string | null): boolean {
  return (
    fingerprint !== null && standing?.verdict === 'waived' && standing.work === fingerprint && standing.turn === turn
  );
}

export function onGraded(before: Decision, { verification, verdict }: GateEventOf<'graded'>): Decision {
  const { id, kind, fingerprint, turn, trigger, evidence } = verification;
  // An undecided verification leaves the last verdict on record, so that a waiver which lapses later is still told of.
  if (verdict === 'pending') return setVerdict(before, 'pending');
  const lapses = verdict === 'blocked' && before.state.standing?.verdict === 'waived';
  const decision = lapses ? write(before, record({ type: 'waiver_lapsed', verification: id })) : before;
  // A run that is waived after its exit gets a last checkpoint before its workspace goes.
  const unsaved = kind === 'waiver' && decision.context.settled ? { workUnsaved: true } : {};
  const graded = change(decision, { ...unsaved, standing: { verdict, work: fingerprint, turn } });
  if (trigger === 'exit' || decision.context.settled) return settle(graded, verdict);
  const awaitsHandoff = verdict === 'passed' && !evidence?.handoff_due;
  // Once the agent has exited, only the verification after the exit gives the verdict.
  const hasExited = decision.context.execution.state !== 'running';
  return setVerdict(graded, awaitsHandoff || hasExited ? 'pending' : verdict);
}

export function onWaiverHeld(decision: Decision, { trigger }: GateEventOf<'waiver_held'>): Decision {
  if (trigger === 'exit') return settle(decision, 'waived');
  return decision.context.execution.state === 'running' ? setVerdict(decision, 'waived') : decision;
}

export function onWorkSaved(before: Decision, { saved }: GateEventOf<'work_saved'>): Decision {
  const { settled, execution } = before.context;
  const decision = change(before, { workUnsaved: saved ? undefined : true });
  const wasKeptForThis = settled && saved && before.state.workUnsaved === true && execution.verdict !== 'blocked';
  return wasKeptForThis ? write(decision, { type: 'settle', keepWorkspace: false }) : decision;
}

/** A workspace is kept if its run is blocked, so that it can be verified again, or if it has the only copy of the work. */
function settle(decision: Decision, verdict: ReachedVerdict): Decision {
  const keepWorkspace =
    (verdict === 'blocked' || decision.state.workUnsaved === true) && decision.context.execution.running_at !== null;
  return write(setVerdict(decision, verdict), { type: 'settle', keepWorkspace });
}
