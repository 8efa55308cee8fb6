import { parseDuration } from '../config/quantities.js';
import type { Settings } from '../config/settings.js';
import type { Feature } from '../runs/feature.js';
import type { Launch, OnAccept } from '../runs/lifecycle/hooks.js';
import type { AddedFile, ShapeAdditions } from '../runs/sandboxes/shape-request.js';
import type { Execution } from '../runs/store/execution.js';
import type { WarpRun } from '../warp/api.js';
import { flagValues, idleWindowOf, skipsInitialTurn, withIdleWindow } from '../warp/cli.js';
import type { Dispatch } from '../warp/dispatch.js';
import type { Contract } from './contract.js';
import type { Enforcer } from './enforcer.js';
import { gateFiles, NOTE_ENVIRONMENT, WARP_HOOK_FOLDER } from './gate/files.js';
import type { GateLoops } from './gate/gate-loops.js';
import type { GateStore } from './gate/gate-store.js';
import { idleSince } from './gate/machine/idle.js';
import { initialState } from './gate/machine/state.js';
import { networkRules } from './network/allow-list.js';
import { type ContractSelector, withRequired } from './selector.js';
import type { ContractStores } from './stores.js';

interface Dependencies extends Pick<ContractStores, 'runs' | 'executionContracts' | 'telemetry'> {
  selector: ContractSelector;
  gateStore: GateStore;
  gateLoops: GateLoops;
  enforcers: Enforcer[];
  settings: Pick<Settings, 'hook_deadline' | 'run_timeout' | 'warp_poll_interval'>;
}

/** Joins contracts to the life of executions. An execution with no contract has a null verdict, and is left alone. */
export class ContractsFeature implements Feature {
  readonly #files: AddedFile[];

  constructor(private readonly deps: Dependencies) {
    this.#files = gateFiles(deps.settings.hook_deadline);
  }

  start(): void {
    const { executionContracts, gateLoops, runs } = this.deps;
    const startLoop = ({ key, state }: Pick<Execution, 'key' | 'state'>): void =>
      state === 'running' ? gateLoops.serveHooks(key) : gateLoops.verifyAfterExit(key);
    executionContracts.unsettled().forEach(startLoop);
    runs.events.subscribe((event) => {
      if ((event.type === 'launched' || event.type === 'ended') && executionContracts.has(event.key)) startLoop(event);
    });
  }

  stop(): void {
    this.deps.gateLoops.stop();
  }

  beforeAccept(dispatch: Dispatch): OnAccept {
    const { executionContracts, runs, selector, telemetry } = this.deps;
    const chosen = selector.select(dispatch);
    const byDefault = chosen ? undefined : selector.byDefault();
    const required = selector.required();
    return (key, previous) => {
      // A follow-up keeps its run's own contract, unless something more specific than the default selects another.
      const earlier = previous?.verdict ? executionContracts.get(previous.key) : undefined;
      const own = chosen ?? (earlier && executionContracts.own(earlier.execution.key)) ?? byDefault;
      const selected = withRequired(own, required);
      if (!selected) return;
      const harness = flagValues(dispatch.args, '--harness').at(-1)?.slice(0, 64) || 'oz';
      executionContracts.add(key, selected, harness, initialState(earlier?.gate));
      if (required) {
        executionContracts.keepOwn(key, own);
        telemetry.count('required_contracts', key);
      }
      runs.executions.update(runs.executions.get(key), { verdict: 'pending' });
      runs.workspaces.hold(key);
    };
  }

  addToShape(execution?: Execution): ShapeAdditions {
    const { executionContracts, selector } = this.deps;
    const selected = execution
      ? execution.verdict && executionContracts.get(execution.key)
      : withRequired(selector.byDefault(), selector.required());
    if (!selected) return {};
    return { keepsWorkspace: true, files: this.#files, offline: networkRules(selected.contract).length > 0 };
  }

  async beforeLaunch({ key, verdict }: Execution, sandbox: string, launch: Launch): Promise<void> {
    if (!verdict) return;
    const { enforcers, executionContracts, gateStore } = this.deps;
    const { args, env } = launch;
    gateStore.apply(key, { type: 'launching', idleWindow: idleWindowOf(args) });
    const subject = executionContracts.get(key);
    launch.args = withIdleWindow(args, idleWindowOf(args) + this.#extraIdleTime(subject.contract, args));
    launch.afterEntrypoint = NOTE_ENVIRONMENT;
    env.set('WARP_HOOK_DIRS', [env.get('WARP_HOOK_DIRS'), WARP_HOOK_FOLDER].filter(Boolean).join(','));
    for (const enforcer of enforcers) await enforcer.beforeLaunch?.(subject, sandbox, launch);
  }

  pollsOften(key: number): boolean {
    return this.deps.executionContracts.has(key);
  }

  afterPoll(execution: Execution, run: WarpRun): void {
    if (execution.verdict) this.deps.gateLoops.actOnPoll(execution, run);
  }

  isBusy(execution: Execution): boolean {
    if (!execution.verdict) return false;
    return idleSince(this.deps.executionContracts.get(execution.key).gate, execution) === undefined;
  }

  afterClockStep({ key, verdict }: Execution, step: number): void {
    if (verdict) this.deps.gateStore.apply(key, { type: 'clock_set', step });
  }

  onEnd(key: number): void {
    if (this.deps.executionContracts.has(key)) this.deps.gateStore.apply(key, { type: 'exited' });
  }

  /**
   * The CLI starts its idle timer at the agent's first attempt to stop, and quits when it fires, even if the gate has
   * sent the agent back to work. So the CLI gets a longer window, and the gate enforces the real one.
   */
  #extraIdleTime({ verifier }: Contract, args: string[]): number {
    const { run_timeout, warp_poll_interval } = this.deps.settings;
    if (!skipsInitialTurn(args)) return run_timeout;
    // Only the CLI knows whether such a run's first prompt ever came, so its timer must still end the wait. A follow-up
    // resets that timer, so only the checks need extra time.
    return verifier.checks.reduce((sum, { timeout }) => sum + (parseDuration(timeout) ?? 0), warp_poll_interval);
  }
}
