import type { JSX } from 'preact';
import { serverNow } from '../data/client.js';
import { Store, useStore } from '../data/store.js';
import { EXACT_TIME, formatAgo, formatDuration, formatTime } from '../format.js';

const ticks = new Store(0);
setInterval(() => document.hidden || ticks.set(ticks.value + 1), 1000);

/** The server's time, with a new render every second. */
export function useNow(): number {
  useStore(ticks);
  return serverNow();
}

export function Ago({ at }: { at: string }): JSX.Element {
  return (
    <time dateTime={at} title={formatTime(at, EXACT_TIME)}>
      {formatAgo(useNow() - Date.parse(at))}
    </time>
  );
}

/** With no `to`, it counts up every second. */
export function Elapsed({ from, to }: { from: string; to: string | null }): JSX.Element {
  const now = useNow();
  return <span class="number">{formatDuration((to ? Date.parse(to) : now) - Date.parse(from))}</span>;
}
