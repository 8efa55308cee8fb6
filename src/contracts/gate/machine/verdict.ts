import type { Verdict } from '../../../runs/store/execution.js';
import { change, type Decision, write } from './decision.js';
import type { GateEventOf } from './events.js';
import type { ReachedVerdict } from './state.js';

// Which verdict an execution shows.

export function setVerdict(decision: Decision, verdict: Verdict): Decision {
  return decision.context.execution.verdict === verdict ? decision : write(decision, { type: 'set_verdict', verdict });
}

/** The work may have changed, so a pass or a waiver no longer holds. A block stays until the next verification. */
export function withdrawPass(decision: Decision): Decision {
  const { settled, execution } = decision.context;
  return settled || execution.verdict === 'blocked' ? decision : setVerdict(decision, 'pending');
}

export function onGraded(decision: Decision, { verification, verdict }: GateEventOf<'graded'>): Decision {
  const { fingerprint, turn, trigger, evidence } = verification;
  const graded = change(decision, { standing: { verdict, work: fingerprint, turn } });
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

/** Only a blocked run's workspace is kept, so that it can be verified again. */
function settle(decision: Decision, verdict: ReachedVerdict): Decision {
  const keepWorkspace = verdict === 'blocked' && decision.context.execution.running_at !== null;
  return write(setVerdict(decision, verdict), { type: 'settle', keepWorkspace });
}
