import { INSTANCE_LABEL, labelsOf, ROLE_LABEL } from '../labels.js';

export type Role =
  'agent' | 'reporter' | 'scratch' | 'sidecar' | 'ledger' | 'network' | 'private' | 'workspace' | 'fence' | 'firewall';

/** Makes the names, labels and list filters of one runtime's objects. */
export class Names {
  constructor(readonly instance: string) {}

  of(suffix: string): string {
    return `oz-${this.instance}-${suffix}`;
  }

  labels(role: Role): Record<string, string> {
    return labelsOf(this.instance, role);
  }

  /** Podman 4 lists objects that match any one filter, so check a listed object with this before removing it. */
  owns(labels: Record<string, string> | null, role: Role): boolean {
    return labels?.[INSTANCE_LABEL] === this.instance && labels[ROLE_LABEL] === role;
  }

  filter(role?: Role): { label: string[] } {
    return { label: [`${INSTANCE_LABEL}=${this.instance}`, ...(role ? [`${ROLE_LABEL}=${role}`] : [])] };
  }
}
