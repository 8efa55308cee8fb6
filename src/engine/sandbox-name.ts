import { randomBytes } from 'node:crypto';
import type { Shape } from './sandboxes.js';

/** The name says `offline` because Amazon's network plugin gives the same rules to pods that differ only in suffix. */
export function sandboxName(instance: string, role: string, { offline }: Shape): string {
  return `oz-${instance}-${role}${offline ? '-offline' : ''}-${randomBytes(6).toString('hex')}`;
}
