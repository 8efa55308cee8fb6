import { causeOf, GATEWAY_STATUSES, isConnectionError, parseHttpUrl, send } from '../client/http.js';

// The stand-ins for Warp's dispatch.py and cancel.py. What only a failure needs is imported after one.

interface Call {
  variable: 'OZ_DISPATCH_URL' | 'OZ_CANCEL_URL';
  /** Milliseconds for all tries, and for one. */
  budget: number;
  silence: number;
  body: () => Buffer | string;
}

const { env } = process;
const RUN_ID = env.OZ_RUN_ID ?? env.WARP_RUN_ID ?? '';

class Transient extends Error {}

async function misuse(message: string): Promise<never> {
  throw new (await import('../exit.js')).CommandError('usage', message);
}

async function postOnce(url: URL, body: Buffer | string, silence: number): Promise<void> {
  const authorization = env.OZ_DISPATCH_AUTH_HEADER?.trim();
  const headers = {
    'content-type': 'application/json',
    'x-oz-run-id': encodeURIComponent(RUN_ID),
    ...(authorization && { authorization }),
  };
  const reply = await send(url, { method: 'POST', headers, body, silence }).catch((error: unknown) => {
    throw new (isConnectionError(error) ? Transient : Error)(`Cannot reach ${url.origin}: ${causeOf(error)}`);
  });
  if (reply.status >= 200 && reply.status < 300) return;
  const detail = await (await import('../client/refusal.js')).refusalOf(reply);
  const hint = reply.status === 401 ? ' Set OZ_DISPATCH_AUTH_HEADER to "Bearer TOKEN" where the worker runs.' : '';
  const Failure = GATEWAY_STATUSES.includes(reply.status) ? Transient : Error;
  throw new Failure(`${url.origin} answered ${reply.status}: ${detail}${hint}`);
}

async function post({ variable, budget, silence, body: readBody }: Call): Promise<never> {
  const given = env[variable]?.trim();
  const byHand = variable === 'OZ_CANCEL_URL' ? ' To cancel by hand, name the run: oz-runtime cancel RUN' : '';
  if (!given) return misuse(`${variable} must be set. \`oz-runtime init\` shows how.${byHand}`);
  const url = parseHttpUrl(given);
  if (!url) throw new Error(`${variable} must start with http:// or https:// and name a host.`);
  const body = readBody();

  // The worker's clock began with the process.
  const left = (): number => Math.max(Math.floor(budget - process.uptime() * 1000), 0);
  const attempt = (): Promise<void> => postOnce(url, body, Math.max(Math.min(silence, left()), 250));
  await attempt().catch(async (first: unknown) => {
    if (!(first instanceof Transient) || left() === 0) throw first;
    const { default: retry } = await import('p-retry');
    await retry(attempt, {
      retries: Infinity,
      minTimeout: 100,
      maxTimeout: 1000,
      randomize: true,
      maxRetryTime: left(),
      shouldRetry: ({ error }) => error instanceof Transient,
    });
  });
  process.exit(0);
}

function askedBudget(): number | undefined {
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

/** The worker waits 60 s. */
export function dispatch(): Promise<never> {
  return post({ variable: 'OZ_DISPATCH_URL', budget: askedBudget() ?? 55_000, silence: 30_000, body: readPayload });
}

/** The worker waits 10 s, whatever its settings. */
export function cancelForWorker({ force }: { force?: boolean }): Promise<never> {
  const body = (): string => {
    if (!RUN_ID) throw new Error('OZ_RUN_ID is not set. To cancel by hand, name the run: oz-runtime cancel RUN');
    return JSON.stringify({ run_id: RUN_ID, execution_id: env.OZ_EXECUTION_ID ?? env.WARP_EXECUTION_ID ?? '', force });
  };
  return post({ variable: 'OZ_CANCEL_URL', budget: Math.min(askedBudget() ?? Infinity, 9000), silence: 4000, body });
}
