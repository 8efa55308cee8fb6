export const INSTANCE_LABEL = 'oz-runtime.instance';
export const ROLE_LABEL = 'oz-runtime.role';

/** The value of an object's role label. `fence` marks the proxy's and the probe's containers on Docker. */
export type Role = 'agent' | 'reporter' | 'workspace' | 'ledger' | DockerRole | KubernetesRole;
type DockerRole = 'scratch' | 'sidecar' | 'network' | 'private' | 'fence' | 'firewall';
type KubernetesRole = 'proxy' | 'probe' | 'offline' | 'files';

/** The names and labels that mark an object as one runtime's, on an engine that other runtimes may share. */
export class Names {
  constructor(readonly instance: string) {}

  of(suffix: string): string {
    return `oz-${this.instance}-${suffix}`;
  }

  labels(role: Role): Record<string, string> {
    return { [INSTANCE_LABEL]: this.instance, [ROLE_LABEL]: role };
  }

  /** Podman 4 lists objects that match any one filter, so check a listed object with this before removing it. */
  owns(labels: Record<string, string> | null, role: Role): boolean {
    return labels?.[INSTANCE_LABEL] === this.instance && labels[ROLE_LABEL] === role;
  }

  /** The `LABEL=value` conditions that select this runtime's objects, or those with one role. */
  selector(role?: Role): string[] {
    return [`${INSTANCE_LABEL}=${this.instance}`, ...(role ? [`${ROLE_LABEL}=${role}`] : [])];
  }
}
