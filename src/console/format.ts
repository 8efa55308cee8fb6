import { duration } from '../text/duration.js';

export const formatCount = (count: number): string => count.toLocaleString('en');

export const plural = (count: number, noun: string): string => `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;

/** `timed_out` becomes `Timed out`. */
export const humanize = (name: string): string => name.charAt(0).toUpperCase() + name.slice(1).replaceAll('_', ' ');

/** Such as `340ms`, `4.2s` or `1h 5m`. */
export function formatDuration(ms: number): string {
  return ms >= 1000 && ms < 10_000 ? `${Math.floor(ms / 100) / 10}s` : duration(ms, ' ');
}

export function formatAgo(ms: number): string {
  return ms < 10_000 ? 'just now' : `${formatDuration(ms).split(' ')[0]} ago`;
}

export const SHORT_TIME = { dateStyle: 'medium', timeStyle: 'short' } as const;
export const EXACT_TIME = { dateStyle: 'medium', timeStyle: 'long' } as const;

export const formatTime = (at: string | number, options: Intl.DateTimeFormatOptions): string =>
  new Date(at).toLocaleString(undefined, options);
