import { Type } from 'typebox';
import type { Execution } from '../../runs/store/execution.js';
import type { Executions } from '../../runs/store/executions.js';
import { Problem, problems } from '../problem.js';
import { Strict } from '../schemas/builders.js';

// How a route names a run or one of its executions, and finds it.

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
