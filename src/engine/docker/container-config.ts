import type { Settings } from '../../config/settings.js';
import { type Shape, WORKSPACE } from '../sandboxes.js';
import type { Daemon, DockerInfo } from './daemon.js';

export const OFFLINE = {
  // The proxy identifies a sandbox by its address, which raw sockets could forge.
  CapDrop: ['NET_RAW'],
  // Before 26, Docker forwards an internal network's DNS queries from the host, unless the container names a server.
  Dns: ['127.0.0.1'],
  DnsOptions: ['timeout:1', 'attempts:1'],
};

/** A container has 1024 by default. */
const BACKGROUND_CPU_SHARES = 256;
const LOG_FILES = 4;
const LOG_FILE_MIB = 128;
/** The most that the engine keeps of a container's output. */
export const LOG_LIMIT = LOG_FILES * LOG_FILE_MIB * 2 ** 20;

function logConfig(info: DockerInfo): object {
  // `local` keeps bytes as they are, which `json-file` does not. Following a log hangs at rotation with one file.
  const rotation = { 'max-size': `${LOG_FILE_MIB}m`, 'max-file': String(LOG_FILES) };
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
  settings: Settings,
  { info, podman }: Daemon,
): object {
  return {
    Image: shape.image.id,
    Entrypoint: command,
    WorkingDir: shape.role === 'agent' ? WORKSPACE : '/',
    // Warp's CLI lets Claude Code run as root only in a container, which it detects by a file that Podman does not add.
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
      // Under memory pressure the kernel kills the CLI's shells (500) first, then the CLI, and the runtime last.
      OomScoreAdj: shape.background ? 1000 : 100,
      LogConfig: logConfig(info),
      Runtime: settings.oci_runtime,
      ...(info.PidsLimit && { PidsLimit: settings.pids }),
      ...(info.MemoryLimit && { Memory: shape.memory, MemorySwap: info.SwapLimit ? shape.memory : undefined }),
      ...(info.CpuCfsQuota && shape.cpus && { NanoCpus: Math.round(Math.min(shape.cpus, info.NCPU) * 1e9) }),
      ...(info.CPUShares && shape.background && { CpuShares: BACKGROUND_CPU_SHARES }),
      ...(settings.disk_quota && { StorageOpt: { size: String(settings.disk_quota) } }),
      ...(shape.offline && OFFLINE),
      ...(settings.hardening === 'strict' && { CapDrop: ['ALL'], SecurityOpt: ['no-new-privileges'] }),
    },
  };
}
