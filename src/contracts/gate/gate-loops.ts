import { setTimeout as sleep } from 'node:timers/promises';
import { backOff, steadyNow } from '../../async/timers.js';
import type { Settings } from '../../config/settings.js';
import { EngineUnavailable } from '../../engine/errors.js';
import { SandboxInterrupted } from '../../runs/sandboxes/command.js';
import { type Execution, idsOf } from '../../runs/store/execution.js';
import type { WarpRun } from '../../warp/api.js';
import type { ContractStores } from '../stores.js';
import type { Verified, Verifier } from '../verification/verifier.js';
import type { WorkspaceTracker } from '../workspace/tracker.js';
import type { Gate } from './gate.js';
import type { HookHandler } from './hook-handler.js';
import { serveRelay } from './relay.js';

const EXIT_TRIES = 3;
const LONGEST_BACK_OFF_MS = 10_000;

interface Dependencies extends Pick<ContractStores, 'runs' | 'engine' | 'executionContracts' | 'log'> {
  verifier: Verifier;
  gate: Gate;
  tracker: WorkspaceTracker;
  hookHandler: HookHandler;
  settings: Pick<Settings, 'hook_deadline'>;
}

/** Runs the gate's background work, with retries: the relay while an agent runs, and the verification after its exit. */
export class GateLoops {
  readonly #loops = new Map<number, AbortController>();
  #stopped = false;

  constructor(private readonly deps: Dependencies) {}

  serveHooks(key: number): void {
    const { engine, hookHandler, runs, settings } = this.deps;
    const heartbeat = settings.hook_deadline / 3;
    this.#replaceLoop(key, async (signal) => {
      const { sandbox } = runs.executions.get(key);
      if (sandbox)
        await serveRelay(engine, sandbox, { answer: (request) => hookHandler.answer(key, request), heartbeat, signal });
      return 'again';
    });
  }

  /** The report to Warp does not wait for this. */
  verifyAfterExit(key: number): void {
    const { gate, runs, verifier } = this.deps;
    let tries = 0;
    this.#replaceLoop(key, async () => {
      await gate.handle(key, { type: 'last_handoff_wanted' });
      await verifier.verify(key, { trigger: 'exit', lastTry: ++tries >= EXIT_TRIES }).catch((error: unknown) => {
        // An outage uses up no try, but checks that stop their own sandbox do.
        if (error instanceof EngineUnavailable && !(error instanceof SandboxInterrupted)) tries--;
        throw error;
      });
      await runs.workspaces.expire().catch(() => undefined);
      return 'done';
    });
  }

  /** If Warp was down at the exit, it may have the handoff by now, so it is asked again. */
  async verifyOnRequest(key: number, by: string): Promise<Verified> {
    const { executionContracts, gate, runs, verifier } = this.deps;
    const subject = executionContracts.get(key);
    if (subject.settled && !subject.gate.handoff) await gate.handle(key, { type: 'last_handoff_wanted' });
    const verified = await verifier.verify(key, { trigger: 'request', by });
    await runs.workspaces.expire().catch(() => undefined);
    return verified;
  }

  /** If this fails, the next poll tries again. */
  actOnPoll(execution: Execution, run: WarpRun): void {
    const { gate, tracker } = this.deps;
    for (const work of [gate.handlePoll(execution, run), tracker.lookForRepositories(execution)])
      work.catch((error: unknown) => this.#logFailure(execution.key, error));
  }

  stop(): void {
    this.#stopped = true;
    for (const controller of this.#loops.values()) controller.abort();
  }

  /** Aborts the execution's earlier loop, and repeats `attempt` until it is done. */
  #replaceLoop(key: number, attempt: (signal: AbortSignal) => Promise<'done' | 'again'>): void {
    if (this.#stopped) return;
    const controller = new AbortController();
    const { signal } = controller;
    this.#loops.get(key)?.abort();
    this.#loops.set(key, controller);

    const loop = async (): Promise<void> => {
      for (let failures = 0; ; failures++) {
        await this.deps.runs.engineHealth.whenUp();
        signal.throwIfAborted();
        const began = steadyNow();
        try {
          if ((await attempt(signal)) === 'done') return;
        } catch (error) {
          signal.throwIfAborted();
          this.#logFailure(key, error);
        }
        if (steadyNow() - began > LONGEST_BACK_OFF_MS) failures = 0;
        await sleep(backOff(failures, 100, LONGEST_BACK_OFF_MS), undefined, { signal });
      }
    };
    // The loop rejects only when it is aborted.
    loop()
      .catch(() => undefined)
      .finally(() => this.#loops.get(key) === controller && this.#loops.delete(key));
  }

  #logFailure(key: number, err: unknown): void {
    const { log, runs } = this.deps;
    if (this.#stopped) return;
    const level = err instanceof EngineUnavailable ? 'debug' : 'warn';
    log[level]({ ...idsOf(runs.executions.get(key)), err }, 'the gate failed, and will try again');
  }
}
