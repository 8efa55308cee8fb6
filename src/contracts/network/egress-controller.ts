import pLimit from 'p-limit';
import { PeriodicTasks } from '../../runs/scheduling/periodic-tasks.js';
import { Meta } from '../../db/meta.js';
import { EngineUnavailable, LaunchError, NoCapacity } from '../../engine/errors.js';
import type { IsolationState, NetworkIsolation } from '../../engine/isolation.js';
import { type Grant, type Order, PROXY_PORT, type Upstream } from '../../proxy/protocol.js';
import type { EnforcerDependencies } from '../contracts.js';
import { upstreamFault, upstreamOf } from './allow-list.js';
import type { NetworkRecord } from './network-record.js';
import { probeFault, type ProbeFault } from './probe-result.js';
import { ProxyConnection } from './proxy-connection.js';
import { proxyProgram } from './proxy-program.js';

/** Set while there may be a proxy, so that a runtime with no use for one never asks the engine about it. */
const RAISED = 'network_proxy';
const LAUNCHED = "WHERE state IN ('starting', 'running') AND verdict IS NOT NULL";
const TEND_MS = 5000;
/** How long a probe stands in for rules that cannot be read. */
const PASS_STANDS_MS = 30_000;
/** Long enough for a launch's retries, and the launches behind it, to share one failed probe. */
const FAULT_STANDS_MS = 5000;
const IMAGE_FIX = 'Set proxy_image to an image with Node 20 or later that the engine has or can pull.';

type Program = ReturnType<typeof proxyProgram>;
type Pass = Pick<Grant, 'key' | 'allow'>;

export function unenforceable(cause: string, fix: string): LaunchError {
  return new LaunchError('container_create', `deny_network cannot be enforced. ${cause}`, fix);
}

/** Keeps the fence up and probed, and the proxy told which sandbox may reach what. All that it does takes turns. */
export class EgressController {
  readonly #turn = pLimit(1);
  readonly #meta: Meta;
  readonly #upstream: Upstream;
  /** By sandbox. */
  readonly #passes = new Map<string, Pass>();
  #addresses = new Map<string, string>();
  #program: Program | undefined;
  #link: ProxyConnection | undefined;
  #secured: { from: number; raised: IsolationState; program: Program } | undefined;
  #probed: { at: number; fault: ProbeFault | undefined } | undefined;
  #usedAt = Date.now();
  #restored = false;
  #hurry: (() => void) | undefined;

  constructor(
    private readonly isolation: NetworkIsolation,
    private readonly record: NetworkRecord,
    private readonly deps: EnforcerDependencies,
  ) {
    const { runtime, settings } = deps;
    this.#upstream = upstreamOf(settings.environment, process.env);
    this.#meta = new Meta(runtime.db);

    runtime.engineHealth.on('up', () => {
      if (this.#meta.get(RAISED)) this.#tendSoon();
    });
  }

  /** Withdraws what the last holder of a new sandbox's address was allowed. */
  refresh(): Promise<void> {
    return this.#whenSecure(() => undefined);
  }

  /** Lets a sandbox reach some hosts, once a probe has shown that it reaches nothing else. Gives the proxy's URL. */
  admit(sandbox: string, pass: Pass): Promise<string> {
    return this.#whenSecure(async (raised, program) => {
      // One that has stopped needs no pass, and whoever tries to use it finds that out.
      if (this.#addresses.has(sandbox)) this.#passes.set(sandbox, pass);
      else if ((await this.deps.engine.sandboxes.status(sandbox)).state === 'running')
        throw unenforceable('The sandbox is not on the offline network.', 'Run it again.');
      await this.#tell(raised, program);
      return `http://${raised.address}:${PROXY_PORT}`;
    });
  }

