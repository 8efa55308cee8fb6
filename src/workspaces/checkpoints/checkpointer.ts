import type { Settings } from '../../config/settings.js';
import { formatSize } from '../../text/size.js';
import type { ShellSession } from '../shell-session.js';
import { readFiles, readLinks, reuseUnchanged } from './capture.js';
import { type Coverage, listWorkspace } from './listing.js';
import { type OmittedPath, planRestore } from './plan.js';
import { applyPlan, listForRestore } from './restore.js';
import type { Checkpoint, CheckpointStore } from './store.js';
import { type CheckpointCause, compare, MAX_LISTED_PATHS } from './summary.js';
import { CheckpointFailed, eachOf, type Omission, shownPath, type Tree } from './tree.js';

export interface Restored {
  /** The checkpoint that was taken just before the restore. */
  undo: Checkpoint;
  written: number;
  removed: number;
  /** How many paths still differ from the checkpoint, and the first of them. */
  left_count: number;
  left: { path: string; why: Omission | 'failed'; missing: boolean }[];
  /** How many of those are gone, because the checkpoint left them out. */
  missing_count: number;
  /** How many paths the checkpoint left out that are still there and may differ, and the first of them. */
  uncovered_count: number;
  uncovered: OmittedPath[];
}

interface Dependencies {
  key: number;
  session: ShellSession;
  store: CheckpointStore;
  settings: Coverage & Pick<Settings, 'checkpoint_limit' | 'checkpoint_timeout'>;
  mask: (text: string) => string;
  /** Called with each new checkpoint. It must resolve only once the checkpoint is on disk. */
  taken: (checkpoint: Checkpoint) => Promise<void>;
}

/** Takes and restores the checkpoints of one workspace. The caller must hold the execution's lock in the store. */
export class Checkpointer {
  readonly #startedAt = performance.now();

  constructor(private readonly deps: Dependencies) {}

  /** For the `risk` trigger, this returns the latest checkpoint if nothing has changed since. */
  async take(cause: CheckpointCause): Promise<Checkpoint> {
    const { session, settings } = this.deps;
    return this.#save((await listWorkspace(session, settings)).tree, cause);
  }

  async restore(checkpoint: Checkpoint, by: string): Promise<Restored> {
    const { key, mask, session, settings, store } = this.deps;
    const wanted = await store.tree(checkpoint);
    const current = await listForRestore(session, settings, wanted);
    const undo = await this.#save(current, { trigger: 'restore', reason: `Before restoring ${checkpoint.id}`, by });
    const plan = await planRestore(current, wanted);
    const options = { session, chunks: store.chunks(key), timeout: settings.checkpoint_timeout };
    const failed = await applyPlan(plan, wanted, options).catch((error: unknown) => {
      throw new CheckpointFailed(
        `It stopped part of the way. ${(error as Error).message} Restore again, or go back to checkpoint ${undo.id}.`,
      );
    });
    const left = [
      ...failed.map((path) => ({ path, why: 'failed' as const, missing: false })),
      ...plan.missing.map((one) => ({ ...one, missing: true })),
      ...plan.left.map((one) => ({ ...one, missing: false })),
    ];
    const listed = <T extends { path: string }>(all: T[]): T[] =>
      all.slice(0, MAX_LISTED_PATHS).map((one) => ({ ...one, path: mask(shownPath(one.path)) }));
    return {
      undo,
      written: plan.write.length + plan.makeFolders.length,
      removed: [...plan.remove, ...plan.removeFolders].filter((path) => !wanted.has(path)).length,
      left_count: left.length,
      left: listed(left),
      missing_count: plan.missing.length,
      uncovered_count: plan.uncovered.length,
      uncovered: listed(plan.uncovered),
    };
  }

  async #save(tree: Tree, cause: CheckpointCause): Promise<Checkpoint> {
    const { key, mask, session, store, taken } = this.deps;
    await this.#checkSize(tree);
    const checkSpace = (): Promise<void> => store.checkSpace(key);
    await checkSpace();
    const chunks = store.chunks(key);
    const latest = store.latest(key);
    const earlier: Tree = latest ? await store.tree(latest) : new Map<never, never>();
    const bytesBefore = chunks.bytes;
    const { files, links } = await reuseUnchanged(tree, earlier);
    await readLinks(tree, links, session);
    await readFiles(tree, files, { session, chunks, checkSpace });
    const pages = await chunks.putTree(tree);
    const comparison = await compare(tree, earlier, mask);

    const unchanged = comparison.changes.length === 0 && comparison.omitted === latest?.summary.omitted;
    if (latest && unchanged && cause.trigger === 'risk') {
      store.replacePages(latest, pages);
      return latest;
    }
    const checkpoint = store.add(key, pages, {
      ...cause,
      ...comparison,
      reason: cause.reason && mask(cause.reason).slice(0, 500),
      stored_bytes: chunks.bytes - bytesBefore,
      duration_ms: Math.round(performance.now() - this.#startedAt),
    });
    await taken(checkpoint);
    await store.enforceLimit(key);
    return checkpoint;
  }

  /** Refuses a workspace that is too large before any content is read, and names its largest part. */
  async #checkSize(tree: Tree): Promise<void> {
    const { mask, settings } = this.deps;
    let total = 0;
    await eachOf(tree.values(), (entry) => (total += entry.kind === 'file' ? entry.size : 0));
    if (total <= settings.checkpoint_limit) return;

    const sizes = new Map<string, number>();
    let largest = '.';
    await eachOf(tree, ([path, entry]) => {
      const top = path.split('/', 3).join('/');
      const size = (sizes.get(top) ?? 0) + (entry.kind === 'file' ? entry.size : 0);
      sizes.set(top, size);
      if (size > (sizes.get(largest) ?? 0)) largest = top;
    });
    throw new CheckpointFailed(
      `The workspace holds ${formatSize(total)}, over the limit of ${formatSize(settings.checkpoint_limit)} ` +
        `(checkpoint_limit). Its largest part is ${mask(shownPath(largest))}; checkpoint_exclude can leave folders out.`,
    );
  }
}
