import { formatSize } from '../../config/quantities.js';
import type { Settings } from '../../config/settings.js';
import { carryOver, readInto } from './capture.js';
import { type Coverage, listWorkspace } from './listing.js';
import { planRestore } from './plan.js';
import { carryOut, listForRestore } from './restore.js';
import type { Session } from './session.js';
import type { Checkpoint, CheckpointStore } from './store.js';
import { compare, MAX_LISTED_PATHS, type Occasion } from './summary.js';
import { CheckpointFailed, eachOf, type Omission, shownPath, type Tree } from './tree.js';

export interface Restored {
  /** The checkpoint that was taken first. */
  undo: Checkpoint;
  written: number;
  removed: number;
  /** How many paths still differ from the checkpoint, and the first of them. */
  left_count: number;
  left: { path: string; why: Omission | 'failed' }[];
}

interface Dependencies {
  key: number;
  session: Session;
  store: CheckpointStore;
  settings: Coverage & Pick<Settings, 'checkpoint_limit' | 'checkpoint_timeout'>;
  mask: (text: string) => string;
  /** Is told of each new checkpoint, which is on disk once this has resolved. */
  taken: (checkpoint: Checkpoint) => Promise<void>;
}

/** Takes and restores the checkpoints of one workspace, over an open session and in its execution's turn. */
export class Snapshots {
  readonly #began = performance.now();

  constructor(private readonly deps: Dependencies) {}

  /** Before a risky operation, the latest checkpoint serves again if nothing has changed. */
  async take(occasion: Occasion): Promise<Checkpoint> {
    const { session, settings } = this.deps;
    return this.#save((await listWorkspace(session, settings)).tree, occasion);
  }

  async restore(checkpoint: Checkpoint, by: string): Promise<Restored> {
    const { key, mask, session, settings, store } = this.deps;
    const wanted = await store.tree(checkpoint);
    const current = await listForRestore(session, settings, wanted);
    const undo = await this.#save(current, { trigger: 'restore', reason: `Before restoring ${checkpoint.id}`, by });
    const plan = await planRestore(current, wanted);
    const means = { session, chunks: store.chunks(key), patience: settings.checkpoint_timeout };
    const failed = await carryOut(plan, wanted, means).catch((error: unknown) => {
      throw new CheckpointFailed(
        `It stopped part of the way. ${(error as Error).message} Restore again, or go back to checkpoint ${undo.id}.`,
      );
    });
    const left = [...failed.map((path) => ({ path, why: 'failed' as const })), ...plan.left];
    return {
      undo,
      written: plan.write.length + plan.makeFolders.length,
      removed: [...plan.remove, ...plan.removeFolders].filter((path) => !wanted.has(path)).length,
      left_count: left.length,
      left: left.slice(0, MAX_LISTED_PATHS).map(({ path, why }) => ({ path: mask(shownPath(path)), why })),
    };
  }

  async #save(tree: Tree, occasion: Occasion): Promise<Checkpoint> {
    const { key, mask, session, store, taken } = this.deps;
    await this.#checkSize(tree);
    const checkRoom = (): Promise<void> => store.checkRoom(key);
    await checkRoom();
    const [chunks, latest] = [store.chunks(key), store.latest(key)];
    const earlier: Tree = latest ? await store.tree(latest) : new Map<never, never>();
    const before = chunks.bytes;
    await readInto(tree, await carryOver(tree, earlier), { session, chunks, checkRoom });
    const [pages, found] = [await chunks.putTree(tree), await compare(tree, earlier, mask)];

    const unchanged = found.changes.length === 0 && found.omitted === latest?.summary.omitted;
    if (latest && unchanged && occasion.trigger === 'risk') {
      store.refresh(latest, pages);
      return latest;
    }
    const checkpoint = store.add(key, pages, {
      ...occasion,
      ...found,
      reason: occasion.reason && mask(occasion.reason).slice(0, 500),
      stored_bytes: chunks.bytes - before,
      duration_ms: Math.round(performance.now() - this.#began),
    });
    await taken(checkpoint);
    await store.fit(key);
    return checkpoint;
  }

  /** Refuses before anything is read, and names where the bulk is. */
  async #checkSize(tree: Tree): Promise<void> {
    const { mask, settings } = this.deps;
    let total = 0;
    await eachOf(tree.values(), (entry) => (total += entry.kind === 'file' ? entry.size : 0));
    if (total <= settings.checkpoint_limit) return;

    const sizes = new Map<string, number>();
    let largest = '.';
    await eachOf(tree, ([path, entry]) => {
      const top = path.split('/', 3).join('/');
      sizes.set(top, (sizes.get(top) ?? 0) + (entry.kind === 'file' ? entry.size : 0));
      if ((sizes.get(top) ?? 0) > (sizes.get(largest) ?? 0)) largest = top;
    });
    throw new CheckpointFailed(
      `The workspace holds ${formatSize(total)}, over the limit of ${formatSize(settings.checkpoint_limit)} ` +
        `(checkpoint_limit). Its largest part is ${mask(shownPath(largest))}; checkpoint_exclude can leave folders out.`,
    );
  }
}
