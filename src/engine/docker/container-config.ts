import type { Shape } from '../sandboxes.js';

/** The settings that apply to every sandbox. */
export interface DockerSettings {
  pids: number;
  shm_size: number;
  disk_quota?: number;
  hardening: 'stock' | 'strict';
  oci_runtime?: string;
  network?: string;
  mtu?: number;
  volumes: string[];
  blocked_ranges: string[];
}

/** The parts of `GET /info` that decide how a container is made. */
export interface DockerInfo {
  NCPU: number;
  MemTotal: number;
  MemoryLimit: boolean;
  SwapLimit: boolean;
  CpuCfsQuota: boolean;
  PidsLimit: boolean;
  DockerRootDir: string;
  SystemTime: string;
  LiveRestoreEnabled?: boolean;
  Runtimes?: Record<string, unknown>;
  DriverStatus?: [string, string][] | null;
  /** From Docker 28.1 on. */
  FirewallBackend?: { Driver?: string };
  Plugins?: { Log?: string[] };
}

export const WORKSPACE = '/workspace';

export const OFFLINE = {
  // The proxy knows a sandbox by its address, which raw sockets could forge.
  CapDrop: ['NET_RAW'],
  // Docker before 26 passes an internal network's queries on from the host, unless the container has a server of its own.
  Dns: ['127.0.0.1'],
  DnsOptions: ['timeout:1', 'attempts:1'],
};

/** Why this engine cannot cut a sandbox off from all but the proxy, with the fix, if it cannot. */
export function offlineFault(info: DockerInfo, podman: boolean): [cause: string, fix: string] | undefined {
  if (podman) return ["Podman's bridges are beyond the runtime's firewall rules.", 'Use Docker'];
  if (!info.FirewallBackend?.Driver?.startsWith('nftables')) return undefined;
  // No rule in another table can let through what Docker's own table drops.
  const cause = "Docker's nftables backend has no DOCKER-USER chain, in which the runtime opens the way to the proxy.";
  return [cause, 'Set "firewall-backend" to "iptables" in daemon.json'];
}

/** What the settings ask for and this engine cannot give. */
export function engineWarnings(info: DockerInfo, settings: DockerSettings): string[] {
  const limits = { memory: info.MemoryLimit, cpu: info.CpuCfsQuota, pids: info.PidsLimit };
  const warnings = Object.entries(limits)
    .filter(([, supported]) => !supported)
    .map(([name]) => `The engine cannot enforce ${name} limits. Enable or delegate the ${name} cgroup controller.`);
  if (settings.disk_quota && info.DriverStatus?.some(([, value]) => value.startsWith('io.containerd.snapshotter'))) {
    warnings.push('The containerd image store does not enforce disk_quota. Use overlay2 on XFS with pquota.');
  }
  // A containerd shim, such as io.containerd.runsc.v1, works without being listed.
  const { oci_runtime: runtime } = settings;
  if (runtime && !runtime.includes('.') && info.Runtimes && !(runtime in info.Runtimes)) {
    warnings.push(`The engine has no OCI runtime ${runtime}. Register it there, or unset oci_runtime.`);
  }
  const hasResolver = settings.volumes.some((volume) => volume.split(':')[1] === '/etc/resolv.conf');
  if (runtime?.includes('runsc') && !hasResolver && settings.network !== 'bridge') {
    warnings.push("gVisor's own network stack cannot reach Docker's DNS. Mount an /etc/resolv.conf with volumes.");
  }
  return warnings;
}

function logConfig(info: DockerInfo): object {
  // `local` keeps bytes as they are, which `json-file` does not. Following a log hangs at rotation with one file.
  const rotation = { 'max-size': '128m', 'max-file': '4' };
  return info.Plugins?.Log?.includes('local')
    ? { Type: 'local', Config: { ...rotation, compress: 'false' } }
    : { Type: 'json-file', Config: rotation };
}

export interface Placement {
  labels: Record<string, string>;
  network: string;
  mounts: object[];
  binds: string[];
}

export function containerConfig(
  shape: Shape,
  command: string[],
  placement: Placement,
  settings: DockerSettings,
  { info, podman }: { info: DockerInfo; podman: boolean },
): object {
  return {
    Image: shape.image.id,
    Entrypoint: command,
    WorkingDir: shape.role === 'agent' ? WORKSPACE : '/',
    // Warp's CLI lets Claude Code run as root only in a container, which it knows by a file that Podman does not add.
    ...(podman && { Env: ['WARP_ISOLATION_PLATFORM=docker'] }),
    OpenStdin: true,
    StdinOnce: true,
    StopSignal: 'SIGTERM',
    Healthcheck: { Test: ['NONE'] },
    Labels: placement.labels,
    HostConfig: {
      Init: true,
      NetworkMode: placement.network,
      Mounts: placement.mounts,
      Binds: placement.binds,
      IpcMode: 'private',
      ShmSize: settings.shm_size,
      // Under memory pressure the kernel takes the CLI before the runtime, and first the CLI's shells, which have 500.
      OomScoreAdj: 100,
      LogConfig: logConfig(info),
      Runtime: settings.oci_runtime,
      ...(info.PidsLimit && { PidsLimit: settings.pids }),
      ...(info.MemoryLimit && { Memory: shape.memory, MemorySwap: info.SwapLimit ? shape.memory : undefined }),
      ...(info.CpuCfsQuota && shape.cpus && { NanoCpus: Math.round(Math.min(shape.cpus, info.NCPU) * 1e9) }),
      ...(settings.disk_quota && { StorageOpt: { size: String(settings.disk_quota) } }),
      ...(shape.offline && OFFLINE),
      ...(settings.hardening === 'strict' && { CapDrop: ['ALL'], SecurityOpt: ['no-new-privileges'] }),
    },
  };
}