  /** Brings an execution's record up to date. A proxy that cannot be reached has let nothing through. */
  async catchUp(key: number): Promise<void> {
    if (this.#restored && ![...this.#passes.values()].some((pass) => pass.key === key)) return;
    await this.#whenSecure(() => undefined).catch((error: unknown) => {
      if (!(error instanceof LaunchError)) throw error;
    });
  }

  #tendSoon(): void {
    const schedule = { every: Math.min(this.deps.settings.sweep_interval, TEND_MS), settle: 100 };
    this.#hurry ??= new PeriodicTasks(this.deps.log).start('tending the proxy', schedule, () => this.#tend());
    this.#hurry();
  }

  async #tend(): Promise<void> {
    if (!this.deps.runtime.engineHealth.facts || !this.#meta.get(RAISED)) return;
    await this.#turn(async () => {
      if (this.#passes.size > 0) return;
      await this.#survey();
      if (this.#addresses.size > 0) this.#usedAt = Date.now();
      else if (Date.now() - this.#usedAt > this.deps.settings.standby_ttl) await this.#removeProxy();
    });
    if (this.#passes.size > 0) await this.#whenSecure(() => undefined);
  }

  /** Those who ask while a round is under way share the next one. */
  #whenSecure<T>(work: (raised: IsolationState, program: Program) => T | Promise<T>): Promise<T> {
    const asked = performance.now();
    return this.#turn(async () => {
      try {
        if (!this.#secured || this.#secured.from < asked)
          this.#secured = { from: performance.now(), ...(await this.#secure()) };
        return await work(this.#secured.raised, this.#secured.program);
      } catch (error) {
        this.#program = this.#secured = undefined;
        if (error instanceof EngineUnavailable || error instanceof NoCapacity) throw error;
        const { message } = error as Error;
        if (!(error instanceof LaunchError)) throw unenforceable(message, `See the engine's own log. ${IMAGE_FIX}`);
        throw message.startsWith('deny_network') ? error : unenforceable(message, error.hint);
      }
    });
  }

  async #secure(): Promise<{ raised: IsolationState; program: Program }> {
    // An agent that has just exited was there for whatever has happened since the last round.
    const exposed = [...this.#passes.values()];
    await this.#survey();
    const lapsed = (cause: string): void => {
      for (const { key } of [...exposed, ...this.#passes.values()]) this.record.lapsed(key, cause);
    };
    const program = (this.#program ??= await this.#findProgram());
    if (!this.#meta.get(RAISED)) this.#meta.set(RAISED, 'raised');
    if (!this.#hurry) this.#tendSoon();
    this.#usedAt = Date.now();

    const ensure = async (): Promise<IsolationState> => {
      const raised = await this.isolation.ensure(program);
      if (raised.rules !== 'mended') return raised;
      lapsed("The firewall's rules went missing while it ran, and were put back.");
      this.#probed = undefined;
      return raised;
    };
    let raised = await ensure();
    const digest = await this.#tell(raised, program).catch(() => undefined);
    // One that does not answer is replaced at once, and one that is only out of date when nobody is using it.
    if (!digest || (digest !== program.digest && this.#passes.size === 0)) {
      await this.isolation.removeProxy();
      raised = await ensure();
      await this.#tell(raised, program);
    }

    const fault = await this.#probe(raised, program);
    if (fault?.leaks) lapsed(`${fault.message} ${raised.fix}`);
    if (fault) throw unenforceable(fault.message, raised.fix);
    return { raised, program };
  }

  async #probe({ rules }: IsolationState, program: Program): Promise<ProbeFault | undefined> {
    const stands = this.#probed?.fault ? FAULT_STANDS_MS : rules === 'unknown' ? PASS_STANDS_MS : Infinity;
    if (!this.#probed || Date.now() - this.#probed.at > stands) {
      const fault = probeFault(await this.isolation.probe(program));
      this.#probed = { fault, at: Date.now() };
    }
    return this.#probed.fault;
  }

  /** Learns which sandboxes are there. A pass goes with its sandbox, and so never to the next holder of an address. */
  async #survey(): Promise<void> {
    this.#addresses = await this.isolation.addresses();
    for (const { key, sandbox } of this.#restored ? [] : this.deps.runtime.executions.select(LAUNCHED)) {
      const allow = this.record.allowed(key);
      if (sandbox && allow) this.#passes.set(sandbox, { key, allow });
    }
    this.#restored = true;
    for (const sandbox of this.#passes.keys()) if (!this.#addresses.has(sandbox)) this.#passes.delete(sandbox);
  }

  /** Gives the proxy every grant, records what it has blocked, and says which program it runs. */
  async #tell({ proxy }: IsolationState, { command }: Program): Promise<string> {
    const { engine, settings } = this.deps;
    const order: Order = {
      grants: [...this.#passes].map(([sandbox, pass]) => ({
        ...pass,
        sandbox,
        address: this.#addresses.get(sandbox) ?? '',
      })),
      blockedRanges: settings.blocked_ranges,
      upstream: this.#upstream,
    };
    let reply = await this.#link?.send(order);
    if (!reply) {
      // This may be another proxy, or an engine that has restarted, so the last probe no longer speaks for it.
      this.#probed = this.#link = undefined;
      this.#link = new ProxyConnection(await engine.sandboxes.exec(proxy, [...command, 'control']), () =>
        this.#tendSoon(),
      );
      reply = await this.#link.send(order);
    }
    if (!reply) throw unenforceable('The proxy does not answer.', IMAGE_FIX);
    for (const blocks of reply.blocks) this.record.blocked(blocks);
    return reply.digest;
  }

  /** An image that the engine has is used as it is, since Compose's is in no registry. */
  async #findProgram(): Promise<Program> {
    const { engine, log, runtime, settings } = this.deps;
    const fault = upstreamFault(this.#upstream);
    if (fault) log.warn(fault);
    try {
      const name = settings.proxy_image;
      return proxyProgram((await engine.images.find(name)) ?? (await runtime.images.resolve(name)).image);
    } catch (error) {
      if (!(error instanceof LaunchError)) throw error;
      const { message, hint } = unenforceable(`Its proxy has no image: ${error.message}`, IMAGE_FIX);
      throw new LaunchError(error.reason, message, hint);
    }
  }

  async #removeProxy(): Promise<void> {
    this.#link?.close();
    this.#link = this.#program = this.#secured = undefined;
    await this.isolation.removeProxy();
    this.#meta.delete(RAISED);
  }
}
