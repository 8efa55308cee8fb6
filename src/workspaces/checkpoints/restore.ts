import { batchesOf } from './batches.js';
import type { Chunks } from './chunks.js';
import { type Coverage, listWorkspace } from './listing.js';
import { isOmitted, type Plan } from './plan.js';
import { call, type Session } from './session.js';
import { eachOf, parentOf, type Tree } from './tree.js';

const REQUEST_BYTES = 256 * 1024;
const REQUEST_CALLS = 1000;

/** Each folder with the names in it, as `./name`. Parents come before their children. */
async function byFolder(paths: Iterable<string>): Promise<[string, string[]][]> {
  const folders = new Map<string, string[]>();
  await eachOf(paths, (path) => {
    const folder = parentOf(path);
    const names = folders.get(folder) ?? [];
    folders.set(folder, names);
    names.push(folder ? `.${path.slice(folder.length)}` : '.');
  });
  return [...folders].sort(([a], [b]) => a.length - b.length).map(([folder, names]) => [folder || '.', names]);
}

function* onEach(folders: [string, string[]][], name: string, ...words: string[]): Generator<string> {
  for (const [folder, names] of folders)
    for (const batch of batchesOf(names)) yield call('enter', folder) + call(name, ...words, ...batch);
}

function* setModes(folder: string, names: string[], modeOf: (path: string) => number | undefined): Generator<string> {
  const byMode = new Map<number, string[]>();
  for (const name of names) {
    const mode = modeOf(folder + name.slice(1));
    if (mode !== undefined) (byMode.get(mode) ?? byMode.set(mode, []).get(mode))?.push(name);
  }
  // With fewer than five digits, coreutils leaves a folder's setgid bit as it is.
  for (const [mode, some] of byMode) yield* onEach([[folder, some]], 'set_mode', mode.toString(8).padStart(5, '0'));
}

async function* callsFor(plan: Plan, wanted: Tree, chunks: Chunks): AsyncGenerator<string> {
  yield* onEach(await byFolder(plan.unlock), 'set_mode', 'u+rwx');
  yield* onEach(await byFolder(plan.remove), 'remove');
  yield* onEach((await byFolder(plan.removeFolders)).reverse(), 'remove_folders');
  yield* onEach(await byFolder(plan.makeFolders), 'make_folders');
  for (const [folder, names] of await byFolder(plan.write)) {
    yield call('enter', folder);
    for (const name of names) {
      const entry = wanted.get(folder + name.slice(1));
      if (entry?.kind === 'link') yield call('make_link', name, entry.target);
      if (entry?.kind !== 'file') continue;
      yield call('begin', name);
      for (const id of entry.chunks) {
        // Text costs no process, which matters for thousands of small files.
        const content = chunks.get(id);
        yield content.includes(0)
          ? call('binary', content.toString('base64'))
          : call('text', content.toString('latin1'));
      }
    }
    yield* setModes(folder, names, (path) => {
      const entry = wanted.get(path);
      return entry?.kind === 'file' ? entry.mode : undefined;
    });
  }
  for (const [folder, names] of (await byFolder(plan.folderModes.keys())).reverse())
    yield* setModes(folder, names, (path) => plan.folderModes.get(path));
}

/** Gives the paths that could not be changed. To stop half way helps nobody, so only each step has a time limit. */
export async function carryOut(
  plan: Plan,
  wanted: Tree,
  { session, chunks, patience }: { session: Session; chunks: Chunks; patience: number },
): Promise<string[]> {
  const failed = new Set<string>();
  let [request, calls] = ['', 0];
  const send = async (): Promise<void> => {
    session.deadline = Date.now() + patience;
    for (const path of await session.parts(`${request}:`)) failed.add(path);
    [request, calls] = ['', 0];
  };
  for await (const next of callsFor(plan, wanted, chunks)) {
    request += next;
    if (request.length >= REQUEST_BYTES || ++calls >= REQUEST_CALLS) await send();
  }
  await send();
  return [...failed];
}

/** Lists a workspace that is about to be restored, first opening up what has been made unreadable since. */
export async function listForRestore(session: Session, coverage: Coverage, wanted: Tree): Promise<Tree> {
  for (const tried = new Set<string>(); ;) {
    const { tree, closed } = await listWorkspace(session, coverage);
    const fresh = closed.filter((path) => !tried.has(path) && !isOmitted(wanted, path));
    if (fresh.length === 0) return tree;
    for (const path of fresh) tried.add(path);
    for (const request of onEach(await byFolder(fresh), 'set_mode', 'u+rX')) await session.parts(`${request}:`);
  }
}
