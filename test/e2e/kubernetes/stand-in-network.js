import { execFileSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { tolerate } from '#src/engine/http-error.js';
import { KubernetesClient } from '#src/engine/kubernetes/client.js';
import { selects } from '#src/engine/kubernetes/isolation.js';

const NODES = [1, 2];

function apply(node, nat, filter) {
  const chains = ':INPUT ACCEPT\n:FORWARD ACCEPT';
  const input = ['*nat', ...nat, 'COMMIT', '*filter', chains, ...filter, 'COMMIT', ''].join('\n');
  execFileSync('nsenter', [`--net=/run/netns/node-${node}`, 'iptables-restore'], { input });
}

/** The rules for one pod's way out. Of a policy's peers, it knows only pod selectors. */
function egressOf(pod, pods, policies) {
  const from = `-s ${pod.status.podIP}`;
  const own = policies.filter(
    ({ spec }) => spec.policyTypes.includes('Egress') && selects(spec.podSelector, pod.metadata.labels),
  );
  if (own.length === 0) return [`${from} -j ACCEPT`];
  return own
    .flatMap(({ spec }) => spec.egress ?? [])
    .flatMap(({ to = [], ports = [] }) =>
      pods
        .filter(({ metadata }) => to.some(({ podSelector }) => podSelector && selects(podSelector, metadata.labels)))
        .flatMap(({ status }) =>
          ports.map(({ port }) => `${from} -d ${status.podIP} -p tcp --dport ${port} -j ACCEPT`),
        ),
    );
}

/**
 * Stands in for kube-proxy for the proxies' Services, and while `enforcing` is set, for a network plugin that enforces
 * egress policies. Its rules are in the nodes' own network namespaces. A pod that it has not seen yet can send nothing.
 */
export function standInNetwork(t) {
  const network = { enforcing: false };
  const client = new KubernetesClient();
  let [stopped, last] = [false, ''];
  const round = async () => {
    const pods = (await client.all('pods')).filter(({ status }) => status.podIP);
    const policies = await client.all('networkpolicies');
    const nat = [];
    for (const { metadata, status } of pods.filter((pod) => pod.metadata.labels['oz-runtime.role'] === 'proxy')) {
      const service = await client.json('GET', `services/${metadata.name}`).catch(tolerate(404));
      if (service) nat.push(`-A PREROUTING -d ${service.spec.clusterIP} -j DNAT --to-destination ${status.podIP}`);
    }
    const rules = [
      '-m conntrack --ctstate ESTABLISHED -j ACCEPT',
      ...pods.flatMap((pod) => egressOf(pod, pods, policies)),
      '-i pods -j DROP',
    ];
    const filter = network.enforcing
      ? ['INPUT', 'FORWARD'].flatMap((chain) => rules.map((rule) => `-A ${chain} ${rule}`))
      : [];
    if (last !== (last = [nat, filter].join())) for (const node of NODES) apply(node, nat, filter);
  };
  const running = (async () => {
    while (!stopped) await round().then(() => sleep(200));
    for (const node of NODES) apply(node, [], []);
  })();
  t.teardown(() => ((stopped = true), running));
  return network;
}
