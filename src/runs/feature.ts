import type { LifecycleHooks } from './lifecycle/hooks.js';
import type { Reports } from './lifecycle/reports.js';
import type { Images } from './sandboxes/images.js';
import type { Shapes } from './sandboxes/shapes.js';
import type { Standbys } from './sandboxes/standbys.js';
import type { Workspaces } from './sandboxes/workspaces.js';
import type { CapacityWaiters } from './scheduling/capacity-waiters.js';
import type { EngineHealth } from './scheduling/engine-health.js';
import type { Queue } from './scheduling/queue.js';
import type { WarpPoller } from './scheduling/warp-poller.js';
import type { SecretStore } from './secrets/secret-store.js';
import type { EventLog } from './store/event-log.js';
import type { NewEvent } from './store/events.js';
import type { Execution, ExecutionRef } from './store/execution.js';
import type { Executions } from './store/executions.js';

/** What a feature gives the core. src/server/services.ts has the list of features. */
export interface Feature extends Partial<LifecycleHooks> {
  /** Subscribes to events, and takes up what the last process left unfinished. No execution has moved yet. */
  start?(): void;
  /** The database stays open until this resolves. */
  stop?(): void | Promise<void>;
}

/** All that a feature may ask of the core. */
export interface RunServices {
  executions: Pick<Executions, 'get' | 'findByKey' | 'inStates' | 'addEvent' | 'requestStop'> & {
    update(
      execution: ExecutionRef,
      changes: Partial<Pick<Execution, 'verdict' | 'parent_run_id' | 'prebuild'>>,
      event?: NewEvent,
    ): boolean;
  };
  events: Pick<EventLog, 'subscribe' | 'after' | 'lastId' | 'detailsOf'>;
  secretStore: Pick<SecretStore, 'has' | 'find' | 'credentials' | 'masker' | 'alsoMask'>;
  workspaces: Pick<Workspaces, 'hold' | 'releaseAt' | 'heldUntil' | 'enter' | 'expire'>;
  images: Pick<Images, 'resolve'>;
  shapes: Pick<Shapes, 'resolve'>;
  standbys: Pick<Standbys, 'take' | 'make' | 'discard' | 'replaceImage'>;
  hooks: Pick<LifecycleHooks, 'addToShape'>;
  queue: Pick<Queue, 'draining' | 'folderLowOnSpace'>;
  capacityWaiters: Pick<CapacityWaiters, 'canWait'>;
  engineHealth: Pick<EngineHealth, 'facts' | 'launchBlocker' | 'whenUp' | 'answers' | 'on'>;
  warpPoller: Pick<WarpPoller, 'ask'>;
  reports: Pick<Reports, 'finishWithFailure'>;
}
