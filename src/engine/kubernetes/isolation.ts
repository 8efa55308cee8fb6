import { isDeepStrictEqual } from 'node:util';
import type { V1LabelSelector, V1NetworkPolicy, V1Service } from '@kubernetes/client-node';
import { CANARY_PORT, PROXY_PORT } from '../../proxy/protocol.js';
import { LaunchError } from '../errors.js';
import { tolerate } from '../http-error.js';
import type { IsolationState, NetworkIsolation, ProxyProgram } from '../isolation.js';
import { INSTANCE_LABEL, type Names } from '../names.js';
import type { Shape } from '../sandboxes.js';
import { ApiError, type KubernetesClient } from './client.js';
import { OFFLINE_LABEL, type PodState } from './pod-state.js';
import type { PodWatch } from './pod-watch.js';
import type { Pods } from './pods.js';

const MEMORY = 512 * 2 ** 20;
const FIX = 'Use a network plugin that enforces NetworkPolicy, such as Calico or Cilium.';
const EXEMPT = `Have its podSelector leave out pods with the label ${OFFLINE_LABEL}.`;

interface Dependencies {
  client: KubernetesClient;
  watch: PodWatch;
  pods: Pods;
  names: Names;
}

const shapeOf = ({ image, files }: ProxyProgram): Shape => ({
  role: 'agent',
  image,
  files,
  sidecars: [],
  memory: MEMORY,
});

export function selects(selector: V1LabelSelector | undefined, labels: Record<string, string>): boolean {
  if (Object.entries(selector?.matchLabels ?? {}).some(([key, value]) => labels[key] !== value)) return false;
  return (selector?.matchExpressions ?? []).every(({ key, operator, values }) => {
    const has = Object.hasOwn(labels, key) && (operator.endsWith('In') ? !!values?.includes(labels[key] ?? '') : true);
    return has === (operator === 'In' || operator === 'Exists');
  });
}

/** Two NetworkPolicies, a proxy pod, and a Service that keeps the proxy's address when its pod is made again. */
export class KubernetesIsolation implements NetworkIsolation {
  readonly #proxy: { name: string; labels: Record<string, string> };
  readonly #policies: { metadata: { name: string }; spec: object }[];

  constructor(private readonly deps: Dependencies) {
    const { names } = deps;
    this.#proxy = { name: names.of('proxy'), labels: names.labels('proxy') };
    const proxy = { matchLabels: this.#proxy.labels };
    const offline = { matchLabels: { [INSTANCE_LABEL]: names.instance, [OFFLINE_LABEL]: 'true' } };
    const port = (number: number): object => ({ protocol: 'TCP', port: number });
    const out = [{ to: [{ podSelector: proxy }], ports: [port(PROXY_PORT)] }];
    // The proxy's policy admits the canary port, so that only the sandbox's egress rule can be what stops the probe.
    const into = [{ from: [{ podSelector: offline }], ports: [port(PROXY_PORT), port(CANARY_PORT)] }];
    const metadata = { name: names.of('offline'), labels: names.labels('offline') };
    this.#policies = [
      { metadata, spec: { podSelector: offline, policyTypes: ['Ingress', 'Egress'], egress: out } },
      { metadata: this.#proxy, spec: { podSelector: proxy, policyTypes: ['Ingress'], ingress: into } },
    ];
  }

  async ensure(program: ProxyProgram): Promise<IsolationState> {
    const { client } = this.deps;
    try {
      const all = await client.all<V1NetworkPolicy>('networkpolicies');
      const missing = this.#policies.filter(
        ({ metadata, spec }) =>
          !all.some((found) => found.metadata?.name === metadata.name && isDeepStrictEqual(found.spec, spec)),
      );
      for (const policy of missing) await client.put('networkpolicies', policy);
      const held = missing.length === 0 && this.#conflictingPolicies(all).length === 0;
      const [address] = await Promise.all([this.#ensureService(), this.#ensureProxy(program)]);
      return { proxy: this.#proxy.name, address, rules: held ? 'held' : 'mended', fix: FIX };
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      const message = `Cannot set deny_network up: ${error.message}`;
      throw new LaunchError('container_create', message, 'Run: oz-runtime doctor');
    }
  }

  removeProxy(): Promise<void> {
    return this.deps.pods.remove(this.#proxy.name);
  }

  hostname(sandbox: string): Promise<string> {
    return Promise.resolve(sandbox);
  }

  async addresses(): Promise<Map<string, string>> {
    const running = (await this.deps.watch.all()).filter(
      ({ offline, status }) => offline && status.state === 'running',
    );
    // A node can reuse an address before it reports that the previous pod ended. Until then, neither pod gets it.
    const holders = new Map<string | undefined, number>();
    for (const { address } of running) holders.set(address, (holders.get(address) ?? 0) + 1);
    return new Map(
      running.flatMap(({ name, role, address }) =>
        role === 'agent' && address && holders.get(address) === 1 ? [[name, address]] : [],
      ),
    );
  }

  async probe(program: ProxyProgram): Promise<string> {
    const { client, pods } = this.deps;
    const [conflicting] = this.#conflictingPolicies(await client.all<V1NetworkPolicy>('networkpolicies'));
    if (conflicting)
      throw new LaunchError('container_create', `The NetworkPolicy ${conflicting} lets its pods out.`, EXEMPT);
    const [address, proxy] = await Promise.all([this.#ensureService(), this.#ensureProxy(program)]);
    const targets = [`proxy=${address}:${PROXY_PORT}`, `neighbour=${proxy.address}:${CANARY_PORT}`];
    const plan = { shape: { ...shapeOf(program), offline: true }, command: [...program.command, 'probe', ...targets] };
    return pods.probe(plan, (pod) => pods.outputOf(pod));
  }

  /** Removes the Service and the policies. A 403 is ignored, since a runtime without those rights never made them. */
  async purge(): Promise<void> {
    const { client } = this.deps;
    await client.delete('services', this.#proxy.name).catch(tolerate(403));
    for (const { metadata } of this.#policies)
      await client.delete('networkpolicies', metadata.name).catch(tolerate(403));
  }

  /** Names the other policies that allow an offline pod any egress. Policies add up, and the probe may miss one. */
  #conflictingPolicies(all: V1NetworkPolicy[]): string[] {
    const { names, pods } = this.deps;
    const labels = { ...pods.template.metadata.labels, ...names.labels('agent'), [OFFLINE_LABEL]: 'true' };
    return all
      .filter(
        ({ spec }) => spec?.egress?.length && spec.policyTypes?.includes('Egress') && selects(spec.podSelector, labels),
      )
      .flatMap(({ metadata }) => metadata?.name ?? [])
      .filter((name) => !this.#policies.some(({ metadata }) => metadata.name === name));
  }

  async #ensureService(): Promise<string> {
    const { client } = this.deps;
    const spec = { selector: this.#proxy.labels, ipFamilies: ['IPv4'], ports: [{ port: PROXY_PORT }] };
    const service =
      (await client.find<V1Service>('services', this.#proxy.name)) ??
      (await client.json<V1Service>('POST', 'services', { body: { metadata: this.#proxy, spec } }));
    return service.spec?.clusterIP ?? '';
  }

  async #ensureProxy(program: ProxyProgram): Promise<PodState> {
    const { pods, watch } = this.deps;
    const { name } = this.#proxy;
    const pod = await watch.get(name);
    if (pod?.status.state === 'running' && !pod.silent && !pod.disruption) return pod;
    if (pod) await pods.remove(name);
    return pods.start({ name, role: 'proxy', shape: shapeOf(program), command: [...program.command, 'serve'] });
  }
}
