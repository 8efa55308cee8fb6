export const INSTANCE_LABEL = 'oz-runtime.instance';
export const ROLE_LABEL = 'oz-runtime.role';

export type Role =
  'agent' | 'reporter' | 'scratch' | 'sidecar' | 'ledger' | 'network' | 'private' | 'workspace' | 'fence' | 'firewall';

/** Names and labels that mark an object as one runtime's, on an engine that others may share. */
export class Names {
  constructor(readonly instance: string) {}

  of(suffix: string): string {
    return `oz-${this.instance}-${suffix}`;
  }

  labels(role: Role): Record<string, string> {
    return { [INSTANCE_LABEL]: this.instance, [ROLE_LABEL]: role };
  }

  /** Podman 4 lists what matches any one filter, so what is listed for removal is checked with this. */
  owns(labels: Record<string, string> | null, role: Role): boolean {
    return labels?.[INSTANCE_LABEL] === this.instance && labels[ROLE_LABEL] === role;
  }

  filter(role?: Role): { label: string[] } {
    return { label: [`${INSTANCE_LABEL}=${this.instance}`, ...(role ? [`${ROLE_LABEL}=${role}`] : [])] };
  }
}
