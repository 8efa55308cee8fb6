import type { Settings } from '../../config/settings.js';

type Shared =
  'pull_policy' | 'pull_timeout' | 'pull_stall_timeout' | 'image_entrypoint' | 'image_mappings' | 'cancel_grace';
type Limits = 'shm_size' | 'disk_quota' | 'hardening' | 'oci_runtime';

export type KubernetesSettings = Pick<
  Settings,
  Extract<keyof Settings, `kubernetes_${string}`> | Shared | Limits | 'volumes' | 'network' | 'mtu'
>;

/** What the settings ask for and this engine cannot give. */
export function settingWarnings(settings: KubernetesSettings): string[] {
  const { volumes, network, mtu, pull_policy, image_entrypoint } = settings;
  return [
    volumes.length > 0 && 'Pods do not get the volumes setting. Put volumes in kubernetes_pod_template.',
    (network ?? mtu) !== undefined && "Pods are on the cluster's network. Unset network and mtu.",
    pull_policy === 'never' &&
      image_entrypoint &&
      "Under pull_policy never no registry is asked, so no image's ENTRYPOINT is known. Set image_entrypoint to false.",
  ].filter((warning) => warning !== false);
}
