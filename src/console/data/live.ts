import type { Event } from '../../api/schemas/run.js';
import { Store } from './store.js';
import { followStream } from './stream.js';

/** The newest event of any run. One with no `event` means that anything may have changed. */
export const change = new Store<{ event?: Event }>({});
export const connected = new Store(true);

/** Follows every run's events, for all that is on the page, until the returned function is called. */
export function goLive(): () => void {
  connected.set(true);
  return followStream('/v1/events', {
    onOpen() {
      connected.set(true);
      change.set({});
    },
    onMessage: ({ data }) => change.set({ event: JSON.parse(data) as Event }),
    onBreak: () => connected.set(false),
  });
}
