import { hash } from 'node:crypto';
import { EventEmitter, once, setMaxListeners } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { EngineUnavailable, LaunchError } from '#src/engine/errors.js';
import { parseReference } from '#src/image-names/reference.js';
import { STAND_IN } from './host-machine.js';
import { MemorySandbox } from './memory-sandbox.js';

const FACTS = {
  description: 'The memory engine',
  platform: 'linux/amd64',
  memory: 64 * 2 ** 30,
  cli: STAND_IN,
  warnings: [],
  liveRestore: true,
};

const canonical = (name) => parseReference(name)?.canonical;
const imagesOf = (shape) => [shape, ...shape.sidecars].map(({ image }) => image);
const removeFolder = (folder) => rmSync(folder, { recursive: true, force: true, maxRetries: 3 });

/** Aborting this ends every connection that was opened under it. */
function newConnections() {
  const connections = new AbortController();
  setMaxListeners(0, connections.signal);
  return connections;
}

export const refusal = (reason, message) => new LaunchError(reason, message, 'The memory engine refused.');

/**
 * An engine (src/engine/engine.ts) for one runtime instance, with its state in memory. It needs no Docker and no root,
 * and refuses what Docker refuses. A sandbox's processes are real, so the scripts in docker/ run as they are. An image
 * is only a name: as on the host engine, every agent is the stand-in CLI, and nothing is mounted, added or limited.
 */
export class MemoryEngine {
  /** Every `{ method, args }` that was asked of the engine, with methods named like `sandboxes.create`. */
  calls = [];
  /** Is given each call before it is carried out. A test may throw from it to fail the call, or delay the call. */
  intercept = () => undefined;
  /** The names of the images that can be pulled. */
  registry = [];
  /** While this is set, every call fails. Sandboxes go on running. */
  #down = false;
  #connections = newConnections();
  #events = new EventEmitter();
  #folder = mkdtempSync(join(tmpdir(), 'oz-memory-'));
  #sandboxes = new Map();
  /** By canonical name. */
  #images = new Map();
  /** The folder of each kept workspace, by its name. */
  #workspaces = new Map();
  #ledger;

  /** `images` names the images that are there from the start. */
  constructor({ images = [] } = {}) {
    for (const name of images) this.#addImage(canonical(name));
    process.on('exit', this.#cleanUp);
  }

  sandboxes = {
    logs: (name, options) => this.#logs(name, options),
    ...this.#resource('sandboxes', {
      create: (name, shape, command) => this.#create(name, shape, command),
      attach: (name) => {
        if (!this.#sandboxes.has(name)) throw refusal('container_start', `No such sandbox: ${name}`);
        return this.#connected(this.sandbox(name).attach());
      },
      exec: (name, command) => this.#connected(this.sandbox(name).exec(command)),
      terminal: (name, command, terminal) => this.sandbox(name).terminal(command, terminal),
      status: (name) => this.#sandboxes.get(name)?.status ?? { state: 'gone' },
      list: () => this.all().map(({ name, shape, running }) => ({ name, role: shape.role, running })),
      watch: (onChange, signal) => this.#watch(onChange, signal),
      signal: (name, signal) => this.#sandboxes.get(name)?.signal(signal),
      remove: (name) => this.vanish(name),
    }),
  };

