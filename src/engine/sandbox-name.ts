import { randomBytes } from 'node:crypto';
import type { Shape } from './sandboxes.js';

/** Amazon's network plugin gives one set of rules to pods whose names differ only after the last hyphen. */
export function sandboxName(instance: string, role: string, { offline }: Shape): string {
  return `oz-${instance}-${role}${offline ? '-offline' : ''}-${randomBytes(6).toString('hex')}`;
}
