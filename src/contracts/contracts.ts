import type { Logger } from 'pino';
import type { Settings } from '../config/settings.js';
import type { Engine } from '../engine/engine.js';
import type { Shape } from '../engine/sandboxes.js';
import type { Launch, LifecycleHooks, ShapeAdditions } from '../runs/lifecycle/hooks.js';
import type { Runtime } from '../runs/runtime.js';
import type { Execution } from '../runs/store/execution.js';
import type { WarpApi, WarpRun } from '../warp/api.js';
import { flagValues } from '../warp/cli.js';
import type { Dispatch } from '../warp/dispatch.js';
import { Checkpoints } from './checkpoints.js';
import { Documents } from './documents.js';
import type { Enforcer } from './enforcer.js';
import { ExecutionContracts } from './execution-contracts.js';
import { gateFiles, WARP_HOOK_FOLDER } from './gate/files.js';
import { IdleWindows, isBusy } from './gate/idle-windows.js';
import { InTurnGate } from './gate/in-turn.js';
import { GateKeeper } from './gate/keeper.js';
import { TurnEndGate } from './gate/turn-end.js';
import { Turns } from './gate/turns.js';
import { Presets } from './library/presets.js';
import { NetworkRule } from './network/network-rule.js';
import { Rules } from './rules/rules.js';
import { Selection } from './selection.js';
import { Telemetry } from './telemetry.js';
import { Verdicts } from './verification/verdicts.js';
import { Verifications } from './verification/verifications.js';
import { type Verified, Verifier } from './verification/verifier.js';

export interface ContractsDependencies {
  runtime: Runtime;
  engine: Engine;
  warp: WarpApi;
  settings: Settings;
  /** The origin at which people reach the server. Not asked for until it listens. */
  publicUrl: () => string;
  log: Logger;
}

export type EnforcerDependencies = ContractsDependencies & {
  executionContracts: ExecutionContracts;
  telemetry: Telemetry;
  verdicts: Verdicts;
};

/** The parts of `contracts`, put together and hooked into the life of executions. A run with none passes untouched. */
export class Contracts implements LifecycleHooks {
  readonly presets: Presets;
  readonly executionContracts: ExecutionContracts;
  readonly documents: Documents;
  readonly verifications: Verifications;
  readonly telemetry: Telemetry;
  readonly verdicts: Verdicts;
  readonly verifier: Verifier;
  readonly publicUrl: () => string;
  readonly checkpoints: Checkpoints;
  readonly #enforcers: Enforcer[] = [];
  readonly #selection: Selection;
  readonly #keeper: GateKeeper;
  readonly #idleWindows: IdleWindows;
  readonly #files: ShapeAdditions['files'];

  constructor(private readonly deps: ContractsDependencies) {
    const { runtime, settings, publicUrl, log } = deps;
    const { db } = runtime;
    const stores = {
      ...deps,
      enforcers: this.#enforcers,
      executionContracts: (this.executionContracts = new ExecutionContracts(db)),
      documents: (this.documents = new Documents(db, publicUrl)),
      verifications: (this.verifications = new Verifications(db)),
      telemetry: (this.telemetry = new Telemetry(db)),
    };
    const judging = { ...stores, verdicts: (this.verdicts = new Verdicts(stores)) };
    this.checkpoints = new Checkpoints(judging);
    this.#enforcers.push(new Rules(judging), new NetworkRule(judging), this.checkpoints);
    const turns = new Turns(judging);
    const gate = { ...judging, verifier: (this.verifier = new Verifier(judging)), turns };
    this.#keeper = new GateKeeper({ ...gate, inTurn: new InTurnGate(gate), turnEnd: new TurnEndGate(gate) });
    this.#idleWindows = new IdleWindows(stores);
    this.#files = gateFiles(settings.hook_deadline);
    this.publicUrl = publicUrl;
    this.presets = new Presets(db);
    this.#selection = new Selection(this.presets, settings);

    for (const { message, fatal } of this.#selection.faults()) {
      if (fatal) throw new Error(message);
      log.warn(`${message} Runs that it applies to are refused until it is saved.`);
    }
    runtime.hooks.current = this;
  }

  /** Takes up where the last process left off. */
  start(): void {
    this.checkpoints.start();
    const follow = (key: number, state: string): void =>
      state === 'running' ? this.#keeper.launched(key) : this.#keeper.ended(key);
    for (const { key, state } of this.executionContracts.open()) follow(key, state);
    this.deps.runtime.executions.on('event', ({ key, type, state }) => {
      if ((type === 'launched' || type === 'ended') && this.executionContracts.has(key)) follow(key, state);
    });
  }

  stop(): void {
    this.#keeper.stop();
    this.checkpoints.stop();
  }

  recheck(key: number, by: string): Promise<Verified> {
    return this.#keeper.recheck(key, by);
  }

  accepting(dispatch: Dispatch): (key: number, previous: Execution | undefined) => void {
    const { executions, workspaces } = this.deps.runtime;
    const chosen = this.#selection.select(dispatch);
    return (key, previous) => {
      // A follow-up must not slip out from under its run's contract, nor start its refusals afresh.
      const earlier = previous?.verdict ? this.executionContracts.find(previous.key) : undefined;
      const selected = chosen?.source.startsWith('default_contract') ? (earlier ?? chosen) : (chosen ?? earlier);
      if (!selected) return;
      const harness = flagValues(dispatch.args, '--harness').at(-1)?.slice(0, 64) || 'oz';
      this.executionContracts.add(key, selected, harness, earlier?.progress.followUpAt ? earlier.progress.refusals : 0);
      executions.update(executions.get(key), { verdict: 'pending' });
      workspaces.hold(key);
    };
  }

  shaping(execution?: Execution): ShapeAdditions | undefined {
    const selected = execution
      ? execution.verdict && this.executionContracts.get(execution.key)
      : this.#selection.byDefault();
    if (!selected) return undefined;
    const offline = this.#enforcers.some((enforcer) => enforcer.shaping?.(selected.contract)?.offline);
    return { keepsWorkspace: true, files: this.#files, ...(offline && { offline }) };
  }

  launching(execution: Execution, sandbox: string, launch: Launch): Promise<void> | undefined {
    return execution.verdict ? this.#launching(execution.key, sandbox, launch) : undefined;
  }

  async sandboxCreated(shape: Shape): Promise<void> {
    for (const enforcer of this.#enforcers) await enforcer.sandboxCreated?.(shape);
  }

  watchesClosely(key: number): boolean {
    return this.executionContracts.has(key);
  }

  warpAnswered({ key, verdict }: Execution, shown: WarpRun): void {
    if (!verdict) return;
    this.#keeper.warpAnswered(key, shown);
    this.#idleWindows.stopIfOver(key);
  }

  keepsBusy(execution: Execution): boolean {
    const agreement = this.executionContracts.find(execution.key);
    return agreement !== undefined && isBusy({ execution, agreement });
  }

  ending(key: number): void {
    if (this.executionContracts.has(key)) this.verdicts.unsettle(key, true);
  }

  async #launching(key: number, sandbox: string, launch: Launch): Promise<void> {
    const { env } = launch;
    launch.args = this.#idleWindows.takeOver(key, launch.args);
    env.set('WARP_HOOK_DIRS', [env.get('WARP_HOOK_DIRS'), WARP_HOOK_FOLDER].filter(Boolean).join(','));
    const subject = this.verifier.subject(key);
    for (const enforcer of this.#enforcers) await enforcer.launching?.(subject, sandbox, launch);
  }
}
