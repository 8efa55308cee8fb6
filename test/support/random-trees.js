import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as fc from 'fast-check';
import { describe, LocalWorkspace } from './local-workspace.js';

const ODD = [
  '-rf',
  ' two words ',
  'new\nline\n',
  '\xff\x81\x88',
  'caf\xc3\xa9',
  '*',
  "it's $(x) \\",
  '..x',
  '.[!.]*',
  '\n',
];
const name = fc.oneof({ arbitrary: fc.constantFrom('a', 'b'), weight: 2 }, fc.constantFrom(...ODD));
const content = fc.oneof(
  { arbitrary: fc.constantFrom('', 'one\n', 'two\n', "'\\%s\n\n").map((text) => Buffer.from(text)), weight: 4 },
  { arbitrary: fc.uint8Array({ maxLength: 300, size: 'max' }).map((values) => Buffer.from(values)), weight: 4 },
  fc
    .tuple(fc.constantFrom(2 ** 18, 2 ** 18 + 1), fc.constantFrom('\0\xff', 'ab'))
    .map(([size, fill]) => Buffer.alloc(size, fill, 'latin1')),
);
const step = fc.record({
  names: fc.array(name, { minLength: 1, maxLength: 3 }),
  action: fc.constantFrom('file', 'file', 'overwrite', 'folder', 'link', 'hard link', 'delete', 'mode'),
  content,
  mode: fc.constantFrom(0o644, 0o755, 0o444, 0o555, 0o600, 0o4711, 0o2775, 0o1777),
  target: fc.constantFrom('OUTSIDE', 'OUTSIDE/a', '..', '.', 'a', 'nowhere\n', '-n', '\xff'),
});

const bytes = (path) => Buffer.from(path, 'latin1');
const statusOf = (path) => fs.lstatSync(bytes(path), { throwIfNoEntry: false });

function remove(path) {
  if (!statusOf(path)?.isDirectory()) return statusOf(path) && fs.unlinkSync(bytes(path));
  fs.chmodSync(bytes(path), 0o700);
  for (const child of fs.readdirSync(bytes(path), 'latin1')) remove(`${path}/${child}`);
  fs.rmdirSync(bytes(path));
}

/** Does what an agent might, and itself follows no link. */
function perform(w, folder, { names: [first, ...deeper], ...how }) {
  const { action, content, mode, target } = how;
  const [path, folderMode] = [`${folder}/${first}`, statusOf(folder).mode];
  const old = statusOf(path);
  const replace = (make) => [remove(path), make(bytes(path))];
  fs.chmodSync(bytes(folder), 0o700);
  if (deeper.length > 0) {
    if (!old?.isDirectory()) replace(fs.mkdirSync);
    perform(w, path, { names: deeper, ...how });
  } else if (action === 'delete') remove(path);
  else if (action === 'folder') replace((at) => fs.mkdirSync(at, mode | 0o500));
  else if (action === 'link') replace((at) => fs.symlinkSync(bytes(target.replace('OUTSIDE', w.outside)), at));
  else if (action === 'hard link') replace((at) => fs.linkSync(`${w.outside}/b`, at));
  else if (action === 'mode' && old?.isDirectory()) fs.chmodSync(bytes(path), mode | 0o500);
  else if (action === 'mode' && old?.isFile() && old.nlink === 1) fs.chmodSync(bytes(path), mode);
  else if (action === 'overwrite' && old?.isFile() && old.nlink === 1 && old.mode & 0o200)
    fs.writeFileSync(bytes(path), content);
  else replace((at) => fs.writeFileSync(at, content, { mode }));
  fs.chmodSync(bytes(folder), folderMode);
}

/** Random trees and changes: a restore gives back the first tree, its undo the second, and nothing outside changes. */
export async function restoresExactly(t, image, numRuns) {
  const w = new LocalWorkspace(t, image);
  execFileSync('sh', ['-ec', 'mkdir -m 555 ../outside/-rf; mkdir a; echo kept | tee a/a a/b b'], { cwd: w.outside });
  const outside = describe(w.outside);
  const steps = fc.array(step, { maxLength: 14, size: 'max' });
  const differences = (expected, found) =>
    Object.keys({ ...expected, ...found }).filter((path) => expected[path] !== found[path]);
  let restores = 0;

  const property = fc.property(steps, steps, async (building, changing) => {
    remove(w.path);
    fs.mkdirSync(w.path);
    for (const each of building) perform(w, w.path, each);
    const [first, checkpoint] = [describe(w.path), await w.take()];
    for (const each of changing) perform(w, w.path, each);
    const second = describe(w.path);

    const { undo, left } = await w.restore(checkpoint);
    const wrong = [...left, ...differences(first, describe(w.path))];
    wrong.push(...(await w.restore(undo)).left, ...differences(second, describe(w.path)));
    wrong.push(...differences(outside, describe(w.outside)));
    if (wrong.length > 0) throw new Error(`These differ: ${JSON.stringify(wrong)}`);
    restores++;
  });
  await fc.assert(property, { seed: 8, numRuns });
  t.equal(restores, numRuns);
}
