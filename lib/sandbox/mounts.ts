/** A list of mounts, and the bubblewrap arguments that make them. */

import { execFile } from 'node:child_process';
import { chmodSync, mkdirSync, unlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { lineage } from '../authority/paths.ts';
import { lstatOf } from '../base/stats.ts';
import { outermostFirst, ruleFor } from './policy.ts';

export type Mount =
  | { kind: 'read' | 'write' | 'link'; source: string }
  /** A folder of brood's that stands for another, and keeps what commands write. */
  | { kind: 'private'; source: string }
  /** An overlay: `source` is read, and writes go to `upper`. With `discard` they last for one command. */
  | { kind: 'layer'; source: string; upper?: string; discard?: boolean }
  /** An empty folder. One that is `scratch` can be written, for one command. */
  | { kind: 'empty' | 'scratch' };

/** By the path at which the command sees each. */
export type Mounts = Map<string, Mount>;

const FLAGS = { read: '--ro-bind', write: '--bind', private: '--bind', link: '--symlink' };
const PROBE_TIMEOUT_MS = 10_000;

const overlayProbes = new Map<string, Promise<boolean>>();
const workFoldersInUse = new Set<string>();

const makeFolder = (path: string): string => {
  mkdirSync(path, { recursive: true, mode: 0o700 });
  return path;
};

/** The kernel leaves a folder here that its owner may not list, on which most ways of deleting a tree fail. */
function unlockWorkFolder(folder: string): void {
  try {
    chmodSync(join(folder, 'work'), 0o700);
  } catch {
    // The overlay was never mounted, or its folders are gone.
  }
}

/** Overlays need bubblewrap 0.11, Linux 5.11, and a local file system under `state`. */
export function hasOverlays(program: string, state: string): Promise<boolean> {
  const probe =
    overlayProbes.get(state) ??
    new Promise<boolean>((done) => {
      const folders = ['lower', 'upper', 'work', 'merged'].map((name) => makeFolder(join(state, 'probe', name)));
      const overlay = ['--overlay-src', ...folders.slice(0, 1), '--overlay', ...folders.slice(1)];
      const args = ['--unshare-user-try', '--ro-bind', '/', '/', ...overlay, '/bin/sh', '-c', ':'];
      execFile(program, args, { env: {}, cwd: '/', timeout: PROBE_TIMEOUT_MS }, (error) => {
        unlockWorkFolder(join(state, 'probe/work'));
        done(!error);
      });
    });
  overlayProbes.set(state, probe);
  return probe;
}

/** An overlay needs a folder beside its upper one, which no other running command may share. */
function takeWorkFolder(upper: string): string {
  for (let slot = 0; ; slot++) {
    const folder = `${upper}.work${slot}`;
    if (workFoldersInUse.has(folder)) continue;
    makeFolder(folder);
    workFoldersInUse.add(folder);
    return folder;
  }
}

/** A link that a command left in a private folder would send a mount of the next command elsewhere. */
function clearLinks(folder: string, below: string): string[] {
  const steps = lineage(below).map((step) => folder + step);
  for (const step of steps) if (lstatOf(step)?.isSymbolicLink()) unlinkSync(step);
  return steps;
}

/**
 * Changes when one of the paths comes to name another file, which also undoes a mount on it. An inode's number can be
 * used again, so its change time counts too, except for folders in which files come and go all the time.
 */
function describeFiles(paths: Set<string>, guarded: Set<string>): string {
  const describe = (path: string, stats = lstatOf(path)) =>
    stats && [stats.dev, stats.ino, stats.isDirectory() && !guarded.has(path) ? 0 : stats.ctimeMs];
  return JSON.stringify([...paths].map((path) => describe(path)));
}

/** The way to a mount deep in `/tmp` is a mount too, so that a command cannot bend it for the next one. */
function secureTemp(mounts: Mounts): void {
  if (mounts.get('/tmp')?.kind !== 'private') return;
  for (const path of [...mounts.keys()]) {
    const [top, first] = lineage(dirname(path));
    if (top === '/tmp' && first && !mounts.has(first)) mounts.set(first, { kind: 'empty' });
  }
}

export interface MountArguments {
  args: string[];
  /** Describes the host's files that the mounts rest on. Absent with an overlay, which goes stale when its folders change. */
  files?: () => string;
  /** Call it when the command has ended. */
  release(): void;
}

export function mountArguments(mounts: Mounts): MountArguments {
  const paths = new Set<string>();
  const guarded = new Set<string>();
  const args: string[] = [];
  const seals: string[] = [];
  const workFolders: string[] = [];
  secureTemp(mounts);
  const places = new Map([...mounts.keys()].map((path) => [path, path]));
  for (const [path, mount] of outermostFirst(mounts)) {
    const place = ruleFor(places, dirname(path)) ?? '/';
    const outer = mounts.get(place);
    const below = path.slice(place.length);
    if (outer?.kind === 'private') for (const step of clearLinks(outer.source, below)) paths.add(step);
    else if (!outer || 'source' in outer) paths.add(outer ? outer.source + below : path);
    if (outer?.kind === 'write' && mount.kind !== 'write') guarded.add(outer.source + below);
    if ('source' in mount) paths.add(mount.source);
    if (!('source' in mount)) {
      args.push('--tmpfs', path);
      if (mount.kind === 'empty') seals.push('--remount-ro', path);
    } else if (mount.kind !== 'layer') {
      args.push(FLAGS[mount.kind], mount.kind === 'private' ? makeFolder(mount.source) : mount.source, path);
    } else if (mount.upper && !mount.discard) {
      const work = takeWorkFolder(makeFolder(mount.upper));
      workFolders.push(work);
      args.push('--overlay-src', mount.source, '--overlay', mount.upper, work, path);
    } else {
      const sources = [mount.source, ...(mount.upper && lstatOf(mount.upper) ? [mount.upper] : [])];
      args.push(...sources.flatMap((source) => ['--overlay-src', source]), '--tmp-overlay', path);
    }
  }
  const release = (): void => {
    for (const folder of workFolders.splice(0)) {
      unlockWorkFolder(folder);
      workFoldersInUse.delete(folder);
    }
  };
  const layered = [...mounts.values()].some(({ kind }) => kind === 'layer');
  return { args: [...args, ...seals], files: layered ? undefined : () => describeFiles(paths, guarded), release };
}
