import { type ComponentChildren, createContext, type JSX } from 'preact';
import type { Changes } from '../../api/schemas/changes.js';
import type { RunContract, VerificationView } from '../../api/schemas/contract.js';
import type { Event, Run } from '../../api/schemas/run.js';
import { type Resource, useRunResource } from '../data/resource.js';

type History = { verifications: VerificationView[] };

interface Resources {
  state?: Resource<RunContract>;
  history?: Resource<History>;
  changes?: Resource<Changes>;
}

/** A running agent's changes are read from its sandbox, so only these events ask for them again, and no timer does. */
const REFRESH_WHILE_LIVE: Event['type'][] = ['launched', 'verified', 'restored', 'ended'];
const REFRESH_AFTER_EXIT: Event['type'][] = [...REFRESH_WHILE_LIVE, 'finished', 'verdict', 'checkpoint_taken'];

/** The data that the sections about a contract share. It is empty for a run with no contract. */
export const ContractContext = createContext<Resources>({});

export function ContractProvider({ run, children }: { run: Run; children: ComponentChildren }): JSX.Element {
  const state = useRunResource<RunContract>(run, '/contract');
  const history = useRunResource<History>(run, '/verifications', ['verified', 'waived']);
  // The final changes are stored a little after the agent's exit.
  const poll = ({ final }: Changes): number => (run.outcome && !final ? 5000 : Infinity);
  const changes = useRunResource<Changes>(run, '/changes', run.outcome ? REFRESH_AFTER_EXIT : REFRESH_WHILE_LIVE, poll);
  return <ContractContext.Provider value={{ state, history, changes }}>{children}</ContractContext.Provider>;
}
