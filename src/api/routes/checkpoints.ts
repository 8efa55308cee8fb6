import { Type } from 'typebox';
import type { Execution } from '../../runs/store/execution.js';
import { archiveOf } from '../../workspaces/checkpoints/archive.js';
import type { Checkpoint as Stored } from '../../workspaces/checkpoints/store.js';
import type { Routes } from '../context.js';
import { Problem, problems } from '../problem.js';
import { Strict } from '../schemas/builders.js';
import {
  CheckpointDetail,
  checkpointFailures,
  CheckpointList,
  checkpointView,
  Restore,
} from '../schemas/checkpoint.js';
import { bodyIsOptional } from '../validation.js';
import {
  AllExecutionsQuery,
  findExecution,
  findUnderContract,
  OneExecutionQuery,
  RUN_PROBLEMS,
  RunParams,
} from './find-execution.js';
const Params = Type.Object({ ...RunParams.properties, id: Type.Integer({ minimum: 1 }) });
const PROBLEMS = { ...RUN_PROBLEMS, ...problems({ 404: 'There is no such run or checkpoint.' }) };
const WORKSPACE_PROBLEMS = problems({
  409: 'The run has no contract or no workspace, or a limit was met.',
  503: 'The engine is down, or the agent exited meanwhile.',
});

export const checkpointRoutes: Routes = (app, { changes, checkpoints, checkpointStore: store, events, executions }) => {
  const find = ({ run_id, id }: { run_id: string; id: number }): [Stored, Execution] => {
    findExecution(executions, run_id);
    const checkpoint = store.find(id);
    const execution = checkpoint && executions.get(checkpoint.key);
    if (checkpoint && execution?.run_id === run_id) return [checkpoint, execution];
    throw new Problem(404, 'The run has no checkpoint with that id. Old ones go when a limit is met.', 'id');
  };
  const view = (checkpoint: Stored, execution: Execution): CheckpointDetail =>
    checkpointView(checkpoint, execution, checkpoints.obstacle(execution.key) === undefined);

  app.route({
    method: 'GET',
    url: '/v1/runs/:run_id/checkpoints',
    config: { access: 'read' },
    schema: {
      operationId: 'listCheckpoints',
      summary: "List a run's checkpoints",
      params: RunParams,
      querystring: AllExecutionsQuery,
      response: { 200: CheckpointList, ...RUN_PROBLEMS },
    },
    handler: ({ params, query }) => {
      const one = findExecution(executions, params.run_id, query.execution_id);
      const chosen = query.execution_id === undefined ? executions.ofRun(params.run_id) : [one];
      return {
        checkpoints: chosen
          .flatMap((execution) => store.of(execution.key).map((checkpoint) => view(checkpoint, execution)))
          .sort((a, b) => a.id - b.id),
        failures: checkpointFailures(
          events.ofRun(params.run_id).filter(({ key }) => chosen.some((execution) => execution.key === key)),
        ),
        obstacle: one.verdict === null ? 'The run has no contract.' : (checkpoints.obstacle(one.key) ?? null),
      };
    },
  });

  app.route({
    method: 'POST',
    url: '/v1/runs/:run_id/checkpoints',
    preValidation: bodyIsOptional,
    schema: {
      operationId: 'takeCheckpoint',
      summary: "Take a checkpoint of a run's workspace",
      params: RunParams,
      querystring: OneExecutionQuery,
      body: Strict({ reason: Type.Optional(Type.String({ maxLength: 500 })) }),
      response: { 201: CheckpointDetail, ...RUN_PROBLEMS, ...WORKSPACE_PROBLEMS },
    },
    handler: async ({ params, query, body, caller }, reply) => {
      const execution = findUnderContract(executions, params.run_id, query.execution_id, 409);
      const cause = { trigger: 'request', reason: body.reason?.trim() || null, by: caller.name } as const;
      return reply.code(201).send(view(await checkpoints.take(execution.key, cause), execution));
    },
  });

  app.route({
    method: 'GET',
    url: '/v1/runs/:run_id/checkpoints/:id',
    config: { access: 'read' },
    schema: {
      operationId: 'getCheckpoint',
      summary: 'Show what changed in a checkpoint, and what it leaves out',
      params: Params,
      response: { 200: CheckpointDetail, ...PROBLEMS },
    },
    handler: ({ params }) => view(...find(params)),
  });

  app.route({
    method: 'GET',
    url: '/v1/runs/:run_id/checkpoints/:id/archive',
    config: { access: 'admin' },
    schema: {
      operationId: 'downloadCheckpoint',
      summary: 'Download a checkpoint',
      description: "Only an admin may, since the files are not masked and can hold the run's secrets.",
      params: Params,
      response: {
        200: {
          description: 'All that the checkpoint covers.',
          content: { 'application/x-tar': { schema: Type.Unknown({ type: 'string', format: 'binary' }) } },
        },
        ...PROBLEMS,
      },
    },
    handler: ({ params, caller }, reply) => {
      const [checkpoint, { key }] = find(params);
      executions.addEvent(key, { type: 'checkpoint_downloaded', checkpoint: checkpoint.id, by: caller.name });
      return reply
        .type('application/x-tar')
        .header('content-disposition', `attachment; filename="checkpoint-${checkpoint.id}.tar"`)
        .send(archiveOf(store, checkpoint));
    },
  });

  app.route({
    method: 'POST',
    url: '/v1/runs/:run_id/checkpoints/:id/restore',
    schema: {
      operationId: 'restoreCheckpoint',
      summary: 'Put the workspace back as it was at a checkpoint',
      description: 'It takes a checkpoint first. A running agent is not paused, and not told.',
      params: Params,
      response: { 200: Restore, ...PROBLEMS, ...WORKSPACE_PROBLEMS },
    },
    handler: async ({ params, caller }) => {
      const [checkpoint] = find(params);
      const { undo, ...counts } = await checkpoints.restore(checkpoint, caller.name);
      await changes.noteRestored(checkpoint.key);
      return { restored: params.id, undo: undo.id, ...counts };
    },
  });
};
