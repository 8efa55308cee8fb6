import {
  createCipheriv,
  createDecipheriv,
  createHmac,
  createSecretKey,
  hkdfSync,
  type KeyObject,
  randomBytes,
} from 'node:crypto';
import { existsSync } from 'node:fs';
import { keptSecret } from './data-folder.js';
import type { Database } from './database.js';
import { Meta } from './meta.js';

const NONCE = 12;
const TAG = 16;

/** Encrypts with AES-256-GCM. An encrypted value is its nonce, its ciphertext and its tag, in that order. */
export class Cipher {
  /** Identifies the key without revealing it. */
  readonly keyId: string;
  readonly #key: KeyObject;
  readonly #namingKey: KeyObject;

  constructor(secret: string) {
    const derive = (purpose: string): Buffer => Buffer.from(hkdfSync('sha256', secret, '', purpose, 32));
    this.#key = createSecretKey(derive('seal'));
    this.#namingKey = createSecretKey(derive('naming'));
    this.keyId = derive('fingerprint').toString('hex', 0, 8);
  }

  encrypt(content: string | Buffer): Buffer {
    const nonce = randomBytes(NONCE);
    const encryption = createCipheriv('aes-256-gcm', this.#key, nonce);
    return Buffer.concat([nonce, encryption.update(content), encryption.final(), encryption.getAuthTag()]);
  }

  decrypt(sealed: Buffer): string {
    return this.decryptBytes(sealed).toString();
  }

  decryptBytes(sealed: Buffer): Buffer {
    const decryption = createDecipheriv('aes-256-gcm', this.#key, sealed.subarray(0, NONCE), { authTagLength: TAG });
    decryption.setAuthTag(sealed.subarray(-TAG));
    const bytes = decryption.update(sealed.subarray(NONCE, -TAG));
    decryption.final();
    return bytes;
  }

  /** A keyed hash that identifies content. Unlike a plain hash, it cannot be used to test a guess at a secret. */
  digest(content: Buffer): Buffer {
    return createHmac('sha256', this.#namingKey).update(content).digest();
  }
}

/** Loads the encryption key. A new or different key is accepted only while no secrets are stored under the old one. */
export function loadCipher(db: Database, keyFile: string, forgetSecrets = false): Cipher {
  const meta = new Meta(db);
  const present = existsSync(keyFile) ? new Cipher(keptSecret(keyFile)) : undefined;
  if (present && present.keyId === meta.get('key_fingerprint')) return present;

  if (!forgetSecrets && db.sql('SELECT 1 FROM secrets LIMIT 1').get()) {
    throw new Error(
      `The sealing key ${keyFile} is ${present ? 'not the one that this database uses' : 'missing'}, and unfinished ` +
        'runs need it. Restore that file. If it is lost for good, start once with `serve --forget-secrets`: ' +
        'running agents go on, but queued runs fail and none of them can be reported to Warp.',
    );
  }
  const cipher = present ?? new Cipher(keptSecret(keyFile));
  db.transaction(() => {
    db.sql('DELETE FROM secrets').run();
    db.sql('UPDATE logs SET checkpoint = NULL WHERE checkpoint IS NOT NULL').run();
    meta.set('key_fingerprint', cipher.keyId);
  });
  return cipher;
}
