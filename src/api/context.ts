import type { FastifyPluginCallbackTypebox } from '@fastify/type-provider-typebox';
import { Type } from 'typebox';
import type { Settings } from '../config/settings.js';
import type { Contracts } from '../contracts/contracts.js';
import type { Runtime } from '../runs/runtime.js';
import type { Execution } from '../runs/store/execution.js';
import { Problem, problems } from './problem.js';

/** What every group of routes is given. */
export interface Context {
  runtime: Runtime;
  contracts: Contracts;
  settings: Settings;
  /** Aborts when the server begins to stop, to end streams and waits. */
  stopping: AbortSignal;
}

export type Routes = FastifyPluginCallbackTypebox<Context>;

export const RunParams = Type.Object({ run_id: Type.String() });
export const ExecutionIdQuery = Type.Optional(Type.String({ description: 'Which execution. By default, the latest.' }));
export const STRICT = { additionalProperties: false };
export const RUN_PROBLEMS = problems({ 400: 'A parameter is not valid.', 404: 'There is no such run or execution.' });

export function findExecution(runtime: Runtime, runId: string, executionId?: string): Execution {
  const execution = runtime.executions.find(runId, executionId);
  if (execution) return execution;
  if (executionId !== undefined && runtime.executions.find(runId)) {
    throw new Problem(404, 'The run has no execution with that id. Leave it out for the latest.', 'execution_id');
  }
  throw new Problem(
    404,
    'There is no run with that id. It never reached this runtime, or retention has removed it.',
    'run_id',
  );
}
