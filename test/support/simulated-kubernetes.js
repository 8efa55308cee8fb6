import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { createRequire } from 'node:module';
import { json } from 'node:stream/consumers';

const { WebSocketServer } = createRequire(import.meta.resolve('@kubernetes/client-node'))('ws');

const stamped = (text) => `${new Date().toISOString().replace('Z', '000000Z')} ${text}\n`;
export const statusOf = (state) => ({
  phase: state.waiting ? 'Pending' : 'Running',
  podIP: '192.0.2.1',
  containerStatuses: [{ name: 'agent', state }],
});
const onStdout = (text) => Buffer.from(`\x01${text}\n`);

/** An API server whose pods start at once and run nothing, for what a real cluster cannot be made to do. */
export class SimulatedApi {
  pods = new Map();
  /** Each request, as its method and path. */
  requests = [];
  watches = new Set();
  /** What a probe prints. */
  probeOutput = '';
  /** What a list of events gives. */
  events = [];
  /** Called before a pod is made. If it returns the `[status, message]` of an error answer, no pod is made. */
  refuse = () => undefined;
  /** Called with each new pod. It may change its status, or return the `[status, message]` of an error answer. */
  admit = () => undefined;
  /** The pods whose logs cannot be had. */
  unreachable = new Set();
  #logs = new Map();
  #events = [];
  #version = 1;
  #oldest = 0;

  /** Writes a kubeconfig for it. `tls` has a `key` and a `cert`. */
  async listen(kubeconfig, tls) {
    const answer = (request, response) => void this.#answer(request, response);
    this.server = tls ? createTlsServer(tls, answer) : createServer(answer);
    new WebSocketServer({ server: this.server }).on('connection', (socket, { url }) => this.#converse(socket, url));
    await once(this.server.listen({ port: 0, host: '127.0.0.1', backlog: 8192 }), 'listening');
    const cluster = {
      server: `http${tls ? 's' : ''}://127.0.0.1:${this.server.address().port}`,
      'insecure-skip-tls-verify': true,
    };
    const [contexts, users] = [
      [{ name: 'c', context: { cluster: 'c', user: 'c' } }],
      [{ name: 'c', user: { token: 'token' } }],
    ];
    writeFileSync(
      kubeconfig,
      JSON.stringify({ 'current-context': 'c', clusters: [{ name: 'c', cluster }], contexts, users }),
    );
    return this;
  }

  close() {
    this.server.close().closeAllConnections();
  }

  print(name, text) {
    const log = this.#logs.get(name);
    log.lines.push(stamped(text));
    for (const follower of log.followers) follower.write(log.lines.at(-1));
  }

  isFollowed(name) {
    return this.#logs.get(name).followers.size > 0;
  }

  exit(name, exitCode) {
    const pod = this.pods.get(name);
    const terminated = { exitCode, finishedAt: new Date().toISOString() };
    pod.status = {
      phase: exitCode ? 'Failed' : 'Succeeded',
      containerStatuses: [{ name: 'agent', state: { terminated } }],
    };
    this.#emit('MODIFIED', pod);
    for (const follower of this.#logs.get(name).followers) follower.end();
  }

  delete(name) {
    const pod = this.pods.get(name);
    if (!this.pods.delete(name)) return;
    this.#emit('DELETED', { ...pod, metadata: { ...pod.metadata, deletionTimestamp: new Date().toISOString() } });
  }

  /** Ends every watch, makes changes that none of them sees, and forgets its history. */
  expire(meanwhile) {
    for (const watch of this.watches) watch.end();
    this.watches.clear();
    meanwhile();
    this.#oldest = this.#version;
  }

  #emit(type, pod) {
    pod.metadata.resourceVersion = `${++this.#version}`;
    const line = `${JSON.stringify({ type, object: pod })}\n`;
    this.#events.push([this.#version, line]);
    for (const watch of this.watches) watch.write(line);
  }

  #create(pod) {
    const { name, labels } = pod.metadata;
    if (this.pods.has(name)) return [409, `pods "${name}" already exists`, 'AlreadyExists'];
    const refusal = this.refuse();
    if (refusal) return refusal;
    pod.spec.nodeName = 'node';
    pod.status = statusOf({ running: {} });
    const errorAnswer = this.admit(pod);
    this.pods.set(name, pod);
    this.#logs.set(name, { lines: [], followers: new Set() });
    this.#emit('ADDED', pod);
    if (labels['oz-runtime.role'] === 'probe') {
      this.print(name, this.probeOutput);
      this.exit(name, 0);
    }
    return errorAnswer;
  }

  #watch(response, from) {
    if (from < this.#oldest)
      return response.end(`${JSON.stringify({ type: 'ERROR', object: { code: 410, message: 'too old' } })}\n`);
    response.flushHeaders();
    for (const [version, line] of this.#events) if (version > from) response.write(line);
    this.watches.add(response.on('close', () => this.watches.delete(response)));
  }

  #list(query) {
    const from = Number(query.get('continue'));
    const to = from + Number(query.get('limit'));
    const metadata = { resourceVersion: `${this.#version}`, continue: to < this.pods.size ? `${to}` : undefined };
    return { metadata, items: [...this.pods.values()].slice(from, to) };
  }

  #log(response, name, query) {
    const { lines, followers } = this.#logs.get(name);
    response.write(lines.filter((line) => line.slice(0, 19) >= (query.get('sinceTime') ?? '').slice(0, 19)).join(''));
    if (query.get('follow') !== 'true' || this.pods.get(name).status.phase !== 'Running') return response.end();
    followers.add(response.on('close', () => followers.delete(response)));
  }

  async #answer(request, response) {
    const { pathname, searchParams: query } = new URL(request.url, 'http://api');
    const { method } = request;
    const [resource, name, part] = pathname.split('/').slice(5);
    const body = /^P/.test(method) ? await json(request) : undefined;
    const send = (object, status = 200) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(`${JSON.stringify(object)}\n`);
    this.requests.push(`${method} ${pathname}`);

    if (pathname === '/version') return send({ gitVersion: 'v1.34.0', minor: '34', platform: 'linux/amd64' });
    if (pathname.endsWith('reviews')) return send({ status: { allowed: true } });
    if (resource === 'events') return send({ items: this.events });
    if (resource !== 'pods')
      return body || !name ? send({ items: [], metadata: {} }) : send({ message: 'not found' }, 404);
    if (query.has('watch')) return this.#watch(response, Number(query.get('resourceVersion')));
    const [status, message, reason] = (method === 'POST' && !query.has('dryRun') && this.#create(body)) || [];
    if (status) return send({ message, reason }, status);
    if (!name) return send(body ?? this.#list(query));
    if (!this.pods.has(name)) return send({ message: 'not found' }, 404);
    if (part === 'log' && this.unreachable.has(name)) return send({ message: 'no route to the node' }, 503);
    if (part === 'log') return this.#log(response, name, query);
    send(this.pods.get(name));
    if (method === 'DELETE') this.delete(name);
  }

  /** An attach answers a launch script with its mark, and an exec is a reporter whose reports succeed. */
  #converse(socket, url) {
    const [, name, kind] = /pods\/([^/]+)\/(\w+)/.exec(url);
    if (kind === 'exec') socket.send(onStdout('ready'));
    socket.on('message', (message) => {
      if (kind === 'exec') return socket.send(onStdout(`${parseInt(message.subarray(1))} 0`));
      const [, tag] = /__oz_claim (\w+)/.exec(message) ?? [];
      if (!tag) return;
      const mark = `oz-runtime launched ${tag}`;
      this.print(name, mark);
      socket.send(onStdout(mark));
    });
  }
}
