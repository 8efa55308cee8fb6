import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { loadSettings } from '#src/config/settings.js';
import { Database } from '#src/db/database.js';
import { Images } from '#src/runs/sandboxes/images.js';

/** The runtime's `Images` on an engine, with a database of its own. `age()` makes every image long unused. */
export function imageStore(t, engine, settings) {
  const folder = mkdtempSync(join(tmpdir(), 'images-'));
  const db = new Database(join(folder, 'db'));
  t.teardown(async () => {
    await db.close();
    rmSync(folder, { recursive: true });
  });
  const images = new Images({ db, engine, settings: { ...loadSettings({}), ...settings } });
  return Object.assign(images, { age: () => db.sql('UPDATE images SET used_at = 0').run() });
}

/** The time of a dispatch that came just before now. */
export async function justAccepted() {
  const at = Date.now();
  while (Date.now() <= at) await new Promise(setImmediate);
  return at;
}
