import { useState } from 'preact/hooks';

export interface Action {
  busy: boolean;
  /** Why the last try failed. */
  error?: string;
  run: (work: () => Promise<unknown>) => void;
}

/** Tracks a request that a user started, and ignores another until it has settled. */
export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, 'run'>>({ busy: false });
  const run: Action['run'] = (work) => {
    if (state.busy) return;
    setState({ busy: true });
    work().then(
      () => setState({ busy: false }),
      (error: unknown) => setState({ busy: false, error: (error as Error).message }),
    );
  };
  return { ...state, run };
}
