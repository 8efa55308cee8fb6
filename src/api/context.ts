import type { FastifyPluginCallbackTypebox } from '@fastify/type-provider-typebox';
import { Type } from 'typebox';
import type { Checkpoints } from '../contracts/checkpoints.js';
import type { GateLoops } from '../contracts/gate/gate-loops.js';
import type { Importer } from '../contracts/library/importer.js';
import type { Shares } from '../contracts/library/shares.js';
import type { ContractStores } from '../contracts/stores.js';
import type { Verdicts } from '../contracts/verification/verdicts.js';
import type { Core } from '../runs/core.js';
import type { LaunchLedger } from '../runs/lifecycle/launch-ledger.js';
import type { Standbys } from '../runs/sandboxes/standbys.js';
import type { Workspaces } from '../runs/sandboxes/workspaces.js';
import type { Intake } from '../runs/scheduling/intake.js';
import type { Queue } from '../runs/scheduling/queue.js';
import type { Execution } from '../runs/store/execution.js';
import type { Executions } from '../runs/store/executions.js';
import type { CheckpointStore } from '../workspaces/checkpoints/store.js';
import type { Sessions } from './auth/sessions.js';
import type { Metrics } from './metrics.js';
import { Problem, problems } from './problem.js';
import { Strict } from './schemas/builders.js';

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
  checkpoints: Checkpoints;
  checkpointStore: CheckpointStore;
  importer: Importer;
  shares: Shares;

  /** Aborts when the server begins to stop, to end streams and waits. */
  stopping: AbortSignal;
}

/** Adds a group of routes to the app. */
export type Routes = (app: Parameters<FastifyPluginCallbackTypebox>[0], context: Context) => void;

export const RunParams = Type.Object({ run_id: Type.String() });
export const ExecutionIdQuery = Type.Optional(Type.String({ description: 'Which execution. By default, the latest.' }));
export const OneExecutionQuery = Strict({ execution_id: ExecutionIdQuery });
export const AllExecutionsQuery = Strict({
  execution_id: Type.Optional(Type.String({ description: 'Which execution. By default, all.' })),
});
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
