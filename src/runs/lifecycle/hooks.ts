import type { Shape } from '../../engine/sandboxes.js';
import type { WarpRun } from '../../warp/api.js';
import type { Dispatch } from '../../warp/dispatch.js';
import type { NamedShape, ShapeAdditions, ShapeRequest } from '../sandboxes/shape-request.js';
import type { Standby } from '../sandboxes/standby.js';
import type { Execution } from '../store/execution.js';

/** The plain sandbox that an execution would get, and what that shape was resolved from. */
export interface WantedSandbox {
  request: ShapeRequest;
  named: NamedShape;
}

/** A sandbox that has not been launched, and the shape of which standbys are to be kept once it has. */
export interface SuppliedSandbox extends NamedShape {
  standby: Standby;
  /** It was made ahead of need. */
  warm: boolean;
}

/** The variables and the CLI arguments that an agent is about to be started with. */
export interface Launch {
  env: Map<string, string>;
  args: string[];
  /** A shell script that runs after the image's ENTRYPOINT, if that is used, and must exec its arguments. */
  afterEntrypoint?: string;
}

/**
 * Runs in the transaction that accepts a dispatch, so it must change only the database, as `Database.commit` says.
 * `previous` is the run's execution before this one.
 */
export type OnAccept = (key: number, previous: Execution | undefined) => void;

/** Every point at which a feature can change what happens to an execution, in the order in which they come. */
export interface LifecycleHooks {
  /** May refuse the dispatch by throwing. */
  beforeAccept(dispatch: Dispatch): OnAccept;
  /** It is called without an execution for the shapes in the `warm_shapes` setting. */
  addToShape(execution?: Execution): ShapeAdditions;
  /** May give the execution a sandbox in place of a plain one. The first feature that does so wins. */
  supplySandbox(execution: Execution, wanted: WantedSandbox): Promise<SuppliedSandbox | undefined>;
  /** Launches are waiting for memory, CPUs or disk space, so sandboxes that were made ahead of need must go. */
  releaseCapacity(): void;
  /** Any sandbox has been created or started again, including a standby or a reporter. */
  afterCreate(shape: Pick<Shape, 'offline'>): Promise<void>;
  /** May exec in the sandbox and change `launch`. The sandbox is still empty, and may yet be discarded. */
  beforeLaunch(execution: Execution, sandbox: string, launch: Launch): Promise<void>;
  /** True if Warp should be asked about the execution more often than usual. */
  pollsOften(key: number): boolean;
  afterPoll(execution: Execution, run: WarpRun): void;
  /** True if an agent that Warp shows as finished is still at work, and so must keep its slot. */
  isBusy(execution: Execution): boolean;
  /** The system's clock has been set by `step` milliseconds while the execution was starting or running. */
  afterClockStep(execution: Execution, step: number): void;
  /** Runs in the transaction that ends the execution. */
  onEnd(key: number): void;
}

/** Calls each hook of every feature, in the order in which the features were added. */
export class HookList implements LifecycleHooks {
  readonly #features: Partial<LifecycleHooks>[] = [];

  add(...features: Partial<LifecycleHooks>[]): void {
    this.#features.push(...features);
  }

  beforeAccept(dispatch: Dispatch): OnAccept {
    const callbacks = this.#features.map((feature) => feature.beforeAccept?.(dispatch));
    return (key, previous) => callbacks.forEach((callback) => callback?.(key, previous));
  }

  addToShape(execution?: Execution): ShapeAdditions {
    const all: ShapeAdditions = {};
    for (const feature of this.#features) {
      const { keepsWorkspace, offline, files } = feature.addToShape?.(execution) ?? {};
      if (keepsWorkspace) all.keepsWorkspace = true;
      if (offline) all.offline = true;
      if (files) all.files = [...(all.files ?? []), ...files];
    }
    return all;
  }

  async supplySandbox(execution: Execution, wanted: WantedSandbox): Promise<SuppliedSandbox | undefined> {
    for (const feature of this.#features) {
      const supplied = await feature.supplySandbox?.(execution, wanted);
      if (supplied) return supplied;
    }
    return undefined;
  }

  releaseCapacity(): void {
    for (const feature of this.#features) feature.releaseCapacity?.();
  }

  async afterCreate(shape: Pick<Shape, 'offline'>): Promise<void> {
    for (const feature of this.#features) await feature.afterCreate?.(shape);
  }

  async beforeLaunch(execution: Execution, sandbox: string, launch: Launch): Promise<void> {
    for (const feature of this.#features) await feature.beforeLaunch?.(execution, sandbox, launch);
  }

  pollsOften(key: number): boolean {
    return this.#features.some((feature) => feature.pollsOften?.(key));
  }

  afterPoll(execution: Execution, run: WarpRun): void {
    for (const feature of this.#features) feature.afterPoll?.(execution, run);
  }

  isBusy(execution: Execution): boolean {
    return this.#features.some((feature) => feature.isBusy?.(execution));
  }

  afterClockStep(execution: Execution, step: number): void {
    for (const feature of this.#features) feature.afterClockStep?.(execution, step);
  }

  onEnd(key: number): void {
    for (const feature of this.#features) feature.onEnd?.(key);
  }
}
