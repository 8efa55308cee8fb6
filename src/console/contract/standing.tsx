import { createContext } from 'preact';
import type { ComponentChildren, JSX } from 'preact';
import type { RunContract, Verification } from '../../api/contract-view.js';
import type { Event, Run } from '../../api/run-view.js';
import { runPath } from '../data/client.js';
import { useResource } from '../data/resource.js';
import type { Resource } from '../data/resource.js';

interface Resources {
  standing?: Resource<RunContract>;
  history?: Resource<{ verifications: Verification[] }>;
}

/** What the sections about a contract share. It is empty for a run with none. */
export const Standing = createContext<Resources>({});

export function UnderContract({ run, children }: { run: Run; children: ComponentChildren }): JSX.Element {
  const ours = ({ run_id }: Event): boolean => run_id === run.run_id;
  const standing = useResource<RunContract>(runPath(run.run_id, '/contract', run.execution_id), { changedBy: ours });
  const history = useResource<{ verifications: Verification[] }>(
    runPath(run.run_id, '/verifications', run.execution_id),
    {
      changedBy: (event) => ours(event) && (event.type === 'verified' || event.type === 'waived'),
    },
  );
  return <Standing.Provider value={{ standing, history }}>{children}</Standing.Provider>;
}
