import type { Event } from '../../api/schemas/run.js';
import { Store } from './store.js';
import { followStream } from './stream.js';

/** The newest event of any run. One with no `event` means that anything may have changed. */
export const latestEvent = new Store<{ event?: Event }>({});
export const connected = new Store(true);

/** Follows the events of all runs, on one connection for the whole page, until the returned function is called. */
export function followEvents(): () => void {
  connected.set(true);
  return followStream('/v1/events', {
    onOpen() {
      connected.set(true);
      latestEvent.set({});
    },
    onMessage: ({ data }) => latestEvent.set({ event: JSON.parse(data) as Event }),
    onBreak: () => connected.set(false),
  });
}
