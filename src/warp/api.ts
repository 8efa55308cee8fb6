import type { Dispatcher, EnvHttpProxyAgent } from 'undici';
import type { ShutdownError } from './cli.js';

/** The credentials with which the runtime calls Warp on a run's behalf. */
export interface RunCredentials {
  serverUrl: string;
  runId: string;
  env: ReadonlyMap<string, string>;
}

export interface WarpRun {
  state: string;
  link: string | null;
  /** Warp's status message. After finish-task, it is the summary. */
  message: string;
  parentRunId: string | null;
  /** The approximate cost in dollars, if Warp gives one. */
  cost: number | null;
}

export type Delivery = { result: 'sent' } | { result: 'rejected' | 'retry'; cause: string };

const COSTS = ['inference_cost_usd', 'compute_cost_usd', 'platform_cost_usd'] as const;
const FINISHED_STATES = new Set(['SUCCEEDED', 'FAILED', 'BLOCKED', 'ERROR']);

/** Whether Warp shows that a run's agent has ended its turn. */
export function isFinishedAtWarp(state: string): boolean {
  return FINISHED_STATES.has(state);
}

/** Whether a person has interrupted the agent's turn. The CLI then waits for the next prompt, as after any turn. */
export function isInterrupted({ state, message }: WarpRun): boolean {
  // An interrupted run and a cancelled one have the same state. Only the CLI's message tells them apart.
  return state === 'CANCELLED' && message === 'Cancelled by user';
}

interface RunResponse {
  state?: unknown;
  session_link?: unknown;
  status_message?: { message?: unknown } | null;
  parent_run_id?: unknown;
  request_usage?: Partial<Record<(typeof COSTS)[number], unknown>> | null;
}

function readRun({
  state,
  session_link,
  status_message,
  parent_run_id,
  request_usage,
}: RunResponse): WarpRun | undefined {
  const text = (value: unknown, form: RegExp): string | null =>
    typeof value === 'string' && form.test(value) ? value : null;
  const costs = COSTS.map((name) => request_usage?.[name]).filter((cost) => typeof cost === 'number');
  const validState = text(state, /^\w{1,32}$/);
  if (!validState) return undefined;
  return {
    state: validState,
    link: text(session_link, /^https?:\/\/\S{1,2048}$/),
    message: text(status_message?.message, /^/) ?? '',
    parentRunId: text(parent_run_id, /^\S{1,256}$/),
    cost: costs.length > 0 ? costs.reduce((sum, cost) => sum + cost) : null,
  };
}

const runPath = ({ runId }: RunCredentials): string => `agent/runs/${encodeURIComponent(runId)}`;

/** Warp's REST API. It honours `HTTPS_PROXY` and `NO_PROXY`, and follows no redirect. */
export class WarpApi {
  readonly #options: EnvHttpProxyAgent.Options;
  #dispatcher: Dispatcher | undefined;
  #closed = false;

  constructor(env: NodeJS.ProcessEnv) {
    const setting = (name: string): string => env[name] ?? env[name.toUpperCase()] ?? '';
    this.#options = {
      httpProxy: setting('http_proxy'),
      httpsProxy: setting('https_proxy'),
      noProxy: setting('no_proxy'),
      maxResponseSize: 16 * 2 ** 20,
    };
  }

  /** The run as Warp sees it, or undefined if Warp gives no usable answer. */
  async run(credentials: RunCredentials, timeout: number): Promise<WarpRun | undefined> {
    try {
      const { statusCode, body } = await this.#send(credentials, runPath(credentials), timeout);
      const response = (await body.json()) as RunResponse;
      return statusCode === 200 ? readRun(response) : undefined;
    } catch {
      return undefined;
    }
  }

  reportShutdown(credentials: RunCredentials, error: ShutdownError | undefined, timeout: number): Promise<Delivery> {
    return this.#deliver(credentials, 'harness-support/report-shutdown', timeout, { error });
  }

  finishWithFailure(credentials: RunCredentials, summary: string, timeout: number): Promise<Delivery> {
    return this.#deliver(credentials, 'harness-support/finish-task', timeout, { success: false, summary });
  }

  followUp(credentials: RunCredentials, message: string, timeout: number): Promise<Delivery> {
    return this.#deliver(credentials, `${runPath(credentials)}/followups`, timeout, { message });
  }

  async #deliver(credentials: RunCredentials, path: string, timeout: number, sent: object): Promise<Delivery> {
    try {
      const { statusCode, body } = await this.#send(credentials, path, timeout, sent);
      const text = await body.text().catch(() => '');
      if (statusCode >= 200 && statusCode < 300) return { result: 'sent' };
      const final = statusCode >= 400 && statusCode < 500 && statusCode !== 408 && statusCode !== 429;
      return { result: final ? 'rejected' : 'retry', cause: `Warp answered ${statusCode}: ${text}` };
    } catch (failure) {
      return { result: 'retry', cause: `Warp did not answer: ${(failure as Error).message}` };
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#dispatcher?.destroy();
  }

  async #send(
    credentials: RunCredentials,
    path: string,
    timeout: number,
    body?: object,
  ): Promise<Dispatcher.ResponseData> {
    // undici is loaded at the first request, since it takes several megabytes.
    const { EnvHttpProxyAgent, request } = await import('undici');
    if (this.#closed) throw new Error('the server is stopping');
    this.#dispatcher ??= new EnvHttpProxyAgent(this.#options);
    const { serverUrl, runId, env } = credentials;
    const workloadToken = env.get('WARP_WORKLOAD_TOKEN');
    return request(`${serverUrl}/api/v1/${path}`, {
      dispatcher: this.#dispatcher,
      method: body ? 'POST' : 'GET',
      headers: {
        authorization: `Bearer ${env.get('WARP_API_KEY') ?? ''}`,
        'x-warp-cloud-agent-id': encodeURIComponent(runId),
        ...(workloadToken && { 'x-warp-ambient-workload-token': workloadToken }),
        ...(body && { 'content-type': 'application/json' }),
      },
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(timeout),
    });
  }
}
