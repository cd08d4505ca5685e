/** Shows a worktree at its checkout's path, so that whatever names that path, such as an editable install, gets its code. */

import { mkdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { isWithin, resolvePath } from '../authority/paths.ts';
import { lstatOf } from '../base/stats.ts';
import { existing, gitFolders, namesOrNone } from './host.ts';
import type { Mounts } from './mounts.ts';
import { ruleFor } from './policy.ts';
import type { WorktreeMount } from './request.ts';
import { standInFile } from './stand-ins.ts';

/** Where tools write inside `node_modules` while they only run. */
const PACKAGE_CACHES = ['.cache', '.tmp', '.vite', '.vite-temp'];

export interface WorktreeJob extends WorktreeMount {
  root: string;
  overlays: boolean;
  /** Writes to the dependency folders last for this command only. */
  discard?: boolean;
}

/** False where brood's own folders lie inside the checkout, since the worktree would cover them. */
export function canMount({ at, layer }: WorktreeMount, root: string): boolean {
  return !isWithin(at, root) && !isWithin(at, layer) && lstatOf(at)?.isDirectory() === true;
}

/** Makes an empty folder to mount on. False if the path leads elsewhere, or holds something already. */
function makeMountPoint(root: string, name: string): boolean {
  const { real, links } = resolvePath(name, root);
  if (links.length > 0 || !isWithin(root, real) || !lstatOf(dirname(real))?.isDirectory()) return false;
  if (!lstatOf(real)) mkdirSync(real);
  return lstatOf(real)?.isDirectory() === true && namesOrNone(real).length === 0;
}

function dependencyMounts({ root, at, dependencies, layer, overlays, discard }: WorktreeJob): Mounts {
  const mounts: Mounts = new Map();
  for (const name of dependencies) {
    const path = join(at, name);
    const [source] = existing([path]);
    // A command in the checkout could have made it a link to something hidden.
    if (!source || !(isWithin(at, source) || basename(source) === 'node_modules')) continue;
    if (!lstatOf(source)?.isDirectory() || !makeMountPoint(root, name)) continue;
    const upper = join(layer, 'dependencies', encodeURIComponent(name));
    mounts.set(path, overlays ? { kind: 'layer', source, upper, discard } : { kind: 'read', source });
    if (overlays || basename(name) !== 'node_modules') continue;
    for (const cache of PACKAGE_CACHES) {
      if (!lstatOf(join(source, cache))) mkdirSync(join(source, cache));
      if (lstatOf(join(source, cache))?.isDirectory())
        mounts.set(join(path, cache), discard ? { kind: 'scratch' } : { kind: 'private', source: join(upper, cache) });
    }
  }
  return mounts;
}

/** Moves the mounts of the worktree to the checkout's path, and those of the git folder that this covers out of its way. */
export function atCheckout(before: Mounts, job: WorktreeJob): Mounts {
  const { root, at, layer } = job;
  const mounts = dependencyMounts(job);
  const dependencies = [...mounts.keys()];
  const git = gitFolders(root);
  const covered = git && isWithin(at, git.common) ? git : undefined;
  const alias = join(layer, 'git');
  for (const [path, mount] of before) {
    if (isWithin(root, path)) mounts.set(at + path.slice(root.length), mount);
    else if (covered && isWithin(covered.common, path)) mounts.set(alias + path.slice(covered.common.length), mount);
    else if (!isWithin(at, path) || dependencies.some((folder) => isWithin(folder, dirname(path))))
      mounts.set(path, mount);
  }
  if (covered) {
    mkdirSync(alias, { recursive: true, mode: 0o700 });
    if (!mounts.has(alias)) mounts.set(alias, { kind: 'read', source: covered.common });
    const content = `gitdir: ${alias}${covered.own.slice(covered.common.length)}\n`;
    mounts.set(join(at, '.git'), { kind: 'read', source: standInFile(layer, { content }) });
  }
  const around = ruleFor(mounts, dirname(root))?.kind;
  if (around === 'empty' || around === 'private') mounts.set(root, { kind: 'link', source: at });
  return mounts;
}
