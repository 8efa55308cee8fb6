import { Type } from 'typebox';
import { under } from '../../contracts/contract.js';
import type { Routes } from '../context.js';
import { Problem, problems } from '../problem.js';
import { Described, Shared, Strict } from '../schemas/builders.js';
import { RunContract, runContractView, verificationView, VerificationView } from '../schemas/contract.js';
import { bodyIsOptional } from '../validation.js';
import {
  AllExecutionsQuery,
  findExecution,
  findUnderContract,
  OneExecutionQuery,
  RUN_PROBLEMS,
  RunParams,
} from './find-execution.js';
const Added = { ...Shared(VerificationView), description: 'The new entry.' } as ReturnType<
  typeof Shared<typeof VerificationView>
>;

export const contractRoutes: Routes = (app, context) => {
  const { executionContracts, executions, gateLoops, presets, secretStore, verdicts, verifications, waivers } = context;
  app.route({
    method: 'GET',
    url: '/v1/runs/:run_id/contract',
    config: { access: 'read' },
    schema: {
      operationId: 'getContract',
      summary: "Show a run's contract, verdict and handoff",
      params: RunParams,
      querystring: OneExecutionQuery,
      response: {
        200: RunContract,
        ...RUN_PROBLEMS,
        ...problems({ 404: 'There is no such run, or it has no contract.' }),
      },
    },
    handler: ({ params, query }) =>
      runContractView(findUnderContract(executions, params.run_id, query.execution_id, 404), context),
  });

  app.route({
    method: 'GET',
    url: '/v1/runs/:run_id/verifications',
    config: { access: 'read' },
    schema: {
      operationId: 'listVerifications',
      summary: "Show a run's history of verifications and waivers",
      params: RunParams,
      querystring: AllExecutionsQuery,
      response: {
        200: Described('Oldest first.', { verifications: Type.Array(Shared(VerificationView)) }),
        ...RUN_PROBLEMS,
      },
    },
    handler: ({ params, query }) => {
      const one = findExecution(executions, params.run_id, query.execution_id);
      const chosen = query.execution_id === undefined ? executions.ofRun(params.run_id) : [one];
      return {
        verifications: chosen.flatMap((execution) =>
          verifications.of(execution.key).map((entry) => verificationView(entry, execution)),
        ),
      };
    },
  });

  app.route({
    method: 'POST',
    url: '/v1/runs/:run_id/verifications',
    preValidation: bodyIsOptional,
    schema: {
      operationId: 'verify',
      summary: 'Check a run again',
      description: 'Answers when the checks have run. With `regrade` it runs nothing, and adds a diagnostic.',
      params: RunParams,
      querystring: OneExecutionQuery,
      body: Strict({
        regrade: Type.Optional(
          Type.Integer({ description: "The id of an entry whose evidence is graded by today's grader." }),
        ),
        contract: Type.Optional(
          Type.Unknown({ description: "With `regrade`: another contract, or a preset's name, to grade under." }),
        ),
      }),
      response: {
        201: Added,
        ...RUN_PROBLEMS,
        ...problems({
          409: 'The run has no contract, or no workspace.',
          503: 'The engine is down, or the agent exited meanwhile.',
        }),
      },
    },
    handler: async ({ params, query, body: { regrade, contract }, caller }, reply) => {
      const execution = findUnderContract(executions, params.run_id, query.execution_id, 409);
      const { key } = execution;
      if (regrade === undefined) {
        if (contract !== undefined)
          throw Problem.inField('contract', "goes only with regrade, since a run's own contract never changes");
        const { verification } = await gateLoops.verifyOnRequest(key, caller.name);
        if (!verification) throw new Error('A verification on request always has an entry.');
        return reply.code(201).send(verificationView(verification, execution));
      }
      const old = verifications.of(key).find(({ id }) => id === regrade);
      if (!old) throw Problem.inField('regrade', "must be the id of an entry in this execution's history");
      const rules =
        contract === undefined
          ? executionContracts.get(key).contract
          : under('contract', () => presets.contractFrom(contract).contract);
      return reply.code(201).send(verificationView(await verdicts.regrade(old, rules, caller.name), execution));
    },
  });

  app.route({
    method: 'POST',
    url: '/v1/runs/:run_id/waiver',
    schema: {
      operationId: 'waive',
      summary: 'Let a blocked run through',
      description:
        'The waiver holds for the work that was blocked, and not for later changes. After the exit, the workspace is removed once a last checkpoint has been taken.',
      params: RunParams,
      querystring: OneExecutionQuery,
      body: Strict({
        reason: Type.String({ maxLength: 4000 }),
        verification_id: Type.Optional(Type.Integer({ description: 'The verification that is meant to be waived.' })),
      }),
      response: {
        201: Added,
        ...RUN_PROBLEMS,
        ...problems({
          409: 'The run is not blocked, another verification blocks it, or its work has changed since.',
          503: 'The engine is down.',
        }),
      },
    },
    handler: async ({ params, query, body, caller }, reply) => {
      const execution = findUnderContract(executions, params.run_id, query.execution_id, 409);
      const reason = body.reason.trim();
      if (!reason) throw Problem.inField('reason', 'must say why the work is accepted as it is');
      const waiver = await waivers.waive(execution.key, {
        reason: secretStore.masker(execution)?.mask(reason) ?? reason,
        by: caller.name,
        verificationId: body.verification_id,
      });
      return reply.code(201).send(verificationView(waiver, execution));
    },
  });
};
