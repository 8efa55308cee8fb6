import { isExportable } from '../../runs/sandboxes/script.js';
import type { Execution } from '../../runs/store/execution.js';
import type { ContractStores } from '../stores.js';

/** These describe the agent's process, and would be wrong for a check, which runs as the image's user. */
const OF_THE_PROCESS = new Set(['HOME', 'USER', 'LOGNAME', 'HOSTNAME', 'WARP_HOOK_DIRS']);

interface Stored {
  variables: [name: string, value: string][];
  hasEntrypoints?: boolean;
}

/** Reads a file such as /proc/1/environ. */
function parseEnviron(environ: string): Map<string, string> {
  const pairs = environ.split('\0').map((variable) => /^([^=]+)=(.*)$/s.exec(variable) ?? []);
  return new Map(pairs.flatMap(([, name, value = '']): [string, string][] => (name ? [[name, value]] : [])));
}

/** A PATH that adds nothing leaves the known one in its order. */
function joinedPath(known: string | undefined, seen: string): string {
  const [before, now] = [known?.split(':') ?? [], seen.split(':')];
  return known && now.every((folder) => before.includes(folder)) ? known : [...new Set([...now, ...before])].join(':');
}

/** Remembers the variables that an agent got after its launch, so that its checks find the same tools. */
export class AgentEnvironments {
  constructor(private readonly deps: Pick<ContractStores, 'db' | 'cipher' | 'runs'>) {}

  of(key: number): Map<string, string> {
    return new Map(this.#find(key).variables);
  }

  /** Takes what the image's ENTRYPOINT has set. Only the first call counts, which comes before the agent starts. */
  noteEntrypoint(execution: Execution, environ: string): void {
    const { hasEntrypoints, variables } = this.#find(execution.key);
    if (hasEntrypoints) return;
    const given = this.deps.runs.secretStore.credentials(execution)?.env;
    const known = new Map(variables);
    for (const [name, value] of parseEnviron(environ)) {
      if (!isExportable(name) || OF_THE_PROCESS.has(name) || given?.get(name) === value) continue;
      known.set(name, name === 'PATH' ? joinedPath(known.get(name), value) : value);
    }
    this.deps.runs.secretStore.alsoMask(execution, [...known]);
    this.#save(execution.key, { variables: [...known], hasEntrypoints: true });
  }

  /** Takes only the PATH of one of the agent's processes, since the rest can hold secrets that cannot be masked. */
  notePath({ key }: Execution, environ: string): void {
    const path = parseEnviron(environ).get('PATH');
    if (!path) return;
    const stored = this.#find(key);
    const known = new Map(stored.variables);
    this.#save(key, { ...stored, variables: [...known.set('PATH', joinedPath(known.get('PATH'), path))] });
  }

  #find(key: number): Stored {
    const { cipher, db } = this.deps;
    const row = db.sql<{ sealed: Buffer }>('SELECT sealed FROM agent_environments WHERE key = ?').get(key);
    return row ? (JSON.parse(cipher.decrypt(row.sealed)) as Stored) : { variables: [] };
  }

  /** The row is erased with the run's secrets. */
  #save(key: number, stored: Stored): void {
    const { cipher, db } = this.deps;
    const upsert = 'INSERT OR REPLACE INTO agent_environments SELECT key, ? FROM secrets WHERE key = ?';
    db.sql(upsert).run(cipher.encrypt(JSON.stringify(stored)), key);
  }
}
