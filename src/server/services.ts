import type { FastifyInstance } from 'fastify';
import { buildApp } from '../api/app.js';
import { Sessions } from '../api/auth/sessions.js';
import { Tokens } from '../api/auth/tokens.js';
import { Metrics } from '../api/metrics.js';
import type { NamedToken } from '../config/settings.js';
import type { Foundation } from '../runs/core.js';
import type { Feature } from '../runs/feature.js';
import { HookList } from '../runs/lifecycle/hooks.js';
import { buildContracts } from './contracts.js';
import { buildPrebuilds } from './prebuilds.js';
import { buildRuns, type Runs } from './runs.js';

export interface Services {
  runs: Runs;
  contracts: ReturnType<typeof buildContracts>;
  /** The HTTP API. It is not listening yet. */
  app: FastifyInstance;
  /** Starts the background work. Until then, a dispatch is recorded and stays queued. */
  start: () => void;
  stop: () => Promise<void>;
}

/** Builds the core, the features and the API, and joins them. `publicUrl` is not called until the server listens. */
export async function buildServices(
  foundation: Foundation,
  tokens: NamedToken[],
  publicUrl: () => string,
): Promise<Services> {
  const { db, log } = foundation;
  const hooks = new HookList();
  const runs = buildRuns(foundation, hooks);
  const contracts = buildContracts(foundation, runs, publicUrl);
  const prebuilds = buildPrebuilds(foundation, runs, contracts.egress);
  const metrics = new Metrics(runs, process.env);

  // To add a feature, build it above and add it to this list. Its hooks are called in this order.
  const features: Feature[] = [...contracts.features, prebuilds.feature];
  hooks.add(...features);

  runs.events.subscribe(({ run_id, execution_id, type, state, detail }) =>
    log.info({ run_id, execution_id, state, ...detail }, type),
  );
  const sessions = new Sessions(db, tokens);
  const app = await buildApp({
    ...runs,
    ...contracts,
    prebuilds,
    metrics,
    publicUrl,
    sessions,
    tokens: new Tokens(tokens, sessions),
  });

  return {
    runs,
    contracts,
    app,
    start() {
      for (const feature of features) feature.start?.();
      runs.scheduler.start();
    },
    async stop() {
      const stopping = features.map(async (feature) => feature.stop?.());
      await Promise.all([app.close(), runs.scheduler.stop(), metrics.close(), ...stopping]);
      // This also passes the last events to their listeners.
      await db.durable();
    },
  };
}
