import { createCipheriv, createDecipheriv, createHmac, createSecretKey, hkdfSync, randomFillSync } from 'node:crypto';
import type { KeyObject } from 'node:crypto';
import { existsSync } from 'node:fs';
import { keptSecret } from './data-folder.js';
import type { Database } from './database.js';
import { Meta } from './meta.js';

const NONCE = 12;
const TAG = 16;

/** AES-256-GCM. A sealed value is its nonce, ciphertext and tag. */
export class Seal {
  readonly fingerprint: string;
  readonly #key: KeyObject;
  readonly #namingKey: KeyObject;
  readonly #nonces = Buffer.alloc(NONCE * 256);
  #used = Infinity;

  constructor(secret: string) {
    const derive = (purpose: string): Buffer => Buffer.from(hkdfSync('sha256', secret, '', purpose, 32));
    this.#key = createSecretKey(derive('seal'));
    this.#namingKey = createSecretKey(derive('naming'));
    this.fingerprint = derive('fingerprint').toString('hex', 0, 8);
  }

  close(content: string | Buffer): Buffer {
    if (this.#used >= this.#nonces.length) {
      randomFillSync(this.#nonces);
      this.#used = 0;
    }
    const nonce = this.#nonces.subarray(this.#used, (this.#used += NONCE));
    const cipher = createCipheriv('aes-256-gcm', this.#key, nonce);
    return Buffer.concat([nonce, cipher.update(content), cipher.final(), cipher.getAuthTag()]);
  }

  open(sealed: Buffer): string {
    return this.openBytes(sealed).toString();
  }

  openBytes(sealed: Buffer): Buffer {
    const decipher = createDecipheriv('aes-256-gcm', this.#key, sealed.subarray(0, NONCE), { authTagLength: TAG });
    decipher.setAuthTag(sealed.subarray(-TAG));
    const bytes = decipher.update(sealed.subarray(NONCE, -TAG));
    decipher.final();
    return bytes;
  }

  /** Names content. Unlike a plain hash, it cannot be used to test a guess at a secret. */
  digest(content: Buffer): Buffer {
    return createHmac('sha256', this.#namingKey).update(content).digest();
  }
}

/** Loads the sealing key. A new or different key is taken only while nothing is sealed under the old one. */
export function loadSeal(db: Database, keyFile: string, forgetSecrets = false): Seal {
  const meta = new Meta(db);
  const present = existsSync(keyFile) ? new Seal(keptSecret(keyFile)) : undefined;
  if (present && present.fingerprint === meta.get('key_fingerprint')) return present;

  if (!forgetSecrets && db.sql('SELECT 1 FROM secrets LIMIT 1').get()) {
    throw new Error(
      `The sealing key ${keyFile} is ${present ? 'not the one that this database uses' : 'missing'}, and unfinished ` +
        'runs need it. Restore that file. If it is lost for good, start once with `serve --forget-secrets`: ' +
        'running agents go on, but queued runs fail and none of them can be reported to Warp.',
    );
  }
  const seal = present ?? new Seal(keptSecret(keyFile));
  db.transaction(() => {
    db.sql('DELETE FROM secrets').run();
    db.sql('UPDATE logs SET checkpoint = NULL WHERE checkpoint IS NOT NULL').run();
    meta.set('key_fingerprint', seal.fingerprint);
  });
  return seal;
}
