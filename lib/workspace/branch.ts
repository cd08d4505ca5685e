import { readFileSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';

const MOST_BYTES = 4096;

/** A repository can ship anything under these names, such as a pipe, which would block. */
function readSmallFile(path: string): string {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats?.isFile() && stats.size <= MOST_BYTES ? readFileSync(path, 'utf8') : '';
  } catch {
    // A repository that cannot be read must not stop every request.
    return '';
  }
}

/** Where git keeps `HEAD` and the index of the checkout at `root`, which may be a worktree or a submodule. */
export function gitFolderOf(root: string): string {
  const dotGit = join(root, '.git');
  const linked = /^gitdir: (.+)/.exec(readSmallFile(dotGit))?.[1];
  return linked ? resolve(root, linked) : dotGit;
}

/** The branch that is checked out in `root`, or null for a detached HEAD. It runs no git, so every step can ask. */
export function readBranch(root: string): string | null | undefined {
  const head = readSmallFile(join(gitFolderOf(root), 'HEAD')).trim();
  if (/^[0-9a-f]{40,64}$/.test(head)) return null;
  // A repository that keeps its references in a reftable has `.invalid` here.
  return /^ref: refs\/heads\/([^\s.]\S{0,199})$/.exec(head)?.[1];
}
