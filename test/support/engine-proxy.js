import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import http from 'node:http';
import net from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { buffer } from 'node:stream/consumers';

/** Ready-made faults for `EngineProxy.on`. */
export const faults = {
  /** Answers in the engine's place. */
  reply: (status, body) => (call) => call.reply(status, body),
  /** Drops the connection before the engine hears of the call. */
  drop: (call) => call.drop(),
  /** Lets the engine do the work, and drops its reply. */
  loseReply: async (call) => {
    await once((await call.forward()).resume(), 'end');
    call.drop();
  },
  /** Never answers. */
  hang: () => undefined,
  /** Passes a stream on, and cuts it after a while. */
  cutAfter: (milliseconds) => (call) => {
    setTimeout(call.drop, milliseconds).unref();
    return call.pass();
  },
  /** Holds the call until a promise settles. */
  holdUntil: (promise) => (call) => promise.then(call.pass),
};

/**
 * Stands between a client and the test's engine, on a socket of its own: give the client `proxy.env`.
 *
 *   const proxy = await EngineProxy.start(t);
 *   const rule = proxy.on(/^POST \/containers\/create/, faults.loseReply, { times: 1 });
 *
 * With `{ upstream: null }` there is no engine behind it, and a call that no rule takes gets a 404.
 */
export class EngineProxy {
  /** Every call so far, as `METHOD /path?query` without the API version. */
  calls = [];
  #rules = [];
  #sockets = new Set();
  #server = http.createServer({ requestTimeout: 0, keepAliveTimeout: 0 });

  static async start(t, { upstream = process.env.DOCKER_HOST ?? 'unix:///var/run/docker.sock' } = {}) {
    const proxy = new EngineProxy();
    const folder = mkdtempSync(join(tmpdir(), 'proxy-'));
    proxy.upstream = upstream?.replace('unix://', '');
    proxy.path = join(folder, 'docker.sock');
    proxy.env = { DOCKER_HOST: `unix://${proxy.path}` };
    proxy.#server
      .on('connection', (socket) => proxy.#track(socket))
      .on('request', (request, response) => proxy.#take(request, response))
      .on('upgrade', (request, stream, head) => proxy.#take(request, undefined, { stream, head }));
    // Teardowns run last to first, so whatever is started after the proxy can still use it in its own.
    t?.teardown(() => proxy.down().then(() => rmSync(folder, { recursive: true })));
    await proxy.up();
    return proxy;
  }

  /**
   * Gives the calls that match to `fault`, the newest rule first. It gets `{ request, response, reply, drop, forward,
   * pass }`; an attach or an exec's start can only be dropped or passed. The rule counts its `hits`, and has `remove()`.
   */
  on(pattern, fault, { times = Infinity } = {}) {
    const rule = { pattern, fault, times, hits: 0, remove: () => (rule.times = 0) };
    this.#rules.unshift(rule);
    return rule;
  }

  count(pattern) {
    return this.calls.filter((line) => pattern.test(line)).length;
  }

  /** Cuts every open connection. */
  cut() {
    for (const socket of this.#sockets) socket.destroy();
  }

  /** Cuts every connection and takes no new one, until `up`. */
  async down() {
    const closed = new Promise((resolve) => this.#server.close(resolve));
    this.cut();
    await closed;
  }

  async up() {
    await once(this.#server.listen(this.path), 'listening');
  }

  #track(socket) {
    this.#sockets.add(socket);
    return socket.on('error', () => socket.destroy()).on('close', () => this.#sockets.delete(socket));
  }

  async #take(request, response, upgrade) {
    const { socket } = request;
    const line = `${request.method} ${decodeURIComponent(request.url.replace(/^\/v[\d.]+/, ''))}`;
    this.calls.push(line);
    const call = {
      request,
      response,
      drop: () => socket.destroy(),
      reply: (status, body = '') =>
        response.writeHead(status).end(typeof body === 'string' ? body : JSON.stringify(body)),
      /** Sends the call on, and gives the engine's response. */
      forward: async () => {
        const { method, url: path, headers } = request;
        const onward = http.request({ socketPath: this.upstream, method, path, headers, agent: false });
        response.on('close', () => onward.destroy());
        request.pipe(onward.on('error', call.drop));
        return (await once(onward, 'response'))[0];
      },
      pass: async () => {
        if (!this.upstream) return call.reply(404, { message: `nothing answers ${line}` });
        if (!response) return this.#splice(request, upgrade);
        const answer = await call.forward();
        response.writeHead(answer.statusCode, answer.headers).flushHeaders();
        pipeline(answer, response, () => undefined);
      },
    };
    const rule = this.#rules.find(({ pattern, hits, times }) => hits < times && pattern.test(line));
    if (rule) rule.hits++;
    try {
      await (rule ? rule.fault(call) : call.pass());
    } catch {
      call.drop();
    }
  }

  async #splice(request, { stream: socket, head }) {
    const { method, url, headers } = request;
    const body = await buffer(request);
    const engine = this.#track(net.connect({ path: this.upstream, allowHalfOpen: true }));
    const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
    engine.write(`${method} ${url} HTTP/1.1\r\n${lines.join('')}\r\n`);
    engine.write(Buffer.concat([body, head]));
    socket
      .on('error', () => socket.destroy())
      .on('close', () => engine.destroy())
      .pipe(engine);
    engine.on('error', () => socket.destroy()).pipe(socket);
  }
}
