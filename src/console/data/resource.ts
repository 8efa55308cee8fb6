import { useEffect, useRef, useState } from 'preact/hooks';
import type { Event } from '../../api/schemas/run.js';
import { type ApiError, request } from './client.js';
import { change } from './live.js';

/** However many events come, a resource rests this long between requests. */
const REST_MS = 400;
const POLL_MS = 15_000;

export interface Resource<T> {
  /** The last good answer, which stays through a failure. */
  data?: T;
  error?: ApiError;
  /** The data is still that of an earlier path. */
  stale: boolean;
  reload: () => void;
}

interface Options<T> {
  /** Which events can change it. By default, all. */
  changedBy?: (event: Event) => boolean;
  /** Milliseconds until it is fetched again regardless, for what changes with no event. */
  poll?: (data: T) => number | undefined;
}

/** Fetches JSON from the API, and keeps it up to date. */
export function useResource<T>(path: string, options: Options<T> = {}): Resource<T> {
  const [state, setState] = useState<{ path?: string; data?: T; error?: ApiError }>({});
  const latest = useRef({ options, reload: (): void => undefined });
  latest.current.options = options;

  useEffect(() => {
    const own = { gone: false, busy: false, wanted: false, poll: 0 };

    async function fetchOnce(): Promise<number | undefined> {
      try {
        const data = (await (await request(path)).json()) as T;
        if (!own.gone) setState({ path, data });
        return latest.current.options.poll?.(data);
      } catch (caught) {
        const error = caught as ApiError;
        const keep = error.status !== 404;
        if (!own.gone) setState((old) => ({ path, error, data: keep && old.path === path ? old.data : undefined }));
        return undefined;
      }
    }

    function load(): void {
      own.wanted = own.busy;
      if (own.busy || own.gone) return;
      own.busy = true;
      clearTimeout(own.poll);
      void fetchOnce().then((wait = POLL_MS) => {
        // A tab that is shown again reconnects its stream, which reloads everything.
        if (wait < Infinity) own.poll = window.setTimeout(() => document.hidden || load(), wait);
        setTimeout(() => {
          own.busy = false;
          if (own.wanted) load();
        }, REST_MS);
      });
    }

    latest.current.reload = load;
    load();
    const unsubscribe = change.subscribe(({ event }) => {
      if (!event || (latest.current.options.changedBy?.(event) ?? true)) load();
    });
    return () => {
      own.gone = true;
      unsubscribe();
    };
  }, [path]);

  const stale = state.path !== path;
  return { data: state.data, error: stale ? undefined : state.error, stale, reload: () => latest.current.reload() };
}
