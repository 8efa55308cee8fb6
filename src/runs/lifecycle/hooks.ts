import type { Shape } from '../../engine/sandboxes.js';
import type { WarpRun } from '../../warp/api.js';
import type { Dispatch } from '../../warp/dispatch.js';
import type { Execution } from '../store/execution.js';

export type AddedFile = NonNullable<Shape['files']>[number] & {
  /** Gives the content for an image that may have a file of its own there, or undefined to leave that as it is. */
  merge?: (own: string) => string | undefined;
};

/** What may be added to a shape. Like the rest of a shape, it holds nothing of any one run. */
export type ShapeAdditions = Pick<Shape, 'keepsWorkspace' | 'offline'> & { files?: AddedFile[] };

/** What an agent is about to be started with. */
export interface Launch {
  env: Map<string, string>;
  /** The CLI's arguments. */
  args: string[];
}

/**
 * All the places at which a layer above can take part in an execution's life, in the order that they come.
 * Besides these it can listen to events, and place a hold (see workspaces.ts).
 */
export interface LifecycleHooks {
  /** May refuse a dispatch by throwing. What it returns is called in the transaction that accepts it. */
  accepting(dispatch: Dispatch): ((key: number, previous: Execution | undefined) => void) | undefined;
  /** For an execution, or with none for the shapes that the settings keep warm. */
  shaping(execution?: Execution): ShapeAdditions | undefined;
  sandboxCreated(shape: Shape): Promise<void>;
  /** The sandbox is still empty, and may yet be discarded. This may exec in it, and change `launch`. */
  launching(execution: Execution, sandbox: string, launch: Launch): Promise<void> | undefined;
  /** Whether Warp is asked about the execution more often than usual. */
  watchesClosely(key: number): boolean;
  warpAnswered(execution: Execution, run: WarpRun): void;
  /** Whether an agent that Warp shows as finished is still at work, and so must keep its slot. */
  keepsBusy(execution: Execution): boolean;
  /** Called in the transaction that ends the execution. */
  ending(key: number): void;
}

/** Holds the hooks, which are made after the runtime that they take part in. */
export interface HookSlot {
  current?: LifecycleHooks;
}
