import { hash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { within } from '../../async/timers.js';
import type { Runtime } from '../../runs/runtime.js';
import type { WarpApi } from '../../warp/api.js';
import { DocumentRefused, type Documents } from '../documents.js';
import type { Enforcer } from '../enforcer.js';
import type { ExecutionContracts } from '../execution-contracts.js';
import { summaryFaults } from '../verification/handoff-summary.js';
import type { Verdicts } from '../verification/verdicts.js';
import type { Verifier } from '../verification/verifier.js';
import { briefing, refusal } from './feedback.js';
import { findFinishTask, type FinishTask } from './finish-task.js';
import { type HookEvent, readHookEvent, type ToolCall } from './hook-events.js';
import { type Answer, type HookRequest, LARGEST_REQUEST } from './relay.js';
import { MOST_REFUSALS, type Turns } from './turns.js';
import { inWarpFormat, WARP_HOOK_PATIENCE_MS } from './warp-answers.js';

const ALLOW: Answer = { status: 0, text: '' };
const block = (text: string): Answer => ({ status: 2, text: `${text}\n` });
const UNREADABLE = block('oz-runtime cannot read this step. One over 8 MiB must be made smaller.');
const HOOK_KINDS = new Set(['claude', 'codex', 'warp']);
/** What Warp's CLI prints when finish-task has succeeded, as text and as JSON. */
const FINISHED = /^(Task finished\.|\{\})\r?$/m;

interface Dependencies {
  runtime: Runtime;
  warp: WarpApi;
  executionContracts: ExecutionContracts;
  documents: Documents;
  verifier: Verifier;
  verdicts: Verdicts;
  turns: Turns;
  enforcers: Enforcer[];
}

/** The gate's first point: answers a harness's hooks, so that Warp never hears a false success. */
export class InTurnGate {
  /** The decisions on recent tool calls of the built-in agent, so that each call is judged and counted once. */
  readonly #decided = new LRUCache<string, Promise<Answer>>({ max: 1000, ttl: 10_000 });

  constructor(private readonly deps: Dependencies) {}

  async answer(key: number, request: HookRequest): Promise<Answer> {
    const { kind, argument, body } = request;
    if (kind === 'document') return this.#saveDocument(key, request);
    const event = HOOK_KINDS.has(kind) ? this.#read(body) : undefined;
    const unread = argument === 'inform' ? ALLOW : UNREADABLE;
    const answer = event ? await this.#decideOnce(key, event, request) : unread;
    if (kind === 'warp') return inWarpFormat(answer, event);
    this.deps.executionContracts.update(key, { quietSince: Date.now() });
    return answer;
  }

  #decideOnce(key: number, event: HookEvent, request: HookRequest): Promise<Answer> {
    if (request.kind !== 'warp' || event.is !== 'before_tool' || !event.id) return this.#decide(key, event, request);
    // Of an MCP call's two events, only one may name its server.
    const subject = hash('sha256', JSON.stringify([key, event.id, { ...event.call, server: undefined }]));
    const decision =
      this.#decided.get(subject) ??
      this.#decide(key, event, request).catch((error: unknown) => {
        this.#decided.delete(subject);
        throw error;
      });
    this.#decided.set(subject, decision);
    return decision;
  }

  async #firstOfItsKind(key: number, event: HookEvent, { kind, parentRunId }: HookRequest): Promise<void> {
    const { executionContracts, enforcers, runtime, verifier } = this.deps;
    if (executionContracts.get(key).progress.hooks.length === 0) {
      for (const enforcer of enforcers) await enforcer.hooked?.(verifier.subject(key), event);
    }
    const { execution, agreement } = verifier.subject(key);
    if (agreement.progress.hooks.includes(kind)) return;
    executionContracts.update(key, { hooks: [...agreement.progress.hooks, kind] });
    runtime.executions.update(
      execution,
      { parent_run_id: execution.parent_run_id ?? (parentRunId || null) },
      { type: 'hooks_seen', kind },
    );
  }

  #read(body: Buffer): HookEvent | undefined {
    try {
      return body.length > LARGEST_REQUEST ? undefined : readHookEvent(body.toString());
    } catch {
      return undefined;
    }
  }

  async #decide(key: number, event: HookEvent, request: HookRequest): Promise<Answer> {
    const { executionContracts, turns, verifier } = this.deps;
    const { kind, name } = request;
    const { answered, hooks, paused } = executionContracts.get(key).progress;
    if (answered?.request === name) return answered;
    if (paused && event.is !== 'other') executionContracts.update(key, { paused: false });
    if (!hooks.includes(kind)) await this.#firstOfItsKind(key, event, request);

    const { execution, agreement } = verifier.subject(key);
    const { turnEnded, handoff } = agreement.progress;
    const remembered = (answer: Answer): Answer => {
      executionContracts.update(key, { answered: { request: name, ...answer } });
      return answer;
    };

    switch (event.is) {
      case 'session_start':
        return { status: 0, text: briefing(agreement, execution.parent_run_id !== null, kind !== 'warp') };
      case 'prompt':
        if (turnEnded || handoff) turns.begin(key);
        return ALLOW;
      case 'before_tool': {
        if (turnEnded) turns.begin(key);
        const finish = event.call.kind === 'shell' ? findFinishTask(event.call.command) : undefined;
        return finish ? remembered(await this.#finishTask(key, finish)) : this.#tool(key, event.call);
      }
      case 'after_shell':
        this.#afterShell(key, event);
        return ALLOW;
      case 'stop':
        if (turnEnded) turns.begin(key);
        return remembered(await (kind === 'warp' ? this.#stopAtWarp(key) : this.#stop(key, event.waiting)));
      case 'other':
        return ALLOW;
    }
  }

  async #tool(key: number, call: ToolCall): Promise<Answer> {
    const { enforcers, verdicts, verifier } = this.deps;
    const subject = verifier.subject(key);
    for (const enforcer of enforcers) {
      const reason = await enforcer.beforeTool?.(subject, call);
      if (reason !== undefined) return block(reason);
    }
    if (call.kind !== 'other' && subject.execution.verdict !== 'pending') verdicts.unsettle(key);
    return ALLOW;
  }

  async #finishTask(key: number, finish: FinishTask): Promise<Answer> {
    const { executionContracts, turns, verifier } = this.deps;
    const refuse = (text: string): Answer => {
      turns.refuse(key, 'finish_task');
      return block(text);
    };
    if ('unclear' in finish) return refuse(`finish-task was not run. ${finish.unclear}`);

    const handoff = turns.handoff(key, { ...finish, source: 'finish_task' });
    if (handoff.status === 'success') {
      const { verdict, entry } = await verifier.verify(key, { trigger: 'finish_task', handoff });
      if (verdict === 'blocked' && entry) return refuse(refusal(entry, true));
    } else if (executionContracts.get(key).contract.require_handoff) {
      const [fault] = summaryFaults(handoff, { child: false, documents: [] });
      if (fault) return refuse(`finish-task was not run. ${fault}`);
    }
    executionContracts.update(key, { proposed: handoff });
    return ALLOW;
  }

  #afterShell(key: number, { command, succeeded, output }: HookEvent & { is: 'after_shell' }): void {
    const { executionContracts, turns } = this.deps;
    const { proposed } = executionContracts.get(key).progress;
    if (!proposed || !findFinishTask(command)) return;
    if (succeeded === false) executionContracts.update(key, { proposed: undefined });
    else if (succeeded ?? FINISHED.test(output)) turns.handOver(key, proposed);
  }

  /** Asks Warp whether a finish-task that showed no result got through. */
  async confirm(key: number): Promise<void> {
    const { executionContracts, runtime, turns } = this.deps;
    const { proposed } = executionContracts.get(key).progress;
    const shown =
      proposed && (await runtime.warpPoller.ask(runtime.executions.get(key), runtime.warpPoller.patientTimeout));
    if (shown?.state !== (proposed?.status === 'success' ? 'SUCCEEDED' : 'BLOCKED') || !proposed) return;
    // The state alone proves nothing, since the CLI pushes a success whenever the agent tries to stop.
    const { summary } = turns.handoff(key, { ...proposed, summary: shown.message });
    if (summary.trim() === proposed.summary.trim()) turns.handOver(key, proposed);
  }

  async #stop(key: number, waiting: boolean): Promise<Answer> {
    const { executionContracts, turns, verifier } = this.deps;
    await this.confirm(key);
    // After a handoff the agent is done, whatever it has left running.
    if (waiting && !executionContracts.get(key).progress.handoff && turns.pause(key)) return ALLOW;
    const { verdict, entry } = await verifier.verify(key, { trigger: 'stop' });
    const { handoff, refusals } = executionContracts.get(key).progress;
    if (verdict === 'blocked' && entry && handoff?.status !== 'failure') {
      if (refusals < MOST_REFUSALS) {
        turns.refuse(key, 'stop');
        return block(refusal(entry, true));
      }
      await turns.giveUp(key, entry, `after ${MOST_REFUSALS} refusals`);
    }
    turns.end(key);
    return ALLOW;
  }

  /** The built-in harness hands over out of sight, so only the work is judged here, and the turn ends at Warp. */
  async #stopAtWarp(key: number): Promise<Answer> {
    const { executionContracts, turns, verifier } = this.deps;
    // Checks that outlast the hook go on, and the gate at the end of the turn acts on them.
    const verifying = verifier.verify(key, { trigger: 'stop', handoffDue: false });
    const { verdict, entry } = (await within(WARP_HOOK_PATIENCE_MS, verifying)) ?? {};
    if (verdict !== 'blocked' || !entry || executionContracts.get(key).progress.refusals >= MOST_REFUSALS) return ALLOW;
    if (await this.#hasReportedFailure(key)) return ALLOW;
    turns.refuse(key, 'stop');
    return block(refusal(entry, false));
  }

  /** An honest failure is not sent back. Warp is asked directly, since the turn is not over until the hook answers. */
  async #hasReportedFailure(key: number): Promise<boolean> {
    const { runtime, warp } = this.deps;
    const credentials = runtime.secretStore.credentials(runtime.executions.get(key));
    const shown = credentials && (await warp.run(credentials, runtime.warpPoller.timeout));
    return shown?.state === 'BLOCKED' || shown?.state === 'FAILED';
  }

  async #saveDocument(key: number, { argument, body }: HookRequest): Promise<Answer> {
    const { documents, runtime } = this.deps;
    const execution = runtime.executions.get(key);
    try {
      const content =
        runtime.secretStore.masker(execution)?.mask(new TextDecoder('utf-8', { fatal: true }).decode(body)) ?? '';
      const { key: saved, revision, url, digest } = await documents.save(execution, argument, content);
      runtime.executions.addEvent(key, { type: 'document_saved', document: saved, revision });
      return { status: 0, text: `${JSON.stringify({ key: saved, revision, url, digest })}\n` };
    } catch (error) {
      if (error instanceof TypeError) return { status: 1, text: 'The document must be UTF-8 text.\n' };
      if (error instanceof DocumentRefused) return { status: 1, text: `${error.message}\n` };
      throw error;
    }
  }
}
