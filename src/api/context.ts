import type { FastifyPluginCallbackTypebox } from '@fastify/type-provider-typebox';
import type { Checkpoints } from '../contracts/checkpoints.js';
import type { GateLoops } from '../contracts/gate/gate-loops.js';
import type { Importer } from '../contracts/library/importer.js';
import type { Shares } from '../contracts/library/shares.js';
import type { ContractStores } from '../contracts/stores.js';
import type { Verdicts } from '../contracts/verification/verdicts.js';
import type { Waivers } from '../contracts/verification/waivers.js';
import type { Changes } from '../contracts/workspace/changes.js';
import type { Builds } from '../prebuilds/builds.js';
import type { PrebuildsFeature } from '../prebuilds/prebuilds-feature.js';
import type { PreparedStandbys } from '../prebuilds/prepared-standbys.js';
import type { PrebuildStore } from '../prebuilds/store.js';
import type { Core } from '../runs/core.js';
import type { LaunchLedger } from '../runs/lifecycle/launch-ledger.js';
import type { Standbys } from '../runs/sandboxes/standbys.js';
import type { Workspaces } from '../runs/sandboxes/workspaces.js';
import type { Intake } from '../runs/scheduling/intake.js';
import type { Queue } from '../runs/scheduling/queue.js';
import type { CheckpointStore } from '../workspaces/checkpoints/store.js';
import type { Sessions } from './auth/sessions.js';
import type { Metrics } from './metrics.js';

/** What the routes are given. Each group of routes takes the few parts that it uses. */
export interface Context
  extends
    Omit<Core, 'engine' | 'warp' | 'hooks' | 'log'>,
    Pick<ContractStores, 'presets' | 'executionContracts' | 'documents' | 'verifications' | 'telemetry'> {
  publicUrl: () => string;
  sessions: Sessions;
  metrics: Metrics;
  intake: Intake;
  queue: Queue;
  standbys: Standbys;
  ledger: LaunchLedger;
  workspaces: Workspaces;
  gateLoops: GateLoops;
  verdicts: Verdicts;
  waivers: Waivers;
  changes: Changes;
  checkpoints: Checkpoints;
  checkpointStore: CheckpointStore;
  importer: Importer;
  shares: Shares;
  prebuilds: { feature: PrebuildsFeature; builds: Builds; store: PrebuildStore; preparedStandbys: PreparedStandbys };

  /** Aborts when the server begins to stop, to end streams and waits. */
  stopping: AbortSignal;
}

/** Adds a group of routes to the app. */
export type Routes = (app: Parameters<FastifyPluginCallbackTypebox>[0], context: Context) => void;
