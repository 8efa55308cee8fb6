import { setMaxListeners } from 'node:events';
import { readFileSync } from 'node:fs';
import Fastify, {
  type FastifyBaseLogger,
  type FastifyInstance,
  type FastifyServerOptions,
  LogController,
} from 'fastify';
import { LIMITS } from '../warp/dispatch.js';
import type { Tokens } from './auth/tokens.js';
import type { Context, Routes } from './context.js';
import { parseJsonBody } from './json-body.js';
import { describeRoutes } from './openapi.js';
import { Problem, ProblemDetails, sendProblem } from './problem.js';
import { changeRoutes } from './routes/changes.js';
import { checkpointRoutes } from './routes/checkpoints.js';
import { consoleRoutes } from './routes/console.js';
import { contractRoutes } from './routes/contracts.js';
import { documentRoutes } from './routes/documents.js';
import { eventRoutes } from './routes/events.js';
import { libraryRoutes } from './routes/library.js';
import { logRoutes } from './routes/logs.js';
import { metricsRoutes } from './routes/metrics.js';
import { ozRoutes } from './routes/oz.js';
import { prebuildRoutes } from './routes/prebuilds.js';
import { presetRoutes } from './routes/presets.js';
import { ruleRoutes } from './routes/rules.js';
import { runRoutes } from './routes/runs.js';
import { serverRoutes } from './routes/server.js';
import { sessionRoutes } from './routes/session.js';
import { shareRoutes } from './routes/shares.js';
import { statisticsRoutes } from './routes/statistics.js';
import { telemetryRoutes } from './routes/telemetry.js';
import { VerificationView } from './schemas/contract.js';
import { LIBRARY_SCHEMAS } from './schemas/library.js';
import { Event, Run } from './schemas/run.js';
import { lazySerializers } from './serializers.js';
import { compileValidator } from './validation.js';

/** How long requests under way get to finish when the server stops. */
const CLOSE_MS = 2000;

/** Every group of routes, with its heading in the API's reference. */
const ROUTES: [tag: string, routes: Routes[]][] = [
  ['Worker', [ozRoutes]],
  ['Runs', [runRoutes, logRoutes, eventRoutes]],
  ['Server', [serverRoutes, statisticsRoutes, metricsRoutes]],
  ['Prebuilds', [prebuildRoutes]],
  ['Contracts', [contractRoutes, changeRoutes, documentRoutes, checkpointRoutes, ruleRoutes, telemetryRoutes]],
  ['Library', [libraryRoutes, presetRoutes, shareRoutes]],
  ['Console', [sessionRoutes]],
];

export interface AppOptions extends Omit<Context, 'stopping'> {
  tokens: Tokens;
  log: FastifyBaseLogger;
}

export async function buildApp({ tokens, log, ...services }: AppOptions): Promise<FastifyInstance> {
  const { tls_cert, tls_key } = services.settings;
  const app = Fastify({
    ...(tls_cert && tls_key && { https: { cert: readFileSync(tls_cert), key: readFileSync(tls_key) } }),
    loggerInstance: log,
    childLoggerFactory: (logger) => logger,
    logController: new LogController({ disableRequestLogging: true }),
    bodyLimit: LIMITS.body,
    requestTimeout: 120_000,
    routerOptions: { maxParamLength: 2400 },
    // Any error fails a task at Warp, so a dispatch that gets in while the server stops is still recorded.
    return503OnClosing: false,
    exposeHeadRoutes: false,
    frameworkErrors: sendProblem,
    schemaController: { compilersFactory: { buildSerializer: lazySerializers } },
  } satisfies FastifyServerOptions) as FastifyInstance;

  const stop = new AbortController();
  setMaxListeners(0, stop.signal);
  app.addHook('preClose', (done) => {
    stop.abort();
    setTimeout(() => app.server.closeAllConnections(), CLOSE_MS).unref();
    done();
  });

  app.decorateRequest('caller');
  app.addHook('onRequest', (request, reply, done) => {
    reply.header('x-content-type-options', 'nosniff').header('cache-control', 'no-store');
    done(tokens.authorize(request, reply));
  });

  app.removeAllContentTypeParsers();
  app.addContentTypeParser('application/json', { parseAs: 'buffer' }, (_request, body: Buffer, done) => {
    let parsed: unknown;
    try {
      parsed = parseJsonBody(body);
    } catch (error) {
      return done(error as Error);
    }
    done(null, parsed);
  });
  app.setValidatorCompiler(compileValidator);
  app.setErrorHandler(sendProblem);
  app.setNotFoundHandler(() => {
    throw new Problem(404, 'There is no such route. /docs lists them.');
  });
  for (const schema of [ProblemDetails, Run, Event, VerificationView, ...LIBRARY_SCHEMAS]) app.addSchema(schema);

  await describeRoutes(app);
  const context: Context = { ...services, stopping: stop.signal };
  for (const [tag, groups] of ROUTES) {
    await app.register((scope, _options, done) => {
      scope.addHook('onRoute', (route) => {
        route.schema = { ...route.schema, tags: [tag] };
      });
      for (const addRoutes of groups) addRoutes(scope, context);
      done();
    });
  }
  await app.register(consoleRoutes);
  return app;
}
