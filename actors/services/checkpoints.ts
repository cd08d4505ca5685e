import { join } from 'node:path';
import type { Cipher } from '../../lib/checkpoints/cipher.ts';
import type { Contents } from '../../lib/checkpoints/contents.ts';
import { type CheckpointLimits, checkpointLimits } from '../../lib/checkpoints/limits.ts';
import type { TrackedTree } from '../../lib/checkpoints/tracked-tree.ts';
import type { Locations } from '../../lib/settings/locations.ts';
import type { SettingsSource } from '../../lib/settings/settings.ts';

/** The disk's side of checkpoints. Nothing is loaded or opened before its first use. */
export interface Checkpoints {
  limits(): CheckpointLimits;
  cipher(): Promise<Cipher>;
  contents(): Promise<Contents>;
  /** Begins to follow a workspace or worktree. `whole` says whether it starts from the snapshot. */
  track(root: string, snapshot?: string): Promise<{ tree: TrackedTree; whole: boolean }>;
  close(): Promise<void>;
}

export function createCheckpoints({ state, home }: Locations, settings: SettingsSource): Checkpoints {
  const limits = (): CheckpointLimits => checkpointLimits(settings.current.checkpoints?.max_mib);
  const folder = join(state, 'checkpoints');
  const cipher = async (): Promise<Cipher> => (await import('../../lib/checkpoints/cipher.ts')).loadCipher(home);
  let opened: Promise<Contents> | undefined;
  const contents = (): Promise<Contents> => {
    opened ??= import('../../lib/checkpoints/contents.ts')
      .then(async ({ Contents }) => Contents.open(folder, await cipher()))
      .catch((error) => {
        opened = undefined;
        throw error;
      });
    return opened;
  };
  return {
    limits,
    cipher,
    contents,
    async track(root, snapshot) {
      const [{ FileTree }, kept] = await Promise.all([import('../../lib/checkpoints/file-tree.ts'), contents()]);
      return FileTree.open(root, { contents: kept, limits, home, folder }, snapshot);
    },
    close: async () => (await opened)?.close(),
  };
}
