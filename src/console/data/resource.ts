import { useEffect, useRef, useState } from 'preact/hooks';
import type { Event, Run } from '../../api/schemas/run.js';
import { type ApiError, request, runPath } from './client.js';
import { latestEvent } from './events.js';

/** The least time between two requests for a resource, however many events come. */
const MIN_INTERVAL_MS = 400;
const POLL_MS = 15_000;

export interface Resource<T> {
  /** The last successful reply. It is kept when a later request fails, unless that is a 404. */
  data?: T;
  error?: ApiError;
  /** The data is still that of an earlier path. */
  stale: boolean;
  reload: () => void;
}

interface Options<T> {
  /** Which events can change it. By default, all. */
  changedBy?: (event: Event) => boolean;
  /** Milliseconds until the next fetch, for data that changes with no event. Infinity turns polling off. */
  poll?: (data: T) => number | undefined;
}

export const POLL_ONLY = { changedBy: () => false };
export const FETCH_ONCE = { ...POLL_ONLY, poll: () => Infinity };

/** Fetches JSON from the API, and keeps it up to date. */
export function useResource<T>(path: string, options: Options<T> = {}): Resource<T> {
  const [state, setState] = useState<{ path?: string; data?: T; error?: ApiError }>({});
  const latest = useRef({ options, reload: (): void => undefined });
  latest.current.options = options;

  useEffect(() => {
    const loader = { closed: false, busy: false, loadAgain: false, pollTimer: 0 };

    async function fetchOnce(): Promise<number | undefined> {
      try {
        const data = (await (await request(path)).json()) as T;
        if (!loader.closed) setState({ path, data });
        return latest.current.options.poll?.(data);
      } catch (caught) {
        const error = caught as ApiError;
        const keep = error.status !== 404;
        if (!loader.closed)
          setState((old) => ({ path, error, data: keep && old.path === path ? old.data : undefined }));
        return undefined;
      }
    }

    function load(): void {
      loader.loadAgain = loader.busy;
      if (loader.busy || loader.closed) return;
      loader.busy = true;
      clearTimeout(loader.pollTimer);
      void fetchOnce().then((wait = POLL_MS) => {
        // A tab that is shown again reconnects its stream, which reloads everything.
        if (wait < Infinity) loader.pollTimer = window.setTimeout(() => document.hidden || load(), wait);
        setTimeout(() => {
          loader.busy = false;
          if (loader.loadAgain) load();
        }, MIN_INTERVAL_MS);
      });
    }

    latest.current.reload = load;
    load();
    const unsubscribe = latestEvent.subscribe(({ event }) => {
      if (!event || (latest.current.options.changedBy?.(event) ?? true)) load();
    });
    return () => {
      loader.closed = true;
      unsubscribe();
    };
  }, [path]);

  const stale = state.path !== path;
  return { data: state.data, error: stale ? undefined : state.error, stale, reload: () => latest.current.reload() };
}

/** A part of one execution, such as `/events`. Its run's events reload it, or only those of the given types. */
export function useRunResource<T>(
  { run_id, execution_id }: Run,
  part: string,
  types?: Event['type'][],
  poll?: Options<T>['poll'],
): Resource<T> {
  return useResource(runPath(run_id, part, execution_id), {
    changedBy: (event) => event.run_id === run_id && (types?.includes(event.type) ?? true),
    poll,
  });
}
