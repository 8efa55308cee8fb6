import pLimit from 'p-limit';
import { steadyNow } from '../../async/timers.js';
import type { Settings } from '../../config/settings.js';
import { EngineUnavailable, LaunchError, NoCapacity } from '../../engine/errors.js';
import type { IsolationState, NetworkIsolation } from '../../engine/isolation.js';
import type { Shape } from '../../engine/sandboxes.js';
import { type Grant, PROXY_PORT, type ProxyConfig, type Upstream } from '../../proxy/protocol.js';
import type { Feature } from '../../runs/feature.js';
import { type PeriodicTask, PeriodicTasks } from '../../runs/scheduling/periodic-tasks.js';
import type { ContractStores } from '../stores.js';
import { corporateProxyOf, type ProxyAccess, upstreamFault, useProxy } from './allow-list.js';
import type { NetworkRecord } from './network-record.js';
import { probeFault, type ProbeFault } from './probe-result.js';
import { ProxyConnection } from './proxy-connection.js';
import { proxyProgram } from './proxy-program.js';

/** This meta key is set while there may be a proxy, so that a runtime with no use for one never asks the engine. */
const HAS_PROXY = 'network_proxy';
const CHECK_INTERVAL_MS = 5000;
/** Where the firewall's rules cannot be read, a probe that passed is trusted for this long. */
const PASSED_PROBE_MS = 30_000;
/** Long enough for a launch's retries, and the launches behind it, to share one failed probe. */
const FAILED_PROBE_MS = 5000;
const IMAGE_FIX = 'Set proxy_image to an image with Node 26 or later that the engine has or can pull.';

type Program = ReturnType<typeof proxyProgram>;
/** What one sandbox may reach. With the sandbox's name and address, it becomes the proxy's `Grant`. */
type Permit = Pick<Grant, 'key' | 'allow' | 'anyHost'>;
/** No execution has this key. */
const NO_EXECUTION = 0;

/** The isolation as it was found to be, with the proxy program that was wanted. */
interface Secured {
  state: IsolationState;
  program: Program;
}

export class Unenforceable extends LaunchError {
  constructor(cause: string, fix: string, reason: LaunchError['reason'] = 'container_create') {
    super(reason, `deny_network cannot be enforced. ${cause}`, fix);
  }
}

interface Dependencies extends Pick<ContractStores, 'runs' | 'engine' | 'meta' | 'log'> {
  isolation: NetworkIsolation;
  networkRecord: NetworkRecord;
  settings: Pick<Settings, 'environment' | 'sweep_interval' | 'standby_ttl' | 'blocked_ranges' | 'proxy_image'>;
}

/** Keeps the network isolation in place and probed, and tells the proxy which sandbox may reach which hosts. */
export class EgressController implements Feature {
  readonly #oneAtATime = pLimit(1);
  readonly #tasks: PeriodicTasks;
  readonly #upstream: Upstream;
  /** By the name of the sandbox. */
  readonly #permits = new Map<string, Permit>();
  #addresses = new Map<string, string>();
  #program: Program | undefined;
  #connection: ProxyConnection | undefined;
  #secured: (Secured & { startedAt: number }) | undefined;
  #lastProbe: { at: number; fault: ProbeFault | undefined } | undefined;
  #usedAt = steadyNow();
  #hasLoadedPermits = false;
  #periodicCheck: PeriodicTask | undefined;

  constructor(private readonly deps: Dependencies) {
    this.#tasks = new PeriodicTasks(deps.log);
    this.#upstream = corporateProxyOf(deps.settings.environment, process.env);
  }

