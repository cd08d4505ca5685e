/** Turns a policy into bubblewrap's arguments. */

import { join } from 'node:path';
import { isWithin, resolvePath } from '../authority/paths.ts';
import type { Environment } from '../base/environment.ts';
import { lstatOf } from '../base/stats.ts';
import { type Cache, SCRATCH_FOLDERS } from './caches.ts';
import { expandPaths, gitFolders, hostSockets, namesOrNone } from './host.ts';
import { indexView } from './index-view.ts';
import { hasOverlays, type Mounts, mountArguments } from './mounts.ts';
import { outermostFirst, ruleFor, type SandboxAccess, type SandboxJob, type SandboxPolicy } from './policy.ts';
import type { SandboxRequest, WorktreeMount } from './request.ts';
import { blankFor, standInFile } from './stand-ins.ts';
import { atCheckout, canMount } from './worktree-mounts.ts';

export const ISOLATION = ['--unshare-all', '--die-with-parent', '--new-session', '--cap-drop', 'ALL'];
/** Linux lets no root without capabilities make a user namespace for itself. This changes only the id that it sees. */
const AS_NOBODY = ['--unshare-user', '--uid', '65534', '--gid', '65534'];
export const BASE_MOUNTS = ['--ro-bind', '/', '/', '--dev', '/dev', '--proc', '/proc'];

export interface Wrapping {
  /** Goes before `bash`. */
  wrapper: string[];
  env: Environment;
  /** As in `MountArguments`. */
  files?: () => string;
  release(): void;
}

/** Leaves out the rules that change nothing, since each mount costs time. */
function ruleMounts(policy: SandboxPolicy, standIns: string): Mounts {
  const rules = new Map(policy.rules);
  for (const path of hostSockets()) rules.set(path, 'none');
  for (const path of policy.pinned) if (!rules.has(path)) rules.set(path, ruleFor(rules, path) ?? 'read');
  const pinned = new Set(policy.pinned);
  const mounted = new Map<string, SandboxAccess>();
  const mounts: Mounts = new Map();
  for (const [path, access] of outermostFirst(rules)) {
    const stats = lstatOf(path);
    if (!stats || (access === (ruleFor(mounted, path) ?? 'read') && !pinned.has(path))) continue;
    mounted.set(path, access);
    if (access !== 'none') mounts.set(path, { kind: access, source: path });
    else if (path === '/tmp') mounts.set(path, { kind: 'private', source: policy.temp });
    else if (stats.isDirectory()) mounts.set(path, { kind: 'empty' });
    else mounts.set(path, { kind: 'read', source: standInFile(standIns, blankFor(path)) });
  }
  return mounts;
}

/** Whether the path lies in a hidden folder, where anything can be put. */
function isVacant(mounts: Mounts, path: string): boolean {
  const kind = ruleFor(mounts, path)?.kind;
  return !mounts.has(path) && (kind === 'empty' || kind === 'scratch' || kind === 'private');
}

/** The path at which a command finds `path`, once it has followed the links that it can see. */
function seenAt(mounts: Mounts, path: string): string {
  const outer = ruleFor(mounts, path);
  if (isVacant(mounts, path) || (mounts.has(path) && outer?.kind !== 'link')) return path;
  return resolvePath(path, '/').real;
}

function addShortcuts(mounts: Mounts, policy: SandboxPolicy): void {
  for (const [path, source] of outermostFirst(policy.shortcuts)) {
    // A folder that already holds a mount cannot also be a link.
    const holdsMount = [...mounts.keys()].some((other) => isWithin(path, other));
    if (isVacant(mounts, path) && !holdsMount) mounts.set(path, { kind: 'link', source });
  }
}

