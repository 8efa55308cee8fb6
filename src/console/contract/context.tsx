import { type ComponentChildren, createContext, type JSX } from 'preact';
import type { RunContract, VerificationView } from '../../api/schemas/contract.js';
import type { Run } from '../../api/schemas/run.js';
import { type Resource, useRunResource } from '../data/resource.js';

type History = { verifications: VerificationView[] };

interface Resources {
  state?: Resource<RunContract>;
  history?: Resource<History>;
}

/** The data that the sections about a contract share. It is empty for a run with no contract. */
export const ContractContext = createContext<Resources>({});

export function ContractProvider({ run, children }: { run: Run; children: ComponentChildren }): JSX.Element {
  const state = useRunResource<RunContract>(run, '/contract');
  const history = useRunResource<History>(run, '/verifications', ['verified', 'waived']);
  return <ContractContext.Provider value={{ state, history }}>{children}</ContractContext.Provider>;
}
