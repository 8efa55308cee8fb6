import { Type } from 'typebox';
import { Choice, Count, Duration, ImageReference, Matching, Size, Text } from './values.js';

const { Optional } = Type;

export const KubernetesSettings = {
  kubernetes_namespace: Optional(
    Matching(/^[a-z\d]([a-z\d-]{0,61}[a-z\d])?$/, 'the name of a namespace, in lower case', {
      description: "Where [Kubernetes](kubernetes.md) runs the pods. Unset, the kubeconfig's namespace.",
    }),
  ),
  kubernetes_pod_template: Optional(
    Text({ description: 'A YAML file with the `metadata` and `spec` that every pod starts from.' }),
  ),
  kubernetes_request_percent: Count(1, 100, {
    default: '25',
    description: "How much of a run's `memory` and `cpus` its pod reserves.",
  }),
  kubernetes_schedule_timeout: Duration(1000, {
    default: '10m',
    description: 'How long a pod may wait for a node, a volume or room in a quota.',
  }),
  kubernetes_node_timeout: Duration(0, {
    default: '5m',
    description: 'How long a node may be unreachable before its runs count as lost.',
  }),
  kubernetes_storage_class: Optional(
    Text({ description: "For the workspaces of runs under a contract. Unset, the cluster's default." }),
  ),
  kubernetes_workspace_size: Size(2 ** 20, { default: '20GiB', description: 'The claim for each such workspace.' }),
  kubernetes_helper_image: ImageReference('busybox:musl', {
    default: 'busybox:1.37-musl',
    description: 'An image with a static `/bin/busybox`, which copies sidecars.',
  }),
  kubernetes_image_volumes: Choice(['auto', 'off'], {
    default: 'auto',
    description: '`auto` mounts sidecars as image volumes if a probe shows that those work; `off` always copies.',
  }),
  kubernetes_http_registries: Type.Array(Text(), {
    default: [],
    description: 'Registries, as `HOST:PORT`, that have no TLS. One on loopback needs no entry.',
  }),
};
