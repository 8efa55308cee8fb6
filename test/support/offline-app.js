import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pino } from 'pino';
import { stringify } from 'yaml';

import { loadSettings } from '#src/config/settings.js';

import { Database } from '#src/db/database.js';
import { Meta } from '#src/db/meta.js';
import { loadCipher } from '#src/db/cipher.js';
import { buildServices } from '#src/server/services.js';

/** The real app and database in this process, with the scheduler never started, so whatever is accepted stays queued. */
export async function offlineApp(t, written = {}, engine = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'oz-test-'));
  writeFileSync(join(folder, 'settings.yaml'), stringify({ token: 'admin', data_dir: folder, ...written }));
  const settings = loadSettings({ OZ_RUNTIME_CONFIG: join(folder, 'settings.yaml') });
  const log = pino({ level: 'silent' });
  const db = new Database(join(folder, 'runtime.db'));
  const cipher = loadCipher(db, settings.key_file);
  const foundation = { instance: 'test', engine, db, meta: new Meta(db), cipher, settings, log };
  const publicUrl = () => settings.public_url ?? 'https://oz.example';
  const { app, runs, contracts, stop } = await buildServices(foundation, settings.tokens, publicUrl);
  const close = async () => {
    await stop();
    db.close();
    rmSync(folder, { recursive: true });
  };
  t?.teardown(close);

  const request = async (method, url, { body, token = 'admin', headers } = {}) => {
    const response = await app.inject({
      method,
      url,
      payload: typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body),
      headers: {
        ...(token && { authorization: `Bearer ${token}` }),
        ...(body !== undefined && { 'content-type': 'application/json' }),
        ...headers,
      },
    });
    const json = response.headers['content-type']?.includes('json');
    return {
      status: response.statusCode,
      headers: response.headers,
      text: response.body,
      body: json ? response.json() : undefined,
    };
  };
  return {
    app,
    db,
    runs,
    contracts,
    foundation,
    folder,
    close,
    request,
    dispatch: (body) => request('POST', '/oz/dispatch', { body }),
  };
}
