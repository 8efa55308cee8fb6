import { hash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { backOff, within } from '../../async/timers.js';
import type { Settings } from '../../config/settings.js';
import { LONG_WARP_TIMEOUT_MS, SHORT_WARP_TIMEOUT_MS } from '../../runs/scheduling/warp-poller.js';
import type { Execution } from '../../runs/store/execution.js';
import { isFinishedAtWarp, type WarpRun } from '../../warp/api.js';
import type { Enforcer } from '../enforcer.js';
import type { ContractStores } from '../stores.js';
import type { Verified, Verifier } from '../verification/verifier.js';
import type { GateStore } from './gate-store.js';
import type { ToolCall } from './hook-events.js';
import type { Task } from './machine/decision.js';
import type { AskPurpose, GateEvent, VerifyPurpose, WarpView } from './machine/events.js';
import type { Answer } from './relay.js';
import type { Summaries } from './summaries.js';
import { WARP_HOOK_TIMEOUT_MS } from './warp-answers.js';

const LAST_HANDOFF_TRIES = 3;

interface Dependencies extends Pick<ContractStores, 'runs' | 'warp' | 'executionContracts'> {
  gateStore: GateStore;
  summaries: Summaries;
  verifier: Verifier;
  enforcers: Enforcer[];
  settings: Pick<Settings, 'report_timeout'>;
}

/** Runs the gate: it applies an event, does the tasks that follow, and applies their results as further events. */
export class Gate {
  /** The executions for which the tasks of a poll are under way. */
  readonly #polling = new Set<number>();

  constructor(private readonly deps: Dependencies) {}

  /** Resolves when no task is left, to the answer for the hook if the event came from one. */
  async handle(key: number, event: GateEvent): Promise<Answer | undefined> {
    let answer: Answer | undefined;
    for (const task of this.deps.gateStore.apply(key, event)) {
      answer = task.type === 'answer' ? task.answer : await this.handle(key, await this.#perform(key, task));
    }
    return answer;
  }

  async handlePoll(execution: Execution, run: WarpRun): Promise<void> {
    const { key } = execution;
    const earlierPollInProgress = this.#polling.has(key);
    const isVerifying = this.deps.verifier.isVerifying(key);
    this.#polling.add(key);
    try {
      const warp = this.#viewOf(execution, run);
      await this.handle(key, { type: 'polled', warp, cost: run.cost, earlierPollInProgress, isVerifying });
    } finally {
      if (!earlierPollInProgress) this.#polling.delete(key);
    }
  }

  async #perform(key: number, task: Exclude<Task, { type: 'answer' }>): Promise<GateEvent> {
    const { runs, settings, warp } = this.deps;
    const execution = runs.executions.get(key);
    switch (task.type) {
      case 'judge_tool':
        return { type: 'tool_judged', call: task.call, blockedBecause: await this.#judgeTool(key, task.call) };
      case 'verify': {
        const { verdict, verification } = (await this.#verify(key, task.purpose)) ?? {};
        return { type: 'verified', purpose: task.purpose, blocked: verdict === 'blocked' ? verification : undefined };
      }
      case 'ask_warp': {
        const run = await this.#askWarp(execution, task.purpose);
        return { type: 'warp_answered', purpose: task.purpose, warp: run && this.#viewOf(execution, run) };
      }
      case 'send_follow_up': {
        const credentials = runs.secretStore.credentials(execution);
        const delivery = credentials && (await warp.followUp(credentials, task.message, settings.report_timeout));
        return { type: 'follow_up_sent', result: delivery?.result ?? 'rejected', blocked: task.blocked };
      }
      case 'send_failure': {
        const { result } = await runs.reports.finishWithFailure(execution, task.summary);
        return { type: 'failure_sent', result, turn: task.turn };
      }
    }
  }

  async #judgeTool(key: number, call: ToolCall): Promise<string | undefined> {
    const subject = this.deps.executionContracts.get(key);
    for (const enforcer of this.deps.enforcers) {
      const reason = await enforcer.beforeTool?.(subject, call);
      if (reason !== undefined) return reason;
    }
    return undefined;
  }

  #verify(key: number, purpose: VerifyPurpose): Promise<Verified | undefined> {
    const { verifier } = this.deps;
    switch (purpose.is) {
      case 'finish_task':
        return verifier.verify(key, { trigger: 'finish_task', handoff: purpose.handoff });
      case 'stop':
        return verifier.verify(key, { trigger: 'stop' });
      case 'built_in_stop':
        // Checks that outlast the hook go on, and the gate acts on them when the turn ends at Warp.
        return within(WARP_HOOK_TIMEOUT_MS, verifier.verify(key, { trigger: 'stop', handoffDue: false }));
      case 'turn_end':
      case 'silence':
        return verifier.verify(key, { trigger: 'turn_end' });
    }
  }

  async #askWarp(execution: Execution, purpose: AskPurpose): Promise<WarpRun | undefined> {
    const { runs, warp } = this.deps;
    if (purpose.is === 'built_in_stop') {
      // Through the poller, this answer would end the turn, which is not over until the hook has been answered.
      const credentials = runs.secretStore.credentials(execution);
      return credentials && warp.run(credentials, SHORT_WARP_TIMEOUT_MS);
    }
    const tries = purpose.is === 'last_handoff' ? LAST_HANDOFF_TRIES : 1;
    for (let attempt = 1; ; attempt++) {
      const run = await runs.warpPoller.ask(execution, LONG_WARP_TIMEOUT_MS);
      if (run || attempt === tries) return run;
      await sleep(backOff(attempt - 1, 1000));
    }
  }

  #viewOf(execution: Execution, { state, message }: WarpRun): WarpView {
    const summary = isFinishedAtWarp(state) ? this.deps.summaries.mask(execution, message) : '';
    return { state, summary, digest: hash('sha256', `${state} ${message}`) };
  }
}
