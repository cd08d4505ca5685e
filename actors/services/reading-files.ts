import { hash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import { Mutex } from '../../lib/base/mutex.ts';
import type { Cipher } from '../../lib/checkpoints/cipher.ts';
import type { Locations } from '../../lib/settings/locations.ts';
import type { ReadingFiles, SavedReading } from '../../lib/setup/reading-cache.ts';

const CHECKSUM_CHARS = 64;

/**
 * They hold the text of people's files, and so are encrypted as checkpoints are. Another `build` may read the same files
 * otherwise, so what that saved is not used. Whatever goes wrong here costs only the time of reading them again.
 */
export function readingFiles(
  { state }: Locations,
  build: number,
  cipher: () => Promise<Cipher>,
): ReadingFiles & { written(): Promise<void> } {
  const folder = join(state, 'readings');
  const changing = new Mutex();
  const exists = (name: string): boolean => existsSync(join(folder, name));

  async function load<T>(name: string): Promise<SavedReading<T> | undefined> {
    const [stored, { apply }] = await Promise.all([readFile(join(folder, name)), cipher()]);
    const checksum = stored.toString('latin1', 0, CHECKSUM_CHARS);
    const bytes = apply(checksum, stored.subarray(CHECKSUM_CHARS));
    if (hash('sha256', bytes) !== checksum) return undefined;
    const [savedBy, saved] = deserialize(bytes);
    return savedBy === build ? saved : undefined;
  }

  async function replace<T>(name: string, saved: SavedReading<T> | undefined): Promise<void> {
    const path = join(folder, name);
    if (!saved) return exists(name) ? rm(path) : undefined;
    const { apply } = await cipher();
    if (!existsSync(folder)) await mkdir(folder, { mode: 0o700 });
    const bytes = serialize([build, saved]);
    const checksum = hash('sha256', bytes);
    await writeFile(`${path}.tmp`, [checksum, apply(checksum, bytes)], { mode: 0o600 });
    await rename(`${path}.tmp`, path);
  }

  return {
    load: async <T>(name: string) => (exists(name) ? load<T>(name).catch(() => undefined) : undefined),
    replace: (name, saved) => void changing.run(() => replace(name, saved)).catch(() => {}),
    written: () => changing.run(() => {}),
  };
}
