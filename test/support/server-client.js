import { standInPayload } from '#src/demo/payload.js';
import { eventually } from './eventually.js';

export const TOKEN = 'admin-token-for-tests';

/** Calls a test's server. A subclass sets `url`, `warp` (a StandInWarp) and `images`. */
export class ServerClient {
  /** Gives `{ status, headers, text, body }`. A `body` that is not a string is sent as JSON. */
  async request(method, path, { body, token = TOKEN, headers } = {}) {
    const response = await fetch(this.url + path, {
      method,
      headers: {
        ...(token && { authorization: `Bearer ${token}` }),
        ...(body !== undefined && { 'content-type': 'application/json' }),
        ...headers,
      },
      body: typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body),
    });
    const text = await response.text();
    const json = response.headers.get('content-type')?.includes('json');
    return { status: response.status, headers: response.headers, text, body: json ? JSON.parse(text) : undefined };
  }

  async get(path) {
    const { status, text, body } = await this.request('GET', path);
    if (status !== 200) throw new Error(`GET ${path} answered ${status}: ${text}`);
    return body ?? text;
  }

  /** A raw payload for the stand-in agent. The options are `standInPayload`'s, and `extra` overrides fields. */
  payload({ extra, ...options } = {}) {
    return { ...standInPayload({ warpUrl: this.warp.url, ...this.images, ...options }), ...extra };
  }

  /** Sends a payload, and gives its run's id. */
  async send(payload) {
    const { status, text, body } = await this.request('POST', '/oz/dispatch', { body: payload });
    if (status !== 202) throw new Error(`The dispatch answered ${status}: ${text}`);
    return body.run_id;
  }

  dispatch(options) {
    return this.send(this.payload(options));
  }

  /** Dispatches an agent, by default one that idles, and gives its run's id once it has called Warp. */
  async started(options) {
    const id = await this.dispatch({ script: 'idle', ...options });
    await this.warp.until('started', id);
    return id;
  }

  cancel(run_id, body) {
    return this.request('POST', '/oz/cancel', { body: { run_id, execution_id: '', ...body } });
  }

  show(id) {
    return this.get(`/v1/runs/${id}`);
  }

  logs(id) {
    return this.get(`/v1/runs/${id}/logs`);
  }

  async events(id) {
    return (await this.get(`/v1/runs/${id}/events`)).events;
  }

  async finished(id, executionId) {
    const run = await this.get(`/v1/runs/${id}?wait=90s${executionId ? `&execution_id=${executionId}` : ''}`);
    if (run.state !== 'finished') throw new Error(`The run is still ${run.state}.`);
    return run;
  }

  /** Dispatches, and gives the finished run with its `log`. */
  async run(options) {
    const run = await this.finished(await this.dispatch(options));
    return { ...run, log: await this.logs(run.run_id) };
  }

  inState(id, state) {
    return eventually(`the run is ${state}`, async () => {
      const run = await this.show(id);
      return run.state === state && run;
    });
  }

  /** The bodies of the reports that Warp took for a run. */
  reports(id) {
    return this.warp.received('report-shutdown', id).map(({ body }) => JSON.parse(body));
  }
}
