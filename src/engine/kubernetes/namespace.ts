import type { V1ResourceQuota, V1SelfSubjectAccessReview } from '@kubernetes/client-node';
import { tolerate } from '../http-error.js';
import type { KubernetesClient } from './client.js';

/** All that the engine asks of the API server. deploy/kubernetes/rbac.yaml grants just this. */
export const RIGHTS: Record<string, string[]> = {
  pods: ['create', 'get', 'list', 'watch', 'patch', 'delete'],
  'pods/attach': ['get', 'create'],
  'pods/exec': ['get', 'create'],
  'pods/log': ['get'],
  configmaps: ['create', 'get', 'list', 'update', 'delete'],
  persistentvolumeclaims: ['create', 'list', 'delete'],
  events: ['list'],
  resourcequotas: ['list'],
  services: ['create', 'get', 'delete'],
  networkpolicies: ['create', 'list', 'update', 'delete'],
};

/** A namespace cannot see the nodes, so one with no quota is assumed to have this much, which is enough for 32 runs. */
const UNKNOWN_MEMORY = 64 * 2 ** 30;

/** The rights that the runtime lacks, each as a verb and a resource. */
export async function missingRights(client: KubernetesClient): Promise<string[]> {
  const { namespace } = await client.location();
  const ask = async (verb: string, name: string): Promise<string[]> => {
    const [resource, subresource] = name.split('/');
    const group = resource === 'networkpolicies' ? 'networking.k8s.io' : '';
    const body = { spec: { resourceAttributes: { namespace, verb, group, resource, subresource } } };
    const path = '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews';
    const review = await client.json<V1SelfSubjectAccessReview>('POST', path, { body });
    return review.status?.allowed ? [] : [`${verb} ${name}`];
  };
  const answers = Object.entries(RIGHTS).flatMap(([name, verbs]) => verbs.map((verb) => ask(verb, name)));
  return (await Promise.all(answers)).flat();
}

/** How much memory the namespace's pods may reserve, if each reserves `percent` of its limit. */
export async function namespaceMemory(client: KubernetesClient, percent: number): Promise<number> {
  const { quantityToScalar } = await import('@kubernetes/client-node/dist/util.js');
  const quotas = (await client.all<V1ResourceQuota>('resourcequotas').catch(tolerate(403))) ?? [];
  const shares = { memory: 1, 'requests.memory': 1, 'limits.memory': percent / 100 };
  // A quota with a scope may be for other pods.
  const caps = quotas
    .filter(({ spec }) => !spec?.scopes && !spec?.scopeSelector)
    .flatMap(({ spec }) =>
      Object.entries(shares).map(([name, share]) => Number(quantityToScalar(spec?.hard?.[name] ?? '0')) * share),
    )
    .filter((cap) => cap > 0);
  return caps.length > 0 ? Math.min(...caps) : UNKNOWN_MEMORY;
}
