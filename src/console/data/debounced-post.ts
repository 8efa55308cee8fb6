import { useEffect, useState } from 'preact/hooks';
import { type ApiError, post } from './client.js';

const TYPING_MS = 200;
const RETRY_MS = 3000;

export interface Reply<T> {
  data?: T;
  error?: string;
  /** True while the reply is still that to an earlier request. */
  stale: boolean;
}

/** The reply to a POST that changes nothing. A changed request is sent once typing pauses. */
export function useDebouncedPost<T>(path: string, body: object): Reply<T> {
  const requestKey = JSON.stringify([path, body]);
  const [state, setState] = useState<{ requestKey?: string; data?: T; error?: string }>({});
  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    let timer = setTimeout(send, TYPING_MS);
    function send(): void {
      post<T>(path, body, signal).then(
        (data) => signal.aborted || setState({ requestKey, data }),
        (error: unknown) => {
          if (signal.aborted) return;
          setState({ requestKey, error: (error as Error).message });
          if ((error as ApiError).status !== 400) timer = setTimeout(send, RETRY_MS);
        },
      );
    }
    return () => {
      clearTimeout(timer);
      controller.abort();
    };
  }, [requestKey]);
  return { data: state.data, error: state.error, stale: state.requestKey !== requestKey };
}
