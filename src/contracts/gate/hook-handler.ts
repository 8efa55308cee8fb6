import { isUtf8 } from 'node:buffer';
import { hash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { Execution } from '../../runs/store/execution.js';
import { DocumentRefused } from '../documents.js';
import type { Enforcer } from '../enforcer.js';
import type { ContractStores } from '../stores.js';
import type { AgentEnvironments } from '../workspace/agent-environments.js';
import { findFinishTask } from './finish-task.js';
import type { Gate } from './gate.js';
import { type HookEvent, readHookEvent } from './hook-events.js';
import type { Hook } from './machine/events.js';
import { ALLOW, block } from './machine/in-turn.js';
import { type Answer, type HookRequest, LARGEST_REQUEST } from './relay.js';
import type { Summaries } from './summaries.js';
import { inWarpFormat } from './warp-answers.js';
const UNREADABLE = block('oz-runtime cannot read this step. One over 8 MiB must be made smaller.');
const HOOK_KINDS = new Set(['claude', 'codex', 'warp']);
/** What Warp's CLI prints when finish-task has succeeded, as text and as JSON. */
const FINISHED = /^(Task finished\.|\{\})\r?$/m;

interface Dependencies extends Pick<ContractStores, 'runs' | 'executionContracts' | 'documents'> {
  gate: Gate;
  summaries: Summaries;
  agentEnvironments: AgentEnvironments;
  enforcers: Enforcer[];
}

function parseHookEvent({ kind, body }: HookRequest): HookEvent | undefined {
  if (!HOOK_KINDS.has(kind) || body.length > LARGEST_REQUEST) return undefined;
  try {
    return readHookEvent(body.toString());
  } catch {
    return undefined;
  }
}

/** Answers the requests that come from inside a sandbox. It saves what they bring, and turns hooks into events for the gate. */
export class HookHandler {
  /** The built-in agent can announce one tool call in two hooks. Both get the same answer, so it is counted once. */
  readonly #recentAnswers = new LRUCache<string, Promise<Answer>>({ max: 1000, ttl: 10_000 });

  constructor(private readonly deps: Dependencies) {}

  async answer(key: number, request: HookRequest): Promise<Answer> {
    if (request.kind === 'document') return this.#saveDocument(key, request);
    if (request.kind === 'environment') return this.#noteEnvironment(key, request);
    const event = parseHookEvent(request);
    const ifUnreadable = request.argument === 'inform' ? ALLOW : UNREADABLE;
    const answer = event ? await this.#askGateOnce(key, event, request) : ifUnreadable;
    if (request.kind === 'warp') return inWarpFormat(answer, event);
    await this.deps.gate.handle(key, { type: 'harness_hook_answered' });
    return answer;
  }

  #askGateOnce(key: number, event: HookEvent, request: HookRequest): Promise<Answer> {
    if (request.kind !== 'warp' || event.is !== 'before_tool' || !event.id) return this.#askGate(key, event, request);

    const callId = hash('sha256', JSON.stringify([key, event.id, event.call]));
    const answer =
      this.#recentAnswers.get(callId) ??
      this.#askGate(key, event, request).catch((error: unknown) => {
        this.#recentAnswers.delete(callId);
        throw error;
      });
    this.#recentAnswers.set(callId, answer);
    return answer;
  }

  async #askGate(key: number, event: HookEvent, { kind, name, parentRunId }: HookRequest): Promise<Answer> {
    const { enforcers, executionContracts, gate } = this.deps;
    const subject = executionContracts.get(key);
    // A request's name ends in its hook's process id.
    const processId = name.slice(name.lastIndexOf('.') + 1);
    if (subject.gate.hooks.length === 0)
      for (const enforcer of enforcers) await enforcer.onFirstHook?.(subject, { event, processId });
    const hook = this.#toHook(subject.execution, event);
    const answer = await gate.handle(key, { type: 'hook', hook, kind, requestId: name, parentRunId });
    if (!answer) throw new Error(`The gate gave no answer to a ${hook.is} hook.`);
    return answer;
  }

  #toHook(execution: Execution, event: HookEvent): Hook {
    if (event.is === 'after_shell') {
      const succeeded = event.succeeded ?? (FINISHED.test(event.output) || undefined);
      return { is: 'after_command', finishTaskSucceeded: findFinishTask(event.command) && succeeded };
    }
    const call = event.is === 'before_tool' && event.call.kind === 'shell' && findFinishTask(event.call.command);
    if (!call) return event;
    if ('unclear' in call) return { is: 'finish_task', call };
    const summary = this.deps.summaries.mask(execution, call.summary);
    return { is: 'finish_task', call: { status: call.status, source: 'finish_task', summary } };
  }

  #noteEnvironment(key: number, { body }: HookRequest): Answer {
    const { agentEnvironments, runs } = this.deps;
    agentEnvironments.noteEntrypoint(runs.executions.get(key), Buffer.from(body.toString(), 'base64').toString());
    return ALLOW;
  }

  async #saveDocument(key: number, { argument, body }: HookRequest): Promise<Answer> {
    const { documents, runs } = this.deps;
    const execution = runs.executions.get(key);
    if (!isUtf8(body)) return { status: 1, text: 'The document must be UTF-8 text.\n' };
    try {
      const content = runs.secretStore.masker(execution)?.mask(new TextDecoder().decode(body)) ?? '';
      const { key: name, revision, url, digest } = await documents.save(execution, argument, content);
      runs.executions.addEvent(key, { type: 'document_saved', document: name, revision });
      return { status: 0, text: `${JSON.stringify({ key: name, revision, url, digest })}\n` };
    } catch (error) {
      if (error instanceof DocumentRefused) return { status: 1, text: `${error.message}\n` };
      throw error;
    }
  }
}
