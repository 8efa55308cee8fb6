export const formatCount = (count: number): string => count.toLocaleString('en');

export const plural = (count: number, noun: string): string => `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;

/** `timed_out` becomes `Timed out`. */
export const words = (name: string): string => name.charAt(0).toUpperCase() + name.slice(1).replaceAll('_', ' ');

/** In its two largest units, such as `340ms`, `4.2s` or `1h 5m`. */
export function formatDuration(ms: number): string {
  if (ms < 1000) return `${Math.max(0, Math.round(ms))}ms`;
  if (ms < 10_000) return `${Math.floor(ms / 100) / 10}s`;
  const seconds = Math.floor(ms / 1000);
  const parts = [
    [Math.floor(seconds / 86_400), 'd'],
    [Math.floor(seconds / 3600) % 24, 'h'],
    [Math.floor(seconds / 60) % 60, 'm'],
    [seconds % 60, 's'],
  ] as const;
  const first = parts.findIndex(([amount]) => amount > 0);
  const shown = parts.slice(first, first + 2).filter(([amount]) => amount > 0);
  return shown.map((part) => part.join('')).join(' ');
}

export function formatAgo(ms: number): string {
  return ms < 10_000 ? 'just now' : `${formatDuration(ms).split(' ')[0]} ago`;
}

export function formatBytes(count: number): string {
  const power = Math.min(3, Math.floor(Math.log2(Math.max(count, 1)) / 10));
  return `${(count / 1024 ** power).toFixed(power && 1)} ${['B', 'KiB', 'MiB', 'GiB'][power]}`;
}

export const formatTime = (at: string | number, options: Intl.DateTimeFormatOptions): string =>
  new Date(at).toLocaleString(undefined, options);
