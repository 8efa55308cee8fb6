import { Type } from 'typebox';
import { under } from '../../contracts/contract.js';
import type { Runtime } from '../../runs/runtime.js';
import type { Execution } from '../../runs/store/execution.js';
import { ExecutionIdQuery, findExecution, type Routes, RUN_PROBLEMS, RunParams, STRICT } from '../context.js';
import { Problem, problems } from '../problem.js';
import { RunContract, runContractView, VerificationView, verificationView } from '../schemas/contract.js';
import { Shared } from '../schemas/run.js';
import { bodyIsOptional } from '../validation.js';

const tags = ['Contracts'];
const Which = Type.Object({ execution_id: ExecutionIdQuery }, STRICT);
const Added = { ...Shared(VerificationView), description: 'The new entry.' } as ReturnType<
  typeof Shared<typeof VerificationView>
>;

/** Like `findExecution`, for one that is under a contract. */
export function findContracted(
  runtime: Runtime,
  runId: string,
  executionId: string | undefined,
  status = 404,
): Execution {
  const execution = findExecution(runtime, runId, executionId);
  if (execution.verdict === null) throw new Problem(status, 'The run has no contract.');
  return execution;
}

export const contractRoutes: Routes = (app, { runtime, contracts }, done) => {
  app.get(
    '/v1/runs/:run_id/contract',
    {
      config: { access: 'read' },
      schema: {
        operationId: 'getContract',
        tags,
        summary: "Show a run's contract, verdict and handoff",
        params: RunParams,
        querystring: Which,
        response: {
          200: RunContract,
          ...RUN_PROBLEMS,
          ...problems({ 404: 'There is no such run, or it has no contract.' }),
        },
      },
    },
    ({ params, query }) =>
      runContractView(findContracted(runtime, params.run_id, query.execution_id), contracts, runtime),
  );

  app.get(
    '/v1/runs/:run_id/verifications',
    {
      config: { access: 'read' },
      schema: {
        operationId: 'listVerifications',
        tags,
        summary: "Show a run's history of verifications and waivers",
        params: RunParams,
        querystring: Type.Object(
          { execution_id: Type.Optional(Type.String({ description: 'Which execution. By default, all.' })) },
          STRICT,
        ),
        response: {
          200: Type.Object({ verifications: Type.Array(Shared(VerificationView)) }, { description: 'Oldest first.' }),
          ...RUN_PROBLEMS,
        },
      },
    },
    ({ params, query }) => {
      const one = findExecution(runtime, params.run_id, query.execution_id);
      const executions = query.execution_id === undefined ? runtime.history.executionsOf(params.run_id) : [one];
      return {
        verifications: executions.flatMap((execution) =>
          contracts.verifications.of(execution.key).map((entry) => verificationView(entry, execution)),
        ),
      };
    },
  );

  app.post(
    '/v1/runs/:run_id/verifications',
    {
      preValidation: bodyIsOptional,
      schema: {
        operationId: 'verify',
        tags,
        summary: 'Check a run again',
        description: 'Answers when the checks have run. With `regrade` it runs nothing, and adds a diagnostic.',
        params: RunParams,
        querystring: Which,
        body: Type.Object(
          {
            regrade: Type.Optional(
              Type.Integer({ description: "The id of an entry whose evidence is graded by today's grader." }),
            ),
            contract: Type.Optional(
              Type.Unknown({ description: "With `regrade`: another contract, or a preset's name, to grade under." }),
            ),
          },
          STRICT,
        ),
        response: {
          201: Added,
          ...RUN_PROBLEMS,
          ...problems({
            409: 'The run has no contract, or no workspace.',
            503: 'The engine is down, or the agent exited meanwhile.',
          }),
        },
      },
    },
    async ({ params, query, body: { regrade, contract }, caller }, reply) => {
      const { executionContracts, presets, verdicts, verifications } = contracts;
      const execution = findContracted(runtime, params.run_id, query.execution_id, 409);
      const { key } = execution;
      if (regrade === undefined) {
        if (contract !== undefined)
          throw Problem.inField('contract', "goes only with regrade, since a run's own contract never changes");
        const { entry } = await contracts.recheck(key, caller.name);
        if (!entry) throw new Error('A verification on request always has an entry.');
        return reply.code(201).send(verificationView(entry, execution));
      }
      const old = verifications.of(key).find(({ id }) => id === regrade);
      if (!old) throw Problem.inField('regrade', "must be the id of an entry in this execution's history");
      const rules =
        contract === undefined
          ? executionContracts.get(key).contract
          : under('contract', () => presets.contractFrom(contract).contract);
      return reply.code(201).send(verificationView(await verdicts.regrade(old, rules, caller.name), execution));
    },
  );

  app.post(
    '/v1/runs/:run_id/waiver',
    {
      schema: {
        operationId: 'waive',
        tags,
        summary: 'Let a blocked run through',
        description: 'The waiver holds for the work that was blocked, and not for later changes.',
        params: RunParams,
        querystring: Which,
        body: Type.Object({ reason: Type.String({ maxLength: 4000 }) }, STRICT),
        response: { 201: Added, ...RUN_PROBLEMS, ...problems({ 409: 'The run is not blocked.' }) },
      },
    },
    async ({ params, query, body, caller }, reply) => {
      const execution = findContracted(runtime, params.run_id, query.execution_id, 409);
      const reason = body.reason.trim();
      if (!reason) throw Problem.inField('reason', 'must say why the work is accepted as it is');
      const waiver = await contracts.verdicts.waive(
        execution.key,
        runtime.secretStore.masker(execution)?.mask(reason) ?? reason,
        caller.name,
      );
      return reply.code(201).send(verificationView(waiver, execution));
    },
  );
  done();
};
