import { Type } from 'typebox';
import { imageMatcher, mapImage } from '../../image-names/rules.js';
import { STATES } from '../../runs/store/execution.js';
import { readDispatch } from '../../warp/dispatch.js';
import { CancelPayload, meansStock, RawPayload, StockPayload } from '../../warp/payload.js';
import type { Routes } from '../context.js';
import { Problem, problems } from '../problem.js';
import { Described, Nullable, OneOf } from '../schemas/builders.js';
import { validatorFor } from '../validation.js';

const ids = { run_id: Type.String(), execution_id: Type.String() };
const Receipt = (description: string): ReturnType<typeof Type.Object> =>
  Described(description, { ...ids, state: OneOf(STATES) });
const INVALID = { 400: 'The body is not valid.' };

export const ozRoutes: Routes = (app, { intake, settings }) => {
  const [validateRaw, validateStock] = [validatorFor(RawPayload), validatorFor(StockPayload)];
  const matchers = settings.allowed_images.map(imageMatcher);
  const allowed = (image: string): boolean =>
    matchers.length === 0 ||
    matchers.some((matches) => matches(image) || matches(mapImage(image, settings.image_mappings)));

  app.route({
    method: 'POST',
    url: '/oz/dispatch',
    config: { access: 'dispatch' },
    // The body is validated against the one format that it seems to be in, which gives a clearer error.
    validatorCompiler: () => (body) => (meansStock(body) ? validateStock : validateRaw)(body),
    schema: {
      operationId: 'dispatch',
      summary: 'Hand a run over',
      description:
        'A 2xx means that the run is on disk, and that the runtime answers for it. Unknown fields are ignored.',
      body: Type.Union([RawPayload, StockPayload]),
      response: {
        200: Receipt('A repeat. The first body stands.'),
        202: Receipt('Accepted.'),
        ...problems({
          ...INVALID,
          413: 'The body is over 8 MiB.',
          503: '100,000 executions are queued.',
          507: 'The disk refused the write, and nothing was recorded.',
        }),
      },
    },
    handler: async (request, reply) => {
      const dispatch = readDispatch(request.body, allowed);
      const acceptance = await intake.accept(dispatch, request.caller.name);
      if (acceptance.result === 'queue_full') {
        throw new Problem(503, 'The queue is at its limit of 100,000 executions. Add capacity, or cancel some.');
      }
      reply.code(acceptance.result === 'repeat' ? 200 : 202);
      return { run_id: dispatch.runId, execution_id: dispatch.executionId, state: acceptance.state };
    },
  });

  app.route({
    method: 'POST',
    url: '/oz/cancel',
    config: { access: 'dispatch' },
    schema: {
      operationId: 'cancel',
      summary: 'Cancel an execution',
      description:
        'Answers at once, also for a finished or unknown run. An empty `execution_id` means the current one.',
      body: CancelPayload,
      response: {
        202: Described('Recorded.', {
          ...ids,
          state: Nullable(OneOf(STATES), 'Null if the cancel is kept for a dispatch that has not come yet.'),
        }),
        ...problems({
          ...INVALID,
          507: 'The disk refused the write. A known execution is stopped all the same, unless the runtime restarts first.',
        }),
      },
    },
    handler: async ({ body, caller }, reply) => {
      const asked = body.execution_id ?? '';
      const execution = await intake.cancel(body.run_id, asked, { force: body.force ?? false, by: caller.name });
      reply.code(202);
      return { run_id: body.run_id, execution_id: execution?.execution_id ?? asked, state: execution?.state ?? null };
    },
  });
};
