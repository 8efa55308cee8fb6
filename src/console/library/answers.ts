import { useEffect, useState } from 'preact/hooks';
import { type ApiError, request } from '../data/client.js';

const TYPING_MS = 200;
const RETRY_MS = 3000;

export async function post<T>(path: string, body: object, signal?: AbortSignal): Promise<T> {
  return (await (await request(path, { method: 'POST', body, signal })).json()) as T;
}

export interface Answer<T> {
  data?: T;
  error?: string;
  /** It answers an earlier question. */
  stale: boolean;
}

/** The server's answer to a question that changes nothing, asked again when typing pauses. */
export function useAnswer<T>(path: string, body: object): Answer<T> {
  const question = JSON.stringify([path, body]);
  const [state, setState] = useState<{ question?: string; data?: T; error?: string }>({});
  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    let timer = setTimeout(ask, TYPING_MS);
    function ask(): void {
      post<T>(path, body, signal).then(
        (data) => signal.aborted || setState({ question, data }),
        (error: unknown) => {
          if (signal.aborted) return;
          setState({ question, error: (error as Error).message });
          if ((error as ApiError).status !== 400) timer = setTimeout(ask, RETRY_MS);
        },
      );
    }
    return () => {
      clearTimeout(timer);
      controller.abort();
    };
  }, [question]);
  return { data: state.data, error: state.error, stale: state.question !== question };
}
