import type { NetworkInspectInfo } from 'dockerode';
import type { Settings } from '../../config/settings.js';
import { parseVolume } from '../../config/volumes.js';
import type { Warning } from '../engine.js';
import type { DockerClient } from './client.js';

const ETHERNET_MTU = 1500;
export const MTU_OPTION = 'com.docker.network.driver.mtu';

/** The parts of `GET /info` that decide how a container is made. */
export interface DockerInfo {
  NCPU: number;
  MemTotal: number;
  MemoryLimit: boolean;
  SwapLimit: boolean;
  CpuCfsQuota: boolean;
  CPUShares: boolean;
  PidsLimit: boolean;
  DockerRootDir: string;
  SystemTime: string;
  LiveRestoreEnabled?: boolean;
  DefaultRuntime?: string;
  Runtimes?: Record<string, unknown>;
  DriverStatus?: [string, string][] | null;
  /** Docker reports this from 28.1 on. */
  FirewallBackend?: { Driver?: string };
  RegistryConfig?: { Mirrors?: string[] | null } | null;
  Plugins?: { Log?: string[] };
}

/** What the Docker or Podman daemon says about itself. */
export interface Daemon {
  podman: boolean;
  version: string;
  /** The daemon's platform, such as `linux/amd64`, which may differ from this process's. */
  platform: string;
  info: DockerInfo;
  /** The MTU of the default bridge. The daemon's own `mtu` setting applies to no other network. */
  defaultMtu: number;
}

export const isGvisor = (ociRuntime = ''): boolean => /runsc|gvisor/.test(ociRuntime);

export function mtuOf(network: NetworkInspectInfo | undefined): number {
  return Number(network?.Options?.[MTU_OPTION] ?? network?.Options?.mtu) || ETHERNET_MTU;
}

export async function readDaemon(client: DockerClient): Promise<Daemon> {
  const { Version, Os, Arch, Components = [] } = await client.negotiate();
  const info = await client.json<DockerInfo>('GET', '/info');
  const defaultMtu = mtuOf(await client.find<NetworkInspectInfo>('/networks/bridge'));
  const podman = Components.some(({ Name }) => Name.startsWith('Podman'));
  return { podman, version: Version, platform: `${Os}/${Arch}`, info, defaultMtu };
}

/** Names what the settings ask for and this daemon cannot give. */
export function settingWarnings({ info }: Daemon, settings: Settings): Warning[] {
  const limits = { memory: info.MemoryLimit, cpu: info.CpuCfsQuota, pids: info.PidsLimit };
  const warnings = Object.entries(limits)
    .filter(([, supported]) => !supported)
    .map(([name]): Warning => [
      `The engine cannot enforce ${name} limits.`,
      `Enable or delegate the ${name} cgroup controller.`,
    ]);
  if (settings.disk_quota && info.DriverStatus?.some(([, value]) => value.startsWith('io.containerd.snapshotter'))) {
    warnings.push(['The containerd image store does not enforce disk_quota.', 'Use overlay2 on XFS with pquota.']);
  }
  // A containerd shim, such as io.containerd.runsc.v1, works without being listed.
  const { oci_runtime: runtime } = settings;
  if (runtime && !runtime.includes('.') && info.Runtimes && !(runtime in info.Runtimes)) {
    warnings.push([`The engine has no OCI runtime ${runtime}.`, `Register it there, or unset oci_runtime.`]);
  }
  const hasResolver = settings.volumes.some((volume) => parseVolume(volume).target === '/etc/resolv.conf');
  if (isGvisor(runtime) && !hasResolver && settings.network !== 'bridge') {
    warnings.push(["gVisor's own network stack cannot reach Docker's DNS.", 'Mount an /etc/resolv.conf with volumes.']);
  }
  return warnings;
}
