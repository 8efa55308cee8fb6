import { randomBytes } from 'node:crypto';
import t from 'tap';
import { HostDisk } from '#src/engine/host/disk.js';
import { HostFolder } from '#src/engine/host/folder.js';

const MiB = 2 ** 20;

await t.test("a sandbox's size is that of its folder and its kept workspace", async (t) => {
  const folder = t.testdir({
    plain: { workspace: { file: randomBytes(2 * MiB) } },
    kept: { output: randomBytes(MiB), workspace: t.fixture('symlink', '../workspaces/kept') },
    workspaces: { kept: { file: randomBytes(3 * MiB) } },
  });
  const sizes = await new HostDisk(new HostFolder(folder)).usage(['plain', 'kept', 'gone']);
  t.strictSame(
    [...sizes.values()].map((bytes) => Math.round(bytes / MiB)),
    [2, 4, 0],
  );
});
