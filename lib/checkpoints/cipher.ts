/** Encrypts kept contents, so that a workspace's state folder holds no readable copy of a secret file. */

import { createCipheriv, hash, randomBytes, randomUUID } from 'node:crypto';
import { link, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { ifAbsent } from '../changes/failure.ts';
import { syncFolder } from './sync-folder.ts';

export interface Cipher {
  /** Tells this key from any other. As long as a content's hash. */
  fingerprint: string;
  /** Encrypts or decrypts the content that has this hash. The length stays the same. */
  apply(contentHash: string, bytes: Buffer): Buffer;
}

export function cipherFor(secret: Buffer): Cipher {
  const key = hash('sha256', secret, 'buffer');
  return {
    fingerprint: hash('sha256', key),
    // A hash belongs to one content, so no counter is used for two.
    apply: (contentHash, bytes) =>
      createCipheriv('aes-256-ctr', key, Buffer.from(contentHash.slice(0, 32), 'hex')).update(bytes),
  };
}

/** Every workspace shares the key in brood's home. The first supervisor that needs it makes it. */
export async function loadCipher(home: string): Promise<Cipher> {
  const path = join(home, 'checkpoints.key');
  const known = await readFile(path).catch(ifAbsent);
  if (known) return cipherFor(known);
  const draft = `${path}.${randomUUID()}`;
  await writeFile(draft, randomBytes(32), { mode: 0o600, flush: true });
  // Unlike a rename, a link fails if another supervisor has just made the key.
  await link(draft, path)
    .catch((error: NodeJS.ErrnoException) => {
      if (error.code !== 'EEXIST') throw error;
    })
    .finally(() => rm(draft));
  await syncFolder(home);
  return cipherFor(await readFile(path));
}
