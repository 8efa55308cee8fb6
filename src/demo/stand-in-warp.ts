import { EventEmitter, once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { basename } from 'node:path';
import { text } from 'node:stream/consumers';
import { quoted } from './agent/shell.js';
import type { Step } from './agent/steps.js';

const DROP_CONNECTION = 0;
const CLI_CALLS = ['started', 'signal', 'environment', 'status', 'step', 'result'] as const;

/** One request that reached the stand-in. */
export interface Call {
  kind: (typeof CLI_CALLS)[number] | 'report-shutdown' | 'finish-task' | 'run' | 'followup' | 'unknown';
  runId: string;
  /** Whether the stand-in CLI made it, rather than the runtime itself. */
  fromCli: boolean;
  apiKey: string;
  workloadToken: string;
  body: string;
  /** From `performance.now()`, when its headers arrived. */
  at: number;
  status: number;
}

/** What `--environment` names. */
export interface Environment {
  /** Their URLs, each of which ends in `NAME.git`. */
  repositories: string[];
  setUp?: string[];
  /** Managed secrets, which only the agent's shell gets. */
  secrets?: Record<string, string>;
}

/** An environment as a script for docker/stand-in/oz. */
function setUpScript({ repositories, setUp = [], secrets = {} }: Environment): string {
  return [
    ...Object.entries(secrets).map(([name, value]) => `export ${name}=${quoted(value)}`),
    ...repositories.map((url) => `clone ${quoted(url)} ${quoted(basename(url, '.git'))}`),
    ...setUp.map((command) => `set_up ${quoted(command)}`),
  ].join('\n');
}

const ROUTES: [RegExp, Call['kind']][] = [
  ...CLI_CALLS.map((kind): [RegExp, Call['kind']] => [new RegExp(`^POST /stand-in/${kind}$`), kind]),
  [/^POST \/api\/v1\/harness-support\/report-shutdown$/, 'report-shutdown'],
  [/^POST \/api\/v1\/harness-support\/finish-task$/, 'finish-task'],
  [/^GET \/api\/v1\/agent\/runs\/([^/]+)$/, 'run'],
  [/^POST \/api\/v1\/agent\/runs\/([^/]+)\/followups$/, 'followup'],
];

/** Stands in for Warp's server: it answers the calls that agents and the runtime make, and records them. */
export class StandInWarp extends EventEmitter<{ call: [Call]; step: [] }> {
  readonly calls: Call[] = [];
  /** What `GET /agent/runs/{id}` shows, over a default of INPROGRESS. */
  readonly runs = new Map<string, object>();
  readonly environments = new Map<string, Environment>();
  /** A test replaces this to choose a call's status, or to delay it. DROP_CONNECTION sends no reply at all. */
  decide: (call: Call) => number | undefined | Promise<number | undefined> = () => undefined;
  url = '';
  /** For each run, the steps that its agent has yet to fetch. */
  readonly #steps = new Map<string, Step[]>();
  readonly #server: Server = createServer((request, response) => {
    this.#answer(request, response).catch(() => response.destroy());
  });

  /** `host` is an address of this machine that containers can reach. */
  async listen(host: string): Promise<this> {
    this.setMaxListeners(0);
    await once(this.#server.listen(0, host), 'listening');
    this.url = `http://${host}:${(this.#server.address() as AddressInfo).port}`;
    return this;
  }

  /** The calls of one kind about a run that were answered with a 2xx. */
  received(kind: Call['kind'], runId: string): Call[] {
    return this.calls.filter((call) => call.kind === kind && call.runId === runId && call.status === 200);
  }

  /** Resolves to the `nth` such call, once it has come. */
  async until(kind: Call['kind'], runId: string, nth = 1, timeout = 60_000): Promise<Call> {
    const signal = AbortSignal.timeout(timeout);
    for (;;) {
      const call = this.received(kind, runId)[nth - 1];
      if (call) return call;
      await once(this, 'call', { signal }).catch(() => {
        throw new Error(`The stand-in Warp got no ${kind} number ${nth} for ${runId} within ${timeout} ms.`);
      });
    }
  }

  /** Queues a step for an agent that a `Conversation` directs. */
  direct(runId: string, step: Step): void {
    this.#steps.set(runId, [...(this.#steps.get(runId) ?? []), step]);
    this.emit('step');
  }

  close(): void {
    this.#server.close();
    this.#server.closeAllConnections();
  }

  #defaultStatus({ kind, apiKey, body }: Call): number {
    if (kind === 'unknown' || (kind === 'environment' && !this.environments.has(body))) return 404;
    return apiKey ? 200 : 401;
  }

  /** Updates a run's state as Warp would. */
  #updateRun({ kind, runId, body }: Call): void {
    if (kind !== 'finish-task' && kind !== 'followup' && kind !== 'status') return;
    const sent = JSON.parse(body) as { success?: boolean; summary?: string; state?: string; message?: string };
    const show = (state?: string, message?: string): void =>
      void this.runs.set(runId, { ...this.runs.get(runId), state, status_message: { message } });
    if (kind === 'status') return show(sent.state, sent.message);
    if (kind === 'finish-task') return show(sent.success ? 'SUCCEEDED' : 'BLOCKED', sent.summary);
    show('INPROGRESS');
    this.direct(runId, { is: 'prompt', text: sent.message ?? '' });
  }

  async #reply({ kind, runId, status, body }: Call, response: ServerResponse): Promise<string> {
    if (status !== 200) return JSON.stringify({ error: 'refused by the stand-in' });
    if (kind === 'environment') return setUpScript(this.environments.get(body) ?? { repositories: [] });
    if (kind === 'step') return JSON.stringify(await this.#nextStep(runId, response));
    const run = { state: 'INPROGRESS', session_link: `${this.url}/session/${runId}`, ...this.runs.get(runId) };
    return JSON.stringify(kind === 'run' ? run : {});
  }

  /** Rejects if the agent goes away first. */
  async #nextStep(runId: string, response: ServerResponse): Promise<Step> {
    const gone = new AbortController();
    response.on('close', () => gone.abort());
    for (;;) {
      const step = this.#steps.get(runId)?.shift();
      if (step) return step;
      await once(this, 'step', { signal: gone.signal });
    }
  }

  async #answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const at = performance.now();
    // Through a proxy, the busybox wget of the stand-in CLI calls every request a GET.
    const fromCli = request.headers['user-agent'] === 'oz-stand-in';
    const line = `${fromCli ? 'POST' : request.method} ${request.url}`;
    const [pattern, kind = 'unknown'] = ROUTES.find(([route]) => route.test(line)) ?? [];
    const header = (name: string): string => String(request.headers[name] ?? '');
    const call: Call = {
      kind,
      runId: decodeURIComponent(pattern?.exec(line)?.[1] ?? header('x-warp-cloud-agent-id')),
      fromCli,
      apiKey: header('authorization').replace(/^Bearer ?/, ''),
      workloadToken: header('x-warp-ambient-workload-token'),
      body: await text(request),
      at,
      status: 0,
    };
    call.status = (await this.decide(call)) ?? this.#defaultStatus(call);
    if (call.status === 200) this.#updateRun(call);
    this.calls.push(call);
    this.emit('call', call);
    if (call.status === DROP_CONNECTION) {
      response.destroy();
      return;
    }

    const reply = await this.#reply(call, response);
    response.writeHead(call.status, { 'content-type': 'application/json' }).end(reply);
  }
}