/** False if the command cannot write the cache. */
async function addCache(
  mounts: Mounts,
  { path: named, own, alwaysWritten }: Cache,
  { network, discard }: SandboxRequest,
  overlays: () => Promise<boolean>,
): Promise<boolean> {
  const source = resolvePath(named, '/').real;
  const path = seenAt(mounts, named);
  const exists = lstatOf(source)?.isDirectory() === true;
  if (exists && (await overlays())) {
    mounts.set(path, { kind: 'layer', source, upper: own, discard });
    return true;
  }
  // With no overlay it is one folder or the other: the person's, until a command has to write.
  const writes = exists ? network || alwaysWritten || namesOrNone(own).length > 0 : isVacant(mounts, path);
  if (!writes || discard) return false;
  mounts.set(path, { kind: 'private', source: own });
  return true;
}

/** Gives the variables that move the caches which got no layer. */
async function addCaches(
  mounts: Mounts,
  policy: SandboxPolicy,
  job: SandboxJob,
  overlays: () => Promise<boolean>,
): Promise<Environment> {
  const moved: Record<string, string> = {};
  for (const cache of policy.caches) {
    const mounted =
      cache.inUse && (await addCache(mounts, cache, { network: policy.network, discard: job.discard }, overlays));
    if (!mounted && cache.movedBy) moved[cache.movedBy] = join(policy.temp, 'caches', cache.movedBy);
  }
  return moved;
}

export async function bubblewrap(program: string, policy: SandboxPolicy, job: SandboxJob): Promise<Wrapping> {
  const { root, env } = policy;
  const standIns = join(job.state, 'stand-ins');
  const overlays = () => hasOverlays(program, job.state);
  let mounts = ruleMounts(policy, standIns);
  const scratch = (path: string) => isVacant(mounts, path) && !policy.shortcuts.has(path);
  for (const path of expandPaths(SCRATCH_FOLDERS, env).filter(scratch)) mounts.set(path, { kind: 'scratch' });
  for (const path of expandPaths(['$XDG_CACHE_HOME'], env).filter(scratch))
    mounts.set(
      path,
      job.discard ? { kind: 'scratch' } : { kind: 'private', source: join(job.state, 'caches', 'other') },
    );
  addShortcuts(mounts, policy);
  const moved = await addCaches(mounts, policy, job, overlays);
  for (const [path, standIn] of policy.standIns)
    mounts.set(seenAt(mounts, path), { kind: 'read', source: standInFile(standIns, standIn) });
  const view = policy.writesGit ? undefined : await indexView(policy, job.state);
  if (view) mounts.set(view.index, { kind: 'read', source: view.view });
  if (job.discard) {
    for (const [path, { kind }] of mounts) if (kind === 'write' && isWithin(root, path)) mounts.delete(path);
    mounts.set(root, { kind: (await overlays()) ? 'layer' : 'read', source: root });
  }
  const worktree = job.worktree && canMount(job.worktree, root) ? job.worktree : undefined;
  if (worktree)
    mounts = atCheckout(mounts, { ...worktree, root, overlays: await overlays(), discard: job.discard || job.proven });

  const TMPDIR = mounts.get('/tmp')?.kind === 'private' ? '/tmp' : policy.temp;
  const { args, files, release } = mountArguments(mounts);
  const enter = policy.network ? [] : (job.loopback?.enter ?? []);
  const isolation = [...ISOLATION, ...(policy.network || enter.length > 0 ? ['--share-net'] : []), '--info-fd', '4'];
  if (job.nests && process.getuid?.() === 0) isolation.push(...AS_NOBODY);
  const wrapper = [...enter, program, ...isolation, ...BASE_MOUNTS, ...args, '--chdir', worktree?.at ?? root, '--'];
  return { wrapper, env: { ...env, ...moved, TMPDIR }, files, release };
}

/** Mounts a worktree at its checkout's path, and confines nothing. */
export async function mountOnly(
  program: string,
  root: string,
  worktree: WorktreeMount,
  state: string,
): Promise<Omit<Wrapping, 'env'>> {
  const writable = [root, gitFolders(root)?.common ?? root];
  const before: Mounts = new Map(writable.map((source) => [source, { kind: 'write', source }]));
  const { args, release } = mountArguments(
    atCheckout(before, { ...worktree, root, overlays: await hasOverlays(program, state) }),
  );
  return { wrapper: [program, '--dev-bind', '/', '/', ...args, '--chdir', worktree.at, '--'], release };
}
