import type { Runtime } from '../../runs/runtime.js';
import type { Agreements } from '../agreements.js';
import { DocumentRefused } from '../documents.js';
import type { Documents } from '../documents.js';
import type { Enforcer } from '../enforcer.js';
import { summaryFaults } from '../handoff/summary.js';
import type { Verdicts } from '../verdicts.js';
import type { Verifier } from '../verifier.js';
import { briefing, refusal } from './feedback.js';
import { findFinishTask } from './finish-task.js';
import type { FinishTask } from './finish-task.js';
import { readHookEvent } from './hook-events.js';
import type { HookEvent, ToolCall } from './hook-events.js';
import { LARGEST_REQUEST } from './relay.js';
import type { Answer, HookRequest } from './relay.js';
import { MOST_REFUSALS } from './turns.js';
import type { Turns } from './turns.js';

const ALLOW: Answer = { status: 0, text: '' };
const block = (text: string): Answer => ({ status: 2, text: `${text}\n` });
const HOOK_KINDS = new Set(['claude', 'codex', 'warp']);
/** What Warp's CLI prints when finish-task has succeeded, as text and as JSON. */
const FINISHED = /^(Task finished\.|\{\})\r?$/m;

interface Dependencies {
  runtime: Runtime;
  agreements: Agreements;
  documents: Documents;
  verifier: Verifier;
  verdicts: Verdicts;
  turns: Turns;
  enforcers: Enforcer[];
}

/** The gate's first point: answers a harness's hooks, so that Warp never hears a false success. */
export class InTurnGate {
  constructor(private readonly deps: Dependencies) {}

  async answer(key: number, request: HookRequest): Promise<Answer> {
    const { agreements } = this.deps;
    const { kind, name } = request;
    if (kind === 'document') return this.#saveDocument(key, request);
    const { answered, hooks } = agreements.get(key).progress;
    if (answered?.request === name) return answered;

    const event = HOOK_KINDS.has(kind) ? this.#read(request.body) : undefined;
    if (!event)
      return request.argument === 'inform'
        ? ALLOW
        : block('oz-runtime cannot read this step. One over 8 MiB must be made smaller.');
    if (!hooks.includes(kind)) await this.#firstOfItsKind(key, event, request);
    const answer = await this.#decide(key, event, request);
    // Warp's hooks, like Cursor's, may take silence for a failure.
    return kind === 'warp' && answer === ALLOW ? { status: 0, text: '{}' } : answer;
  }

  async #firstOfItsKind(key: number, event: HookEvent, { kind, parentRunId }: HookRequest): Promise<void> {
    const { agreements, enforcers, runtime, verifier } = this.deps;
    if (agreements.get(key).progress.hooks.length === 0) {
      for (const enforcer of enforcers) await enforcer.hooked?.(verifier.subject(key), event);
    }
    const { execution, agreement } = verifier.subject(key);
    if (agreement.progress.hooks.includes(kind)) return;
    agreements.update(key, { hooks: [...agreement.progress.hooks, kind] });
    runtime.executions.step(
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

  async #decide(key: number, event: HookEvent, { kind, name }: HookRequest): Promise<Answer> {
    const { agreements, turns, verifier } = this.deps;
    const { execution, agreement } = verifier.subject(key);
    const { turnEnded, handoff } = agreement.progress;
    const remembered = (answer: Answer): Answer => {
      agreements.update(key, { answered: { request: name, ...answer } });
      return answer;
    };

    switch (event.is) {
      case 'session_start':
        return { status: 0, text: briefing(agreement, execution.parent_run_id !== null) };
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
        return remembered(await (kind === 'warp' ? this.#stopAtWarp(key) : this.#stop(key)));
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
    const { agreements, turns, verifier } = this.deps;
    const refuse = (text: string): Answer => {
      turns.refuse(key, 'finish_task');
      return block(text);
    };
    if ('unclear' in finish) return refuse(`finish-task was not run. ${finish.unclear}`);

    const handoff = turns.handoff(key, { ...finish, source: 'finish_task' });
    if (handoff.status === 'success') {
      const { verdict, entry } = await verifier.verify(key, { trigger: 'finish_task', handoff });
      if (verdict === 'blocked' && entry) return refuse(refusal(entry, true));
    } else if (agreements.get(key).contract.require_handoff) {
      const [fault] = summaryFaults(handoff, { child: false, documents: [] });
      if (fault) return refuse(`finish-task was not run. ${fault}`);
    }
    agreements.update(key, { proposed: handoff });
    return ALLOW;
  }

  #afterShell(key: number, { command, succeeded, output }: HookEvent & { is: 'after_shell' }): void {
    const { agreements, turns } = this.deps;
    const { proposed } = agreements.get(key).progress;
    if (!proposed || !findFinishTask(command)) return;
    if (succeeded === false) agreements.update(key, { proposed: undefined });
    else if (succeeded ?? FINISHED.test(output)) turns.handOver(key, proposed);
  }

  /** Asks Warp whether a finish-task that showed no result got through. */
  async confirm(key: number): Promise<void> {
    const { agreements, runtime, turns } = this.deps;
    const { proposed } = agreements.get(key).progress;
    const shown = proposed && (await runtime.warpWatch.ask(runtime.executions.get(key), 10_000));
    if (shown?.state !== (proposed?.status === 'success' ? 'SUCCEEDED' : 'BLOCKED') || !proposed) return;
    // The state alone proves nothing, since the CLI pushes a success whenever the agent tries to stop.
    const { summary } = turns.handoff(key, { ...proposed, summary: shown.message });
    if (summary.trim() === proposed.summary.trim()) turns.handOver(key, proposed);
  }

  async #stop(key: number): Promise<Answer> {
    const { agreements, turns, verifier } = this.deps;
    await this.confirm(key);
    const { verdict, entry } = await verifier.verify(key, { trigger: 'stop' });
    const { handoff, refusals } = agreements.get(key).progress;
    if (verdict === 'blocked' && entry && handoff?.status !== 'failure') {
      if (refusals < MOST_REFUSALS) {
        turns.refuse(key, 'stop');
        return block(refusal(entry, true));
      }
      await turns.giveUp(key, entry, `after ${MOST_REFUSALS} refusals`);
    }
    agreements.update(key, { turnEnded: true });
    return ALLOW;
  }

  /** The built-in harness hands over out of sight, so only the work is judged here, and the turn ends at Warp. */
  async #stopAtWarp(key: number): Promise<Answer> {
    const { agreements, turns, verifier } = this.deps;
    const { verdict, entry } = await verifier.verify(key, { trigger: 'stop', handoffDue: false });
    if (verdict !== 'blocked' || !entry || agreements.get(key).progress.refusals >= MOST_REFUSALS) return ALLOW;
    turns.refuse(key, 'stop');
    return block(refusal(entry, false));
  }

  async #saveDocument(key: number, { argument, body }: HookRequest): Promise<Answer> {
    const { documents, runtime } = this.deps;
    const execution = runtime.executions.get(key);
    try {
      const content =
        runtime.vault.masker(execution)?.mask(new TextDecoder('utf-8', { fatal: true }).decode(body)) ?? '';
      const { key: saved, revision, url, digest } = await documents.save(execution, argument, content);
      runtime.executions.note(key, { type: 'document_saved', document: saved, revision });
      return { status: 0, text: `${JSON.stringify({ key: saved, revision, url, digest })}\n` };
    } catch (error) {
      if (error instanceof TypeError) return { status: 1, text: 'The document must be UTF-8 text.\n' };
      if (error instanceof DocumentRefused) return { status: 1, text: `${error.message}\n` };
      throw error;
    }
  }
}
