import { Type } from 'typebox';
import type { Execution } from '../../runs/store/execution.js';
import { diffWithin, formatPatch } from '../../workspaces/diff/patch.js';
import type { StoredDiff } from '../../workspaces/diff/store.js';
import { readable } from '../../workspaces/paths.js';
import type { Routes } from '../context.js';
import { Problem, problems } from '../problem.js';
import { Strict } from '../schemas/builders.js';
import { Changes, changesView } from '../schemas/changes.js';
import { ExecutionIdQuery, findUnderContract, OneExecutionQuery, RUN_PROBLEMS, RunParams } from './find-execution.js';

const PROBLEMS = { ...RUN_PROBLEMS, ...problems({ 404: 'There is no such run, or it has no diff.' }) };

export const changeRoutes: Routes = (app, { changes, checkpointStore, executionContracts, executions }) => {
  const diffOf = async ({ key, running_at }: Execution): Promise<StoredDiff> => {
    const stored = await changes.of(key);
    if (stored) return stored;
    if (running_at === null) throw new Problem(404, 'The run has no diff, because its agent has not been launched.');
    if (executionContracts.get(key).settled)
      throw new Problem(404, 'The run has no diff, because its workspace was gone before one was taken.');
    throw new Problem(404, "The run's diff has not been taken yet. Try again in a moment.");
  };

  app.route({
    method: 'GET',
    url: '/v1/runs/:run_id/diff',
    config: { access: 'read' },
    schema: {
      operationId: 'getDiff',
      summary: "Get an execution's changes as a patch",
      description:
        'Its commits, uncommitted changes and new files, with secrets masked. Comments at its start say where to apply it, and what it leaves out.',
      params: RunParams,
      querystring: Strict({
        execution_id: ExecutionIdQuery,
        repository: Type.Optional(
          Type.String({ description: "Only this repository's changes, with paths relative to it." }),
        ),
      }),
      response: {
        200: {
          description: 'A patch for `git apply`. It is empty if nothing has changed.',
          headers: { 'oz-omitted': Type.Integer({ description: 'How many changes it leaves out.' }) },
          content: { 'text/x-diff': { schema: Type.Unsafe<Buffer>({ type: 'string' }) } },
        },
        ...PROBLEMS,
      },
    },
    handler: async ({ params, query }, reply) => {
      const { diff: whole } = await diffOf(findUnderContract(executions, params.run_id, query.execution_id, 404));
      const wanted = query.repository?.replace(/^\/workspace\/|^\.\/|\/$/g, '');
      const repository = whole.repositories.find(({ path }) => readable(path) === wanted);
      if (wanted !== undefined && !repository) {
        const known = whole.repositories.map(({ path }) => readable(path)).join(', ');
        throw Problem.inField('repository', `must be one of the run's repositories: ${known || 'it has none'}`);
      }
      const diff = repository ? diffWithin(whole, repository.path) : whole;
      return reply.type('text/x-diff').header('oz-omitted', diff.omissions.length).send(formatPatch(diff));
    },
  });

  app.route({
    method: 'GET',
    url: '/v1/runs/:run_id/changes',
    config: { access: 'read' },
    schema: {
      operationId: 'getChanges',
      summary: "Show an execution's changes by file",
      params: RunParams,
      querystring: OneExecutionQuery,
      response: { 200: Changes, ...PROBLEMS },
    },
    handler: async ({ params, query }) => {
      const execution = findUnderContract(executions, params.run_id, query.execution_id, 404);
      const { settled } = executionContracts.get(execution.key);
      const last = checkpointStore.of(execution.key).findLast(({ summary }) => summary.trigger === 'last');
      return { ...changesView(await diffOf(execution)), final: settled, checkpoint: last?.id ?? null };
    },
  });
};
