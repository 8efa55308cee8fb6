import type { EngineCapacity } from '../engine.js';
import { LaunchError, NoCapacity } from '../errors.js';
import type { Shape } from '../sandboxes.js';
import type { Plan } from './pod-spec.js';

// Kubernetes says why it cannot place a pod only in words, which this file alone reads.

/** These mean that running pods hold what is needed. A storage quota does not count, since a claim outlives its pod. */
const FULL = /Insufficient |Too many pods|exceeded quota: (?!.*(persistentvolumeclaims|requests\.storage)=)/;
const STORAGE = /PersistentVolumeClaim|persistent volume/;
const FULL_HINT = 'Add room, lower max_runs or memory, or raise kubernetes_schedule_timeout.';

export const isQuotaFull = (cause: string): boolean => cause.includes('exceeded quota');

/** The error for a pod that has waited in vain from `since`. `message` quotes the scheduler or the API server. */
export function schedulingTimeout(message: string, waited: number): LaunchError {
  if (STORAGE.test(message)) return new LaunchError('unschedulable', message, 'Check kubernetes_storage_class.');
  if (FULL.test(message)) return new NoCapacity(message, FULL_HINT, Date.now() - waited);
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
