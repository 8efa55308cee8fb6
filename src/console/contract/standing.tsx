import { type ComponentChildren, createContext, type JSX } from 'preact';
import type { RunContract, VerificationView } from '../../api/schemas/contract.js';
import type { Event, Run } from '../../api/schemas/run.js';
import { runPath } from '../data/client.js';
import { type Resource, useResource } from '../data/resource.js';

interface Resources {
  standing?: Resource<RunContract>;
  history?: Resource<{ verifications: VerificationView[] }>;
}

/** What the sections about a contract share. It is empty for a run with none. */
export const Standing = createContext<Resources>({});

export function UnderContract({ run, children }: { run: Run; children: ComponentChildren }): JSX.Element {
  const ours = ({ run_id }: Event): boolean => run_id === run.run_id;
  const standing = useResource<RunContract>(runPath(run.run_id, '/contract', run.execution_id), { changedBy: ours });
  const history = useResource<{ verifications: VerificationView[] }>(
    runPath(run.run_id, '/verifications', run.execution_id),
    {
      changedBy: (event) => ours(event) && (event.type === 'verified' || event.type === 'waived'),
    },
  );
  return <Standing.Provider value={{ standing, history }}>{children}</Standing.Provider>;
}
