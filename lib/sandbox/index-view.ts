import { copyFile, mkdir, rename, utimes } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { lstatOf } from '../base/stats.ts';
import { attempt } from '../changes/failure.ts';
import { fields, openRepository, packFields, runGit } from '../changes/git.ts';
import { withScratch } from '../changes/snapshot.ts';
import { hashOf } from '../workspace/files.ts';
import type { SandboxPolicy } from './policy.ts';

const views = new Map<string, { version: string; path: Promise<string | undefined> }>();

async function writeView({ root, secrets }: SandboxPolicy, index: string, folder: string): Promise<string | undefined> {
  const tracked = fields(await runGit(root, ['ls-files', '-z', '--', ...secrets.map((path) => relative(root, path))]));
  if (tracked.length === 0) return undefined;
  return withScratch(await openRepository(root), { keep: false }, async (scratch) => {
    const copy = join(scratch.folder, 'index');
    const writtenAt = lstatOf(index)?.mtime ?? new Date();
    await copyFile(index, copy);
    // git trusts the entries of an index by its age.
    await utimes(copy, writtenAt, writtenAt);
    await scratch.git(['update-index', '--assume-unchanged', '-z', '--stdin'], { input: packFields(new Set(tracked)) });
    const view = join(folder, `${hashOf(root).slice(0, 16)}.index`);
    const staging = `${view}.${hashOf(scratch.folder).slice(0, 8)}`;
    await mkdir(folder, { recursive: true, mode: 0o700 });
    await copyFile(copy, staging);
    await rename(staging, view);
    return view;
  });
}

/**
 * A tracked file that is covered, such as a test's private key, would show as changed. This gives a
 * copy of the index, kept in `folder`, in which git passes over those files. Undefined if none is needed or possible.
 */
export async function indexView(
  policy: SandboxPolicy,
  folder: string,
): Promise<{ index: string; view: string } | undefined> {
  if (!policy.git || policy.secrets.length === 0) return undefined;
  const index = join(policy.git.own, 'index');
  const stats = lstatOf(index);
  if (!stats) return undefined;
  const version = JSON.stringify([stats.ino, stats.ctimeMs, stats.size, policy.secrets]);
  if (views.get(policy.root)?.version !== version) {
    const made = attempt('copy the index', () => writeView(policy, index, folder));
    views.set(policy.root, { version, path: made.then((path) => (typeof path === 'string' ? path : undefined)) });
  }
  const view = await views.get(policy.root)?.path;
  return view && lstatOf(view) ? { index, view } : undefined;
}
