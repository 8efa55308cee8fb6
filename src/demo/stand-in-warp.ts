import { EventEmitter, once } from 'node:events';
import { createServer } from 'node:http';
import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

/** One request that reached the stand-in. */
export interface Call {
  kind: 'started' | 'signal' | 'resume' | 'report-shutdown' | 'finish-task' | 'run' | 'followup' | 'unknown';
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

const ROUTES: [RegExp, Call['kind']][] = [
  [/^POST \/stand-in\/started$/, 'started'],
  [/^POST \/stand-in\/signal$/, 'signal'],
  [/^POST \/stand-in\/resume$/, 'resume'],
  [/^POST \/api\/v1\/harness-support\/report-shutdown$/, 'report-shutdown'],
  [/^POST \/api\/v1\/harness-support\/finish-task$/, 'finish-task'],
  [/^GET \/api\/v1\/agent\/runs\/([^/]+)$/, 'run'],
  [/^POST \/api\/v1\/agent\/runs\/([^/]+)\/followups$/, 'followup'],
];

/** Stands in for Warp's server: it answers the calls that agents and the runtime make, and records them. */
export class StandInWarp extends EventEmitter<{ call: [Call] }> {
  readonly calls: Call[] = [];
  /** What `GET /agent/runs/{id}` shows, over a default of INPROGRESS. */
  readonly runs = new Map<string, object>();
  /** Chooses a call's status, in its own time. A status of 0 drops the connection. */
  decide: (call: Call) => number | undefined | Promise<number | undefined> = () => undefined;
  url = '';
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

  close(): void {
    this.#server.close();
    this.#server.closeAllConnections();
  }

  #usualStatus({ kind, runId, apiKey }: Call): number {
    if (kind === 'unknown') return 404;
    if (!apiKey) return 401;
    // An agent may resume once for each follow-up.
    return kind === 'resume' && this.received('followup', runId).length <= this.received(kind, runId).length
      ? 409
      : 200;
  }

  /** Moves a run's state as Warp would. */
  #follow({ kind, runId, body }: Call): void {
    if (kind !== 'finish-task' && kind !== 'followup') return;
    const { success, summary: message } = JSON.parse(body) as { success?: boolean; summary?: string };
    const state = kind === 'followup' ? 'INPROGRESS' : success ? 'SUCCEEDED' : 'BLOCKED';
    this.runs.set(runId, { ...this.runs.get(runId), state, status_message: { message } });
  }

  async #answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const at = performance.now();
    const line = `${request.method} ${request.url}`;
    const [pattern, kind = 'unknown'] = ROUTES.find(([route]) => route.test(line)) ?? [];
    const header = (name: string): string => String(request.headers[name] ?? '');
    const call: Call = {
      kind,
      runId: decodeURIComponent(pattern?.exec(line)?.[1] ?? header('x-warp-cloud-agent-id')),
      fromCli: header('user-agent') === 'oz-stand-in',
      apiKey: header('authorization').replace(/^Bearer ?/, ''),
      workloadToken: header('x-warp-ambient-workload-token'),
      body: await text(request),
      at,
      status: 0,
    };
    call.status = (await this.decide(call)) ?? this.#usualStatus(call);
    if (call.status === 200) this.#follow(call);
    this.calls.push(call);
    this.emit('call', call);
    if (call.status === 0) return void response.destroy();

    const run = {
      state: 'INPROGRESS',
      session_link: `${this.url}/session/${call.runId}`,
      ...this.runs.get(call.runId),
    };
    const body = call.status !== 200 ? { error: 'refused by the stand-in' } : kind === 'run' ? run : {};
    response.writeHead(call.status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  }
}
