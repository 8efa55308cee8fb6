import { causeOf, GATEWAY_STATUSES, isConnectionError, parseHttpUrl, send } from '../client/http.js';

// These commands replace Warp's dispatch.py and cancel.py. They must start fast, so error handling is imported lazily.

interface Call {
  variable: 'OZ_DISPATCH_URL' | 'OZ_CANCEL_URL';
  /** The time for all attempts together, in milliseconds. */
  budget: number;
  idleTimeout: number;
  body: () => Buffer | string;
}

const { env } = process;
const RUN_ID = env.OZ_RUN_ID ?? env.WARP_RUN_ID ?? '';

class TransientError extends Error {}

async function throwUsageError(message: string): Promise<never> {
  throw new (await import('../exit.js')).CommandError('usage', message);
}

async function postOnce(url: URL, body: Buffer | string, idleTimeout: number): Promise<void> {
  const authorization = env.OZ_DISPATCH_AUTH_HEADER?.trim();
  const headers = {
    'content-type': 'application/json',
    'x-oz-run-id': encodeURIComponent(RUN_ID),
    ...(authorization && { authorization }),
  };
  const reply = await send(url, { method: 'POST', headers, body, idleTimeout }).catch((error: unknown) => {
    throw new (isConnectionError(error) ? TransientError : Error)(`Cannot reach ${url.origin}: ${causeOf(error)}`);
  });
  if (reply.status >= 200 && reply.status < 300) return;
  const detail = await (await import('../client/error-detail.js')).errorDetail(reply);
  const hint = reply.status === 401 ? ' Set OZ_DISPATCH_AUTH_HEADER to "Bearer TOKEN" where the worker runs.' : '';
  const Failure = GATEWAY_STATUSES.includes(reply.status) ? TransientError : Error;
  throw new Failure(`${url.origin} answered ${reply.status}: ${detail}${hint}`);
}

async function post({ variable, budget, idleTimeout, body: readBody }: Call): Promise<never> {
  const given = env[variable]?.trim();
  const byHand = variable === 'OZ_CANCEL_URL' ? ' To cancel by hand, name the run: oz-runtime cancel RUN' : '';
  if (!given) return throwUsageError(`${variable} must be set. \`oz-runtime init\` shows how.${byHand}`);
  const url = parseHttpUrl(given);
  if (!url) throw new Error(`${variable} must start with http:// or https:// and name a host.`);
  const body = readBody();

  // The worker's time limit counts from the start of this process.
  const left = (): number => Math.max(Math.floor(budget - process.uptime() * 1000), 0);
  const attempt = (): Promise<void> => postOnce(url, body, Math.max(Math.min(idleTimeout, left()), 250));
  await attempt().catch(async (first: unknown) => {
    if (!(first instanceof TransientError) || left() === 0) throw first;
    const { default: retry } = await import('p-retry');
    await retry(attempt, {
      retries: Infinity,
      minTimeout: 100,
      maxTimeout: 1000,
      randomize: true,
      maxRetryTime: left(),
      shouldRetry: ({ error }) => error instanceof TransientError,
    });
  });
  process.exit(0);
}

function configuredBudget(): number | undefined {
  const text = env.OZ_DISPATCH_TIMEOUT_SECS?.trim();
  if (!text) return undefined;
  if (Number(text) > 0 && Number(text) <= 86_400) return Number(text) * 1000;
  throw new Error('OZ_DISPATCH_TIMEOUT_SECS must be a number of seconds, such as 30.');
}

function readPayload(): Buffer {
  const payload = process.getBuiltinModule('node:fs').readFileSync(0);
  if (payload.length === 0) throw new Error("Standard input is empty. It must hold the worker's payload, as JSON.");
  return payload;
}

/** The budget is below the 60 s for which the worker waits. */
export function dispatch(): Promise<never> {
  return post({
    variable: 'OZ_DISPATCH_URL',
    budget: configuredBudget() ?? 55_000,
    idleTimeout: 30_000,
    body: readPayload,
  });
}

/** The budget is below the 10 s for which the worker waits, whatever its settings. */
export function cancelForWorker({ force }: { force?: boolean }): Promise<never> {
  const body = (): string => {
    if (!RUN_ID) throw new Error('OZ_RUN_ID is not set. To cancel by hand, name the run: oz-runtime cancel RUN');
    return JSON.stringify({ run_id: RUN_ID, execution_id: env.OZ_EXECUTION_ID ?? env.WARP_EXECUTION_ID ?? '', force });
  };
  return post({
    variable: 'OZ_CANCEL_URL',
    budget: Math.min(configuredBudget() ?? Infinity, 9000),
    idleTimeout: 4000,
    body,
  });
}
