import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { Settings } from '../../config/settings.js';
import type { Engine } from '../../engine/engine.js';
import { EngineUnavailable } from '../../engine/errors.js';
import type { Runtime } from '../../runs/runtime.js';
import { SandboxInterrupted } from '../../runs/sandboxes/command.js';
import { idsOf } from '../../runs/store/execution.js';
import { isFinishedAtWarp, type WarpRun } from '../../warp/api.js';
import { type ExecutionContracts, isHooked } from '../execution-contracts.js';
import type { Verified, Verifier } from '../verification/verifier.js';
import type { InTurnGate } from './in-turn.js';
import { serveRelay } from './relay.js';
import type { TurnEndGate } from './turn-end.js';
import type { Turns } from './turns.js';

const WARP_TRIES = 3;
const EXIT_TRIES = 3;

interface Dependencies {
  runtime: Runtime;
  engine: Engine;
  executionContracts: ExecutionContracts;
  verifier: Verifier;
  inTurn: InTurnGate;
  turnEnd: TurnEndGate;
  turns: Turns;
  settings: Pick<Settings, 'hook_deadline'>;
  log: Logger;
}

/** Keeps the gate going for each execution under a contract: the relay while it runs, and the last verification after. */
export class GateKeeper {
  readonly #tasks = new Map<number, AbortController>();
  readonly #considering = new Set<number>();
  #stopped = false;

  constructor(private readonly deps: Dependencies) {}

  launched(key: number): void {
    const { engine, inTurn, runtime, settings } = this.deps;
    const heartbeat = settings.hook_deadline / 3;
    this.#keep(key, async (signal) => {
      const { sandbox } = runtime.executions.get(key);
      if (sandbox)
        await serveRelay(engine, sandbox, { answer: (request) => inTurn.answer(key, request), heartbeat, signal });
      return false;
    });
  }

  /** The gate's third point. It is a task of its own, so the report never waits for it. */
  ended(key: number): void {
    const { runtime, verifier } = this.deps;
    let tries = 0;
    this.#keep(key, async () => {
      await this.#lastHandoff(key);
      await verifier.verify(key, { trigger: 'exit', lastTry: ++tries >= EXIT_TRIES }).catch((error: unknown) => {
        // An outage uses up no try, but checks that stop their own sandbox do.
        if (error instanceof EngineUnavailable && !(error instanceof SandboxInterrupted)) tries--;
        throw error;
      });
      await runtime.workspaces.expire().catch(() => undefined);
      return true;
    });
  }

  /** A verification that someone has asked for. If Warp was away at the exit, it may have the handoff by now. */
  async recheck(key: number, by: string): Promise<Verified> {
    const { executionContracts, verifier } = this.deps;
    const { settled, progress } = executionContracts.get(key);
    if (settled && !progress.handoff) await this.#lastHandoff(key);
    return verifier.verify(key, { trigger: 'request', by });
  }

  warpAnswered(key: number, shown: WarpRun): void {
    const { executionContracts, runtime, turnEnd } = this.deps;
    const { contract, progress, settled } = executionContracts.get(key);
    if (settled) return;
    if (shown.cost !== null && shown.cost !== progress.costUsd) executionContracts.update(key, { costUsd: shown.cost });
    if ((shown.cost ?? 0) > (contract.budget_usd ?? Infinity)) runtime.executions.requestStop(key, 'budget');

    if (runtime.executions.get(key).state !== 'running' || this.#considering.has(key)) return;
    this.#considering.add(key);
    turnEnd
      .consider(key, shown)
      .catch((error: unknown) => this.#failed(key, error))
      .finally(() => this.#considering.delete(key));
  }

  stop(): void {
    this.#stopped = true;
    for (const task of this.#tasks.values()) task.abort();
  }

  /** An agent can end its turn and exit before Warp is next asked. */
  async #lastHandoff(key: number): Promise<void> {
    const { executionContracts, inTurn, runtime, turnEnd, turns } = this.deps;
    const execution = runtime.executions.get(key);
    const agreement = executionContracts.get(key);
    if (execution.running_at === null || execution.latest === 0 || !runtime.secretStore.has(key)) return;
    if (isHooked(agreement)) return inTurn.confirm(key);

    let shown: WarpRun | undefined;
    for (let tries = 0; !shown && tries < WARP_TRIES; tries++)
      shown = await sleep(tries * 1000).then(() =>
        runtime.warpPoller.ask(execution, runtime.warpPoller.patientTimeout),
      );
    // The agent had begun another turn, for which the handoff of the one before does not speak.
    if (shown?.state === 'INPROGRESS' && agreement.progress.turnEnded) turns.begin(key);
    // After any other ending, a failure at Warp may be the runtime's own report of that ending.
    const agentsOwn =
      shown?.state === 'SUCCEEDED' ||
      (execution.outcome === 'completed' && agreement.progress.handoff?.source !== 'runtime');
    if (shown && isFinishedAtWarp(shown.state) && agentsOwn) turnEnd.takeHandoff(key, shown);
  }

  /** Runs `attempt` until it says that it is done, in place of the execution's earlier task. */
  #keep(key: number, attempt: (signal: AbortSignal) => Promise<boolean>): void {
    if (this.#stopped) return;
    const task = new AbortController();
    const { signal } = task;
    this.#tasks.get(key)?.abort();
    this.#tasks.set(key, task);

    const loop = async (): Promise<void> => {
      for (let failures = 0; ; failures++) {
        await this.deps.runtime.engineHealth.whenUp();
        signal.throwIfAborted();
        const began = Date.now();
        if (await attempt(signal).catch((error: unknown) => signal.aborted || this.#failed(key, error))) return;
        if (Date.now() - began > 10_000) failures = 0;
        await sleep(Math.min(100 * 2 ** failures, 10_000), undefined, { signal });
      }
    };
    // It rejects only by being aborted.
    loop()
      .catch(() => undefined)
      .finally(() => this.#tasks.get(key) === task && this.#tasks.delete(key));
  }

  #failed(key: number, err: unknown): void {
    const { log, runtime } = this.deps;
    if (this.#stopped) return;
    const level = err instanceof EngineUnavailable ? 'debug' : 'warn';
    log[level]({ ...idsOf(runtime.executions.get(key)), err }, 'a step of the gate failed and will be retried');
  }
}