  images = this.#resource('images', {
    find: (name) => this.#imageWithId(name) ?? this.#images.get(canonical(name)),
    pull: ({ canonical: name }) => {
      if (!this.registry.map(canonical).includes(name)) throw refusal('image_pull', `${name} was not found.`);
      this.#addImage(name);
    },
    forget: (id, pulledAs) => {
      if (this.all().some(({ shape }) => imagesOf(shape).some((image) => image.id === id))) return false;
      this.#images.delete(pulledAs);
      return true;
    },
  });

  workspaces = this.#resource('workspaces', {
    list: () => [...this.#workspaces.keys()],
    remove: (name) => {
      const folder = this.#workspaces.get(name);
      if (!folder) return;
      // Docker keeps a volume that a container still has.
      if (this.all().some(({ workspace }) => workspace === folder)) return;
      this.#workspaces.delete(name);
      removeFolder(folder);
    },
  });

  ledger = this.#resource('ledger', {
    read: () => structuredClone(this.#ledger),
    write: (ledger) => {
      this.#ledger = structuredClone(ledger);
    },
  });

  async connect() {
    await this.#receive('connect');
    return FACTS;
  }

  async sweep() {
    await this.#receive('sweep');
  }

  async purge() {
    await this.#receive('purge');
    await this.#clear();
  }

  // The remaining public methods are for tests. They are not recorded, and they work while the engine is down.

  /** The arguments of each call of one method. */
  asked(method) {
    return this.calls.filter((call) => call.method === method).map(({ args }) => args);
  }

  /** The MemorySandbox of that name. */
  sandbox(name) {
    if (!this.#sandboxes.has(name)) throw new Error(`No such sandbox: ${name}`);
    return this.#sandboxes.get(name);
  }

  /** Every MemorySandbox, or those with one role. */
  all(role) {
    return [...this.#sandboxes.values()].filter(({ shape }) => !role || shape.role === role);
  }

  /** Removes a sandbox, so that its exit is never seen. */
  async vanish(name) {
    const sandbox = this.#sandboxes.get(name);
    if (!sandbox) return;
    this.#sandboxes.delete(name);
    sandbox.killAll();
    await sandbox.stopped;
    removeFolder(join(this.#folder, name));
  }

  /** Ends every channel, watch and log stream, as the exit of the runtime's process does. */
  dropConnections() {
    this.#connections.abort();
    this.#connections = newConnections();
  }

  goDown() {
    this.#down = true;
    this.dropConnections();
  }

  comeUp() {
    this.#down = false;
  }

  async close() {
    await this.#clear();
    process.off('exit', this.#cleanUp);
    this.#cleanUp();
  }

  #cleanUp = () => {
    for (const sandbox of this.all()) sandbox.killAll();
    removeFolder(this.#folder);
  };

  async #clear() {
    await Promise.all(this.all().map(({ name }) => this.vanish(name)));
    this.#workspaces.clear();
    this.#ledger = undefined;
  }

  async #receive(method, args = []) {
    const call = { method, args };
    this.calls.push(call);
    await this.intercept(call);
    if (this.#down) throw new EngineUnavailable('The memory engine is down.');
  }

  /** Makes each of a resource's methods asynchronous, and passes its calls through `#receive`. */
  #resource(resource, methods) {
    const received = Object.entries(methods).map(([name, method]) => [
      name,
      (...args) => this.#receive(`${resource}.${name}`, args).then(() => method(...args)),
    ]);
    return Object.fromEntries(received);
  }

  #addImage(name) {
    this.#images.set(name, { id: `sha256:${hash('sha256', name)}`, entrypoint: [], env: [], user: '' });
  }

  #imageWithId(id) {
    return [...this.#images.values()].find((image) => image.id === id);
  }

  #create(name, shape, command) {
    if (this.#sandboxes.has(name)) throw refusal('container_create', `The name ${name} is already in use.`);
    const missing = imagesOf(shape).find(({ id }) => !this.#imageWithId(id));
    if (missing) throw refusal('container_create', `No such image: ${missing.id}`);
    if (shape.workspaceOf && !this.#workspaces.has(shape.workspaceOf))
      throw refusal('container_create', `No such workspace: ${shape.workspaceOf}`);

    if (shape.keepsWorkspace && !shape.workspaceOf) this.#workspaces.set(name, join(this.#folder, `${name}-workspace`));
    const workspace = this.#workspaces.get(shape.workspaceOf ?? name) ?? join(this.#folder, name, 'workspace');
    const tmp = join(this.#folder, name, 'tmp');
    for (const folder of [workspace, tmp]) mkdirSync(folder, { recursive: true });
    const sandbox = new MemorySandbox({ name, shape, command, workspace, tmp });
    this.#sandboxes.set(name, sandbox);
    sandbox.stopped.then(() => this.#events.emit('stopped', name));
  }

  #connected(channel) {
    this.#connections.signal.addEventListener('abort', channel.close);
    return channel;
  }

  async #watch(onChange, signal) {
    const ended = AbortSignal.any([signal, this.#connections.signal]);
    this.#events.on('stopped', onChange);
    if (!ended.aborted) await once(ended, 'abort');
    this.#events.off('stopped', onChange);
  }

  async *#logs(name, options) {
    await this.#receive('sandboxes.logs', [name, options]);
    const connection = this.#connections.signal;
    const signal = AbortSignal.any([connection, options.signal ?? connection]);
    try {
      yield* this.#sandboxes.get(name)?.logs({ ...options, signal }) ?? [];
    } catch (error) {
      throw connection.aborted ? new EngineUnavailable('The connection to the memory engine broke.') : error;
    }
  }
}
