import type { EngineCapacity } from '../engine.js';
import { LaunchError, NoCapacity } from '../errors.js';
import type { Shape } from '../sandboxes.js';
import type { Plan } from './pod-spec.js';

// Kubernetes says why it cannot place a pod only in words, which this file alone reads.

/** These mean that running pods hold what is needed. A storage quota does not count, since a claim outlives its pod. */
const FULL = /Insufficient |Too many pods|exceeded quota: (?!.*(persistentvolumeclaims|requests\.storage)=)/;
const STORAGE = /PersistentVolumeClaim|persistent volume/;
const FULL_HINT = 'Add room, lower max_runs or memory, or raise kubernetes_schedule_timeout.';

export const isQuotaRefusal = (cause: string): boolean => /exceeded quota|on resourcequotas/.test(cause);

/** The error for a pod that has waited in vain from `since`. `cause` is the scheduler's or the API server's words. */
export function schedulingTimeout(message: string, cause: string, since: number): LaunchError {
  if (STORAGE.test(cause)) return new LaunchError('unschedulable', message, 'Check kubernetes_storage_class.');
  if (FULL.test(cause)) return new NoCapacity(message, FULL_HINT, since);
  return new LaunchError('unschedulable', message, FULL_HINT);
}

export class KubernetesCapacity implements EngineCapacity {
  readonly #waiting = new Set<Plan>();

  unschedulable(): Shape[] {
    return [...this.#waiting].map(({ shape }) => shape);
  }

  /** Records why a pod has no node. `cause` is undefined once the pod no longer waits for one. */
  update(plan: Plan, cause: string | undefined): void {
    if (cause && FULL.test(cause)) this.#waiting.add(plan);
    else this.#waiting.delete(plan);
  }
}
