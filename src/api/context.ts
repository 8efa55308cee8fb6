import type { FastifyPluginCallbackTypebox } from '@fastify/type-provider-typebox';
import { Type } from 'typebox';
import type { Settings } from '../config/settings.js';
import type { Checkpoints } from '../contracts/checkpoints.js';
import type { Documents } from '../contracts/documents.js';
import type { ExecutionContracts } from '../contracts/execution-contracts.js';
import type { GateTasks } from '../contracts/gate/gate-tasks.js';
import type { Importer } from '../contracts/library/importer.js';
import type { Presets } from '../contracts/library/presets.js';
import type { Shares } from '../contracts/library/shares.js';
import type { Telemetry } from '../contracts/telemetry.js';
import type { Verdicts } from '../contracts/verification/verdicts.js';
import type { Verifications } from '../contracts/verification/verifications.js';
import type { Database } from '../db/database.js';
import type { LaunchLedger } from '../runs/lifecycle/launch-ledger.js';
import type { LogStore } from '../runs/logs/log-store.js';
import type { Images } from '../runs/sandboxes/images.js';
import type { Standbys } from '../runs/sandboxes/standbys.js';
import type { Workspaces } from '../runs/sandboxes/workspaces.js';
import type { EngineHealth } from '../runs/scheduling/engine-health.js';
import type { Intake } from '../runs/scheduling/intake.js';
import type { Queue } from '../runs/scheduling/queue.js';
import type { SecretStore } from '../runs/secrets/secret-store.js';
import type { EventLog } from '../runs/store/event-log.js';
import type { Execution } from '../runs/store/execution.js';
import type { Executions } from '../runs/store/executions.js';
import type { History } from '../runs/store/history.js';
import type { Prompts } from '../runs/store/prompts.js';
import type { CheckpointStore } from '../workspaces/checkpoints/store.js';
import type { Metrics } from './metrics.js';
import { Problem, problems } from './problem.js';

/** What the routes are given. Each group of routes takes the few parts that it uses. */
export interface Context {
  db: Database;
  settings: Settings;
  publicUrl: () => string;
  metrics: Metrics;

  intake: Intake;
  queue: Queue;
  executions: Executions;
  events: EventLog;
  history: History;
  prompts: Prompts;
  logs: LogStore;
  secretStore: SecretStore;
  engineHealth: EngineHealth;
  images: Images;
  standbys: Standbys;
  ledger: LaunchLedger;
  workspaces: Workspaces;

  executionContracts: ExecutionContracts;
  gateTasks: GateTasks;
  verifications: Verifications;
  verdicts: Verdicts;
  documents: Documents;
  telemetry: Telemetry;
  checkpoints: Checkpoints;
  checkpointStore: CheckpointStore;
  presets: Presets;
  importer: Importer;
  shares: Shares;

  /** Aborts when the server begins to stop, to end streams and waits. */
  stopping: AbortSignal;
}

export type Routes = FastifyPluginCallbackTypebox<Context>;

export const STRICT = { additionalProperties: false };
export const RunParams = Type.Object({ run_id: Type.String() });
export const ExecutionIdQuery = Type.Optional(Type.String({ description: 'Which execution. By default, the latest.' }));
export const OneExecutionQuery = Type.Object({ execution_id: ExecutionIdQuery }, STRICT);
export const AllExecutionsQuery = Type.Object(
  { execution_id: Type.Optional(Type.String({ description: 'Which execution. By default, all.' })) },
  STRICT,
);
export const RUN_PROBLEMS = problems({ 400: 'A parameter is not valid.', 404: 'There is no such run or execution.' });

export function findExecution(executions: Executions, runId: string, executionId?: string): Execution {
  const execution = executions.find(runId, executionId);
  if (execution) return execution;
  if (executionId !== undefined && executions.find(runId)) {
    throw new Problem(404, 'The run has no execution with that id. Leave it out for the latest.', 'execution_id');
  }
  throw new Problem(
    404,
    'There is no run with that id. It never reached this runtime, or retention has removed it.',
    'run_id',
  );
}

/** Like `findExecution`, for an execution that must have a contract. `status` is the answer if it has none. */
export function findUnderContract(
  executions: Executions,
  runId: string,
  executionId: string | undefined,
  status: 404 | 409,
): Execution {
  const execution = findExecution(executions, runId, executionId);
  if (execution.verdict === null) throw new Problem(status, 'The run has no contract.');
  return execution;
}
