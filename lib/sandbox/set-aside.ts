/**
 * Only what exists can be mounted read-only, so a command can make a protected path that is missing. Each one that
 * appears while a command runs is renamed when it ends. Nothing is deleted, since it may be the person's. The person works
 * on beside a background process, so what appears then is held, and keeps its name.
 */

import { randomUUID } from 'node:crypto';
import {
  chmodSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { onDisk } from '../base/file-names.ts';
import { lstatOf } from '../base/stats.ts';
import { holdPath } from '../setup/held-paths.ts';
import { isApprovedWrite } from './approved-writes.ts';
import { isCommitted, isPlainRepository, rebaseCommands, tipsOf } from './git-access.ts';
import { namesOrNone } from './host.ts';
import type { SandboxPolicy } from './policy.ts';
import { survey } from './survey.ts';

/** How long after its supervisor's death a command may still have been writing. */
const DYING_MS = 1000;

/** The protected paths as they were when a command started. It is kept on disk until they have been checked. */
interface Baseline {
  root: string;
  home: string;
  /** The identity of each that existed. */
  present: string[];
  /** Those that are protected by their place and not their name, and did not exist. */
  absent: string[];
  /** Each protected link, and its target. */
  links: [string, string][];
  repository: boolean;
  /** What appears is held in place. */
  holds?: boolean;
  /** Set if the command can write the git folder, so that what git says afterwards is not to be believed. */
  git?: { own: string; tips: string[]; rebase?: string };
}

const linkTarget = (path: string): string | undefined =>
  lstatOf(path)?.isSymbolicLink() ? readlinkSync(path) : undefined;

/** Stays the same when the person saves over a file or a command moves its folder, but not when the folder is replaced. */
function identityOf(path: string): string {
  return JSON.stringify([lstatOf(dirname(path))?.ino, basename(path), linkTarget(path)]);
}

/** Gives a folder's owner back the rights that a command may have taken away. */
function unlock(folder: string): void {
  const mode = lstatOf(folder)?.mode ?? 0o700;
  if ((mode & 0o700) !== 0o700) chmodSync(onDisk(folder), mode | 0o700);
}

function rename(path: string): string {
  const plain = `${path}.unapproved`;
  const name = lstatOf(plain) ? `${plain}-${randomUUID().slice(0, 8)}` : plain;
  unlock(dirname(path));
  renameSync(onDisk(path), onDisk(name));
  return name.toWellFormed();
}

/** The protected paths now. A folder of ours that cannot be listed could hide some, so it is opened first. */
async function protectedPaths(baseline: Baseline, since: number): Promise<string[]> {
  const found = await survey(baseline.root, baseline.home);
  const closed = found.unreadable.filter((path) => {
    const stats = lstatOf(path);
    return stats && stats.uid === process.getuid?.() && stats.ctimeMs >= since && (stats.mode & 0o500) !== 0o500;
  });
  closed.forEach(unlock);
  return closed.length > 0 ? protectedPaths(baseline, since) : found.protected;
}

function filesAt(path: string): string[] {
  return lstatOf(path)?.isDirectory() ? readdirSync(path).flatMap((name) => filesAt(join(path, name))) : [path];
}

async function isHarmless(path: string, { root, repository, git }: Baseline): Promise<boolean> {
  const isGitFolder = basename(path) === '.git';
  if (isGitFolder && isPlainRepository(path)) return true;
  const files = filesAt(path);
  const unknown = files.filter((file) => !isApprovedWrite(file));
  // An empty folder could be filled by a command that is still running.
  if (unknown.length === 0) return files.length > 0;
  return repository && !isGitFolder && isCommitted(root, unknown, git?.tips ?? (await tipsOf(root)));
}

/** Renames what appeared between two times and puts links back, or holds both. Gives the names that they now have. */
async function setAside(baseline: Baseline, since: number, until: number): Promise<string[]> {
  const present = new Set(baseline.present);
  const isRecent = (path: string): boolean => {
    const stats = lstatOf(path);
    return !!stats && (stats.birthtimeMs || stats.ctimeMs) <= until;
  };
  const renamed: string[] = [];
  const disarm = (path: string): void => {
    if (baseline.holds) holdPath(baseline.home, path);
    renamed.push(baseline.holds ? path : rename(path));
  };
  const faults: unknown[] = [];
  const each = async <T>(items: T[], step: (item: T) => unknown): Promise<void> => {
    for (const item of items) await (async () => step(item))().catch((error) => faults.push(error));
  };
  await each(baseline.links, ([path, target]) => {
    if (linkTarget(path) === target || !lstatOf(dirname(path)) || (lstatOf(path) && !isRecent(path))) return;
    if (lstatOf(path)) disarm(path);
    if (baseline.holds) return;
    unlock(dirname(path));
    symlinkSync(target, path);
  });
  const rebase = baseline.git && rebaseCommands(baseline.git.own);
  const planted = [...baseline.absent, ...(rebase && rebase.text !== baseline.git?.rebase ? [rebase.path] : [])];
  // These go first, since they could redirect the git commands below.
  await each(planted, (path) => isRecent(path) && disarm(path));
  await each(await protectedPaths(baseline, since), async (path) => {
    if (present.has(identityOf(path)) || !isRecent(path)) return;
    if (!(await isHarmless(path, baseline).catch(() => false))) disarm(path);
  });
  if (faults.length > 0) throw faults[0];
  return renamed;
}

export interface Guard {
  /** The file that records the baseline. A line added to it marks the moment at which the supervisor died. */
  journal: string;
  /** What it sets aside is held in place, and not renamed. */
  holds: boolean;
  /** For a command that goes on running. Gives the new names of what was set aside. */
  check(): Promise<string[]>;
  /** Call it once the command's processes are dead. Gives the new names of what was set aside. */
  finish(): Promise<string[]>;
}

/** Records the protected paths before a command starts, in a file in `folder`. */
export async function guardProtectedPaths(policy: SandboxPolicy, folder: string, background = false): Promise<Guard> {
  const { root, home, git } = policy;
  // A step that may write the git folder could plant what git runs, and is no server.
  const holds = background && !policy.writesGit;
  const since = Date.now() - DYING_MS;
  const baseline: Baseline = {
    root,
    home,
    present: policy.present.map(identityOf),
    absent: policy.absent,
    links: policy.links.flatMap((path) => (linkTarget(path) === undefined ? [] : [[path, readlinkSync(path)]])),
    repository: git !== undefined,
    holds,
  };
  if (git && policy.writesGit)
    baseline.git = { own: git.own, tips: await tipsOf(root), rebase: rebaseCommands(git.own)?.text };
  const journal = join(folder, randomUUID());
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  writeFileSync(journal, JSON.stringify({ baseline, since }));
  return {
    journal,
    holds,
    check: () => setAside(baseline, since, Number.POSITIVE_INFINITY),
    async finish() {
      const renamed = await setAside(baseline, since, Number.POSITIVE_INFINITY);
      rmSync(journal, { force: true });
      return renamed;
    },
  };
}

/** Does the same for the commands that were running when a supervisor died. What was made after that is left alone. */
export async function finishInterrupted(folder: string): Promise<string[]> {
  const renamed: string[] = [];
  for (const journal of namesOrNone(folder).map((name) => join(folder, name))) {
    const text = readFileSync(journal, 'utf8');
    const diedAt = text.endsWith('\n') ? lstatOf(journal)?.mtimeMs : undefined;
    // A journal that was cut short belongs to a command that never started.
    if (/"since":\d+\}\n?$/.test(text)) {
      const { baseline, since } = JSON.parse(text) as { baseline: Baseline; since: number };
      renamed.push(...(await setAside(baseline, since, (diedAt ?? Number.POSITIVE_INFINITY) + DYING_MS)));
    }
    rmSync(journal);
  }
  return renamed;
}
