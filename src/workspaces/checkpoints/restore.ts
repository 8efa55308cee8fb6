import { steadyNow } from '../../async/timers.js';
import { batchesOf } from '../batches.js';
import { call, type ShellSession } from '../shell-session.js';
import type { Chunks } from './chunks.js';
import { type Coverage, listWorkspace } from './listing.js';
import { isOmitted, type RestorePlan } from './plan.js';
import { groupBy, parentOf, type Tree } from './tree.js';

const ONE_REQUEST = { count: 1000, bytes: 256 * 1024 };

type Folder = [path: string, children: string[]];

/** Groups paths by their folder. Parents come before their children. */
async function byFolder(paths: Iterable<string>): Promise<Folder[]> {
  const folders = [...(await groupBy(paths, parentOf))].sort(([a], [b]) => a.length - b.length);
  return folders.map(([folder, children]) => [folder || '.', children]);
}

/** A path as `./name`, for use from inside its folder. */
const localName = (path: string): string => (path === '.' ? path : `.${path.slice(path.lastIndexOf('/'))}`);

async function* callInEach(folders: Folder[], name: string, ...words: string[]): AsyncGenerator<string> {
  for (const [folder, children] of folders)
    for await (const batch of batchesOf(children.map(localName)))
      yield call('enter', folder) + call(name, ...words, ...batch);
}

async function* setModes(
  [folder, children]: Folder,
  modeOf: (path: string) => number | undefined,
): AsyncGenerator<string> {
  for (const [mode, paths] of await groupBy(children, modeOf)) {
    // With fewer than five digits, coreutils leaves a folder's setgid bit as it is.
    if (mode !== undefined) yield* callInEach([[folder, paths]], 'set_mode', mode.toString(8).padStart(5, '0'));
  }
}

async function* callsFor(plan: RestorePlan, wanted: Tree, chunks: Chunks): AsyncGenerator<string> {
  yield* callInEach(await byFolder(plan.unlock), 'set_mode', 'u+rwx');
  yield* callInEach(await byFolder(plan.remove), 'remove');
  yield* callInEach((await byFolder(plan.removeFolders)).reverse(), 'remove_folders');
  yield* callInEach(await byFolder(plan.makeFolders), 'make_folders');
  for (const [folder, paths] of await byFolder(plan.write)) {
    yield call('enter', folder);
    for (const path of paths) {
      const entry = wanted.get(path);
      if (entry?.kind === 'link') yield call('make_link', localName(path), entry.target);
      if (entry?.kind !== 'file') continue;
      yield call('begin', localName(path));
      for (const id of entry.chunks) {
        // Text is written without starting a process, which matters for thousands of small files.
        const content = chunks.get(id);
        if (content.includes(0)) yield call('binary', content.toString('base64'));
        else yield call('text', content.toString('latin1'));
      }
    }
    yield* setModes([folder, paths], (path) => {
      const entry = wanted.get(path);
      return entry?.kind === 'file' ? entry.mode : undefined;
    });
  }
  for (const folder of (await byFolder(plan.folderModes.keys())).reverse())
    yield* setModes(folder, (path) => plan.folderModes.get(path));
}

/** Returns the paths that could not be changed. The timeout is for each request, so that a long restore can finish. */
export async function applyPlan(
  plan: RestorePlan,
  wanted: Tree,
  { session, chunks, timeout }: { session: ShellSession; chunks: Chunks; timeout: number },
): Promise<string[]> {
  const failed = new Set<string>();
  for await (const calls of batchesOf(callsFor(plan, wanted, chunks), ONE_REQUEST)) {
    // The closing `:` makes the request succeed, since each call reports its own failures.
    for (const path of await session.parts(`${calls.join('')}:`, steadyNow() + timeout)) failed.add(path);
  }
  return [...failed];
}

/** Lists a workspace that is about to be restored. Paths that have become unreadable are made readable first. */
export async function listForRestore(session: ShellSession, coverage: Coverage, wanted: Tree): Promise<Tree> {
  const tried = new Set<string>();
  for (;;) {
    const { tree, closed } = await listWorkspace(session, coverage);
    const untried = closed.filter((path) => !tried.has(path) && !isOmitted(wanted, path));
    if (untried.length === 0) return tree;
    for (const path of untried) tried.add(path);
    for await (const request of callInEach(await byFolder(untried), 'set_mode', 'u+rX'))
      await session.parts(`${request}:`);
  }
}
