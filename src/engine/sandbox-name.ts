import { randomBytes } from 'node:crypto';
import type { Shape } from './sandboxes.js';

/** The name includes `offline` because Amazon's network plugin shares rules among pods whose names differ only at the end. */
export function sandboxName(instance: string, role: string, { offline }: Shape): string {
  return `oz-${instance}-${role}${offline ? '-offline' : ''}-${randomBytes(6).toString('hex')}`;
}