  start(): void {
    const { runs, settings } = this.deps;
    const schedule = { interval: Math.min(settings.sweep_interval, CHECK_INTERVAL_MS), debounce: 100 };
    this.#periodicCheck = this.#tasks.start('checking the proxy', schedule, () => this.#check());
    runs.engineHealth.on('up', this.#periodicCheck.trigger);
  }

  stop(): void {
    void this.#tasks.stop();
  }

  /** A new sandbox may have the address of an old one, whose permit must be withdrawn from the proxy. */
  async afterCreate({ offline }: Pick<Shape, 'offline'>): Promise<void> {
    if (offline) await this.#whenSecured(() => undefined);
  }

  /** Lets a sandbox reach some hosts, once a probe has shown that it reaches nothing else. */
  admit(sandbox: string, permit: Permit): Promise<ProxyAccess> {
    return this.#whenSecured(async (secured) => {
      // A sandbox that has stopped needs no permit. Its launch fails later, with the real cause.
      if (this.#addresses.has(sandbox)) this.#permits.set(sandbox, permit);
      else if ((await this.deps.engine.sandboxes.status(sandbox)).state === 'running')
        throw new Unenforceable('The sandbox is not on the offline network.', 'Run it again.');
      const [hostname] = await Promise.all([this.deps.isolation.hostname(sandbox), this.#syncProxy(secured)]);
      const ownHosts = [hostname, this.#addresses.get(sandbox)].filter((host) => host !== undefined);
      return { url: `http://${secured.state.address}:${PROXY_PORT}`, ownHosts };
    });
  }

  /**
   * Lets a sandbox in which no agent has run reach any host, while `task` runs. The proxy has then closed its
   * connections. If this rejects, the sandbox must be discarded.
   */
  async lend<T>(sandbox: string, task: (proxyVariables: Map<string, string>) => Promise<T>): Promise<T> {
    const variables = new Map<string, string>();
    useProxy(variables, await this.admit(sandbox, { key: NO_EXECUTION, allow: [], anyHost: true }));
    const result = await task(variables).finally(() => this.#permits.delete(sandbox));
    await this.#whenSecured((secured) => this.#syncProxy(secured));
    return result;
  }

  /** Brings an execution's record up to date. A proxy that cannot be reached has let nothing through. */
  async catchUp(key: number): Promise<void> {
    if (this.#hasLoadedPermits && ![...this.#permits.values()].some((permit) => permit.key === key)) return;
    await this.#whenSecured(() => undefined).catch((error: unknown) => {
      if (!(error instanceof LaunchError)) throw error;
    });
  }

  /** Checks the isolation while any sandbox has a permit, and removes a proxy that has long been unused. */
  async #check(): Promise<void> {
    const { meta, runs, settings } = this.deps;
    if (!runs.engineHealth.facts || !meta.get(HAS_PROXY)) return;
    await this.#oneAtATime(async () => {
      if (this.#permits.size > 0) return;
      await this.#refreshSandboxes();
      if (this.#addresses.size > 0) this.#usedAt = steadyNow();
      else if (steadyNow() - this.#usedAt > settings.standby_ttl) await this.#removeProxy();
    });
    if (this.#permits.size > 0) await this.#whenSecured(() => undefined);
  }

  /** Checks the isolation afresh, and then calls `task`. Concurrent callers share one check. */
  #whenSecured<T>(task: (secured: Secured) => T | Promise<T>): Promise<T> {
    const calledAt = steadyNow();
    return this.#oneAtATime(async () => {
      try {
        if (!this.#secured || this.#secured.startedAt < calledAt)
          this.#secured = { startedAt: steadyNow(), ...(await this.#secure()) };
        return await task(this.#secured);
      } catch (error) {
        this.#program = undefined;
        this.#secured = undefined;
        if ([EngineUnavailable, NoCapacity, Unenforceable].some((kind) => error instanceof kind)) throw error;
        const hint = error instanceof LaunchError ? error.hint : `See the engine's own log. ${IMAGE_FIX}`;
        throw new Unenforceable((error as Error).message, hint);
      }
    });
  }

  /** Puts the rules and the proxy in place, and probes them. It throws if the isolation does not hold. */
  async #secure(): Promise<Secured> {
    const { isolation, meta, networkRecord } = this.deps;
    // A lapse since the last check also affects an agent that has just exited.
    const earlierPermits = [...this.#permits.values()];
    await this.#refreshSandboxes();
    const recordLapse = (cause: string): void => {
      for (const { key } of [...earlierPermits, ...this.#permits.values()]) networkRecord.recordLapse(key, cause);
    };
    const program = this.#program ?? (await this.#findProgram());
    this.#program = program;
    if (!meta.get(HAS_PROXY)) meta.set(HAS_PROXY, 'raised');
    this.#usedAt = steadyNow();

    const ensure = async (): Promise<Secured> => {
      const state = await isolation.ensure(program);
      if (state.rules === 'mended') {
        recordLapse("The firewall's rules went missing while it ran, and were put back.");
        this.#lastProbe = undefined;
      }
      return { state, program };
    };
    let secured = await ensure();
    const digest = await this.#syncProxy(secured).catch(() => undefined);
    // A proxy that does not answer is replaced at once. One that is only out of date is replaced when it is unused.
    if (!digest || (digest !== program.digest && this.#permits.size === 0)) {
      await isolation.removeProxy();
      secured = await ensure();
      await this.#syncProxy(secured);
    }

    const fault = await this.#probe(secured);
    if (fault?.leaks) recordLapse(`${fault.message} ${secured.state.fix}`);
    if (fault) throw new Unenforceable(fault.message, secured.state.fix);
    return secured;
  }

  async #probe({ state, program }: Secured): Promise<ProbeFault | undefined> {
    const maxAgeIfPassed = state.rules === 'unknown' ? PASSED_PROBE_MS : Infinity;
    const maxAge = this.#lastProbe?.fault ? FAILED_PROBE_MS : maxAgeIfPassed;
    if (!this.#lastProbe || steadyNow() - this.#lastProbe.at > maxAge) {
      const fault = probeFault(await this.deps.isolation.probe(program));
      this.#lastProbe = { fault, at: steadyNow() };
    }
    return this.#lastProbe.fault;
  }

  /** A permit is dropped with its sandbox, so that the next sandbox with the same address never gets it. */
  async #refreshSandboxes(): Promise<void> {
    const { isolation, networkRecord, runs } = this.deps;
    this.#addresses = await isolation.addresses();
    const launchedEarlier = this.#hasLoadedPermits ? [] : runs.executions.inStates('starting', 'running');
    for (const { key, sandbox } of launchedEarlier) {
      const allow = networkRecord.allowed(key);
      if (sandbox && allow) this.#permits.set(sandbox, { key, allow });
    }
    this.#hasLoadedPermits = true;
    for (const sandbox of this.#permits.keys()) if (!this.#addresses.has(sandbox)) this.#permits.delete(sandbox);
  }

  /** Sends the proxy every permit, and records what it has blocked. Resolves to the digest of its program. */
  async #syncProxy({ state, program }: Secured): Promise<string> {
    const { engine, networkRecord, settings } = this.deps;
    const grants = [...this.#permits].map(([sandbox, permit]) => ({
      ...permit,
      sandbox,
      address: this.#addresses.get(sandbox) ?? '',
    }));
    const order: ProxyConfig = { grants, blockedRanges: settings.blocked_ranges, upstream: this.#upstream };
    let reply = await this.#connection?.send(order);
    if (!reply) {
      // The proxy may have been replaced, or the engine restarted, so the last probe no longer counts.
      this.#lastProbe = undefined;
      this.#connection = undefined;
      const channel = await engine.sandboxes.exec(state.proxy, [...program.command, 'control']);
      this.#connection = new ProxyConnection(channel, () => this.#periodicCheck?.trigger());
      reply = await this.#connection.send(order);
    }
    if (!reply) throw new Unenforceable('The proxy does not answer.', IMAGE_FIX);
    for (const blocks of reply.blocks) networkRecord.recordBlocks(blocks);
    return reply.digest;
  }

  /** An image that the engine already has is not pulled, since the one that Compose builds is in no registry. */
  async #findProgram(): Promise<Program> {
    const { engine, log, runs, settings } = this.deps;
    const fault = upstreamFault(this.#upstream);
    if (fault) log.warn(fault);
    try {
      const name = settings.proxy_image;
      return proxyProgram((await engine.images.find(name)) ?? (await runs.images.resolve(name)).image);
    } catch (error) {
      if (!(error instanceof LaunchError)) throw error;
      throw new Unenforceable(`Its proxy has no image: ${error.message}`, IMAGE_FIX, error.reason);
    }
  }

  async #removeProxy(): Promise<void> {
    this.#connection?.close();
    this.#connection = undefined;
    this.#program = undefined;
    this.#secured = undefined;
    await this.deps.isolation.removeProxy();
    this.deps.meta.delete(HAS_PROXY);
  }
}
