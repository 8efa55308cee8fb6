import { hash } from 'node:crypto';
import type { Settings } from '../../config/settings.js';
import type { Runtime } from '../../runs/runtime.js';
import { isFinishedAtWarp, type WarpApi, type WarpRun } from '../../warp/api.js';
import { type ExecutionContracts, type Handoff, isHooked } from '../execution-contracts.js';
import type { Verification } from '../verification/verifications.js';
import type { Verifier } from '../verification/verifier.js';
import { refusal } from './feedback.js';
import { waitsForPerson } from './idle-windows.js';
import { MOST_REFUSALS, type Turns } from './turns.js';

interface Dependencies {
  runtime: Runtime;
  warp: WarpApi;
  executionContracts: ExecutionContracts;
  verifier: Verifier;
  turns: Turns;
  settings: Pick<Settings, 'report_timeout' | 'warp_poll_interval' | 'pause_limit'>;
}

const markOf = ({ state, message }: WarpRun): string => hash('sha256', `${state} ${message}`);

/** The gate's second point: where no harness's hooks watch the agent, its turns are followed at Warp. */
export class TurnEndGate {
  constructor(private readonly deps: Dependencies) {}

  /** Acts on what Warp shows of a running agent. */
  async consider(key: number, shown: WarpRun): Promise<void> {
    const { executionContracts, settings, turns, verifier } = this.deps;
    if (this.#hasFallenSilent(key, shown)) return this.#endSilentTurn(key);
    const agreement = executionContracts.get(key);
    const { handoff, turnEnded, seenAtWarp, followUpAt, failureRepeated, failureOwed } = agreement.progress;
    const finished = isFinishedAtWarp(shown.state);
    const gaveUp = handoff?.source === 'runtime' || (isHooked(agreement) && handoff?.status === 'failure');

    if (gaveUp && finished && (isHooked(agreement) || shown.state === 'BLOCKED' || markOf(shown) === seenAtWarp)) {
      // The CLI pushes a success at the end of every turn, which may have overwritten the failure.
      const overwritten = shown.state === 'SUCCEEDED' && !failureOwed && !failureRepeated;
      if (overwritten) executionContracts.update(key, { failureOwed: 1, failureRepeated: true });
      return turns.sendFailure(key);
    }
    if (isHooked(agreement)) return turns.sendFailure(key);
    if (!finished) return turnEnded && shown.state !== 'CANCELLED' ? turns.begin(key) : undefined;

    // A short turn can begin and end between two questions, and leave Warp showing what it did before.
    const unanswered = followUpAt !== undefined && Date.now() - followUpAt > settings.warp_poll_interval;
    if (turnEnded && markOf(shown) === seenAtWarp && !unanswered) return;
    this.takeHandoff(key, shown, unanswered);
    const { verdict, entry } = await verifier.verify(key, { trigger: 'turn_end' });
    executionContracts.update(key, { seenAtWarp: markOf(shown) });
    turns.end(key);

    // An honest failure is the agent's to report, and Warp's own errors are not the agent's to mend.
    const mendable =
      shown.state === 'SUCCEEDED' || (shown.state !== 'ERROR' && entry?.reasons.some(({ code }) => code === 'summary'));
    if (verdict === 'blocked' && entry && mendable) await this.#sendBack(key, entry);
  }

  /** Makes what Warp shows the handoff of the turn that it ends. */
  takeHandoff(key: number, shown: WarpRun, newTurn = false): void {
    const { executionContracts, turns } = this.deps;
    const { turnEnded, seenAtWarp, handoff: known } = executionContracts.get(key).progress;
    if (turnEnded && markOf(shown) === seenAtWarp && !newTurn) return;
    if (turnEnded) turns.begin(key);
    const status: Handoff['status'] = shown.state === 'SUCCEEDED' ? 'success' : 'failure';
    const handoff = turns.handoff(key, { status, summary: shown.message, source: 'warp' });
    if (turnEnded || JSON.stringify(handoff) !== JSON.stringify(known)) turns.handOver(key, handoff);
  }

  /**
   * Whether a harness's turn is open though no stop will come to end it. Its background work may be a server that never
   * ends. Or it was interrupted after a refused stop, when Warp already showed the turn as over and so shows no change.
   */
  #hasFallenSilent(key: number, shown: WarpRun): boolean {
    const { settings, verifier } = this.deps;
    const subject = verifier.subject(key);
    const { turnEnded, followUpAt, paused, quietSince = Infinity } = subject.agreement.progress;
    const isOpen = !turnEnded || followUpAt !== undefined;
    const seemsOver = (paused === true || isFinishedAtWarp(shown.state)) && !waitsForPerson(subject);
    return isOpen && seemsOver && Date.now() - quietSince > settings.pause_limit && !verifier.isVerifying(key);
  }

  async #endSilentTurn(key: number): Promise<void> {
    const { executionContracts, turns, verifier } = this.deps;
    const before = executionContracts.get(key).progress.quietSince;
    const { verdict, entry } = await verifier.verify(key, { trigger: 'turn_end' });
    const { quietSince, handoff } = executionContracts.get(key).progress;
    const wokeMeanwhile = quietSince !== before;
    if (wokeMeanwhile) return;
    // An agent that a follow-up does not wake is judged again after the same time.
    executionContracts.update(key, { quietSince: Date.now(), followUpAt: undefined });
    turns.end(key);
    if (verdict === 'blocked' && entry && handoff?.status !== 'failure') await this.#sendBack(key, entry);
  }

  async #sendBack(key: number, entry: Verification): Promise<void> {
    const { executionContracts, runtime, settings, turns, warp } = this.deps;
    const execution = runtime.executions.get(key);
    const credentials = runtime.secretStore.credentials(execution);
    // A follow-up to an agent that is being stopped would start it all over again.
    if (!credentials || execution.state !== 'running' || execution.stop_reason) return;
    if (executionContracts.get(key).progress.refusals >= MOST_REFUSALS)
      return turns.giveUp(key, entry, `after ${MOST_REFUSALS} refusals`);

    turns.refuse(key, 'turn_end');
    executionContracts.update(key, { followUpAt: Date.now() });
    const message = refusal(entry, isHooked(executionContracts.get(key)));
    const { result } = await warp.followUp(credentials, message, settings.report_timeout);
    runtime.executions.addEvent(key, { type: 'follow_up', result });
    if (result === 'rejected') await turns.giveUp(key, entry, 'and Warp refused a follow-up');
  }
}
