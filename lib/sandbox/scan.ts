import { type Dirent, type FSWatcher, lstatSync, readFileSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { isWithin } from '../authority/paths.ts';
import { entriesIn, onDisk } from '../base/file-names.ts';
import { isOnLocalDisk, queuedEvents, stopWatch, watchFolder } from '../base/folder-watch.ts';
import { Mutex } from '../base/mutex.ts';

export interface Finding {
  path: string;
  mark: 'hidden' | 'protected' | 'unreadable';
}

/** Answers are cached for each root. `vendored`: the entry is inside a folder of installed packages. */
export type Marker = (entry: Dirent, path: string, vendored: boolean) => Finding['mark'] | undefined;

/**
 * How many folders, the shallowest, are checked by their change time, before and after each command. Others are watched,
 * which costs no call. A remote file system has more checked, since its watches miss what other machines do.
 */
const STAT_FOLDERS = { local: 50, remote: 500 };
const MAX_WATCHERS = 30_000;
/** Linux drops events silently once 16,384 are queued. After this many, no watcher is believed. */
const MAX_TRUSTED_EVENTS = 4096;
/** Watchers miss what another machine does to a network folder, so everything is checked this often. */
const RECHECK_MS = 60_000;
const FORGET_MS = 600_000;
const READS_FOR_EACH_TURN = 200;

/** Huge, and written by installers: what is inside is checked when the top changes, and at each recheck. */
const DEPENDENCY_FOLDERS = new Set(['node_modules', 'site-packages']);

interface Folder {
  path: string;
  /** Lies below a dependency folder. */
  vendored: boolean;
  holdsDependencies: boolean;
  inode?: number;
  /** Unset until it has been read at a moment when a later change must give another time. */
  changedAt?: number;
  watcher?: FSWatcher;
  signalled: boolean;
  findings: Finding[];
  children: Map<string, Folder>;
}

interface Scan {
  top: Folder;
  checkedAt: number;
  events: number;
  mounts: string;
  devices: Map<number, boolean>;
  mutex: Mutex;
  expiry: NodeJS.Timeout;
}

const scans = new Map<string, Scan>();
let watchers = 0;

function newFolder(path: string, vendored: boolean, holdsDependencies: boolean): Folder {
  return { path, vendored, holdsDependencies, signalled: true, findings: [], children: new Map() };
}

function unwatch(folder: Folder): void {
  if (!folder.watcher) return;
  watchers--;
  stopWatch(folder.watcher);
  folder.watcher = undefined;
}

function forget(folder: Folder): void {
  unwatch(folder);
  folder.children.forEach(forget);
  folder.children.clear();
  folder.findings = [];
}

function startWatching(folder: Folder): void {
  if (watchers >= MAX_WATCHERS) return;
  try {
    folder.watcher = watchFolder(folder.path, () => {
      folder.signalled = true;
    }).on('error', () => unwatch(folder));
    watchers++;
  } catch {
    // The user may have no watches left. The folder is checked by its change time instead.
  }
}

/** `rank` counts the workspace's own folders from the top. */
function isWatched({ path, vendored }: Folder, rank: number, device: number, { devices }: Scan): boolean {
  if (vendored || process.platform !== 'linux' || rank <= STAT_FOLDERS.local) return false;
  return rank > STAT_FOLDERS.remote || isOnLocalDisk(path, device, devices);
}

/** A watcher is not told when something is mounted on its folder. The kernel's table has white space and `\` in octal. */
function mountsBelow(root: string): string {
  if (process.platform !== 'linux') return '';
  const spelled = root.replace(/[ \t\n\\]/g, (odd) => `\\${odd.charCodeAt(0).toString(8).padStart(3, '0')}`);
  return readFileSync('/proc/self/mountinfo', 'utf8')
    .split('\n')
    .filter((line) => line.includes(spelled))
    .join();
}

/** File times move in ticks: a few milliseconds, or up to two seconds where they have no fraction. */
function isSettled(changedAt: number): boolean {
  return Date.now() - changedAt > (changedAt % 1000 === 0 ? 2000 : 20);
}

/** Reads the folder again if it has changed, and says whether it did. */
function refresh(scan: Scan, folder: Folder, rank: number, marker: Marker): boolean {
  let entries: Dirent[] = [];
  const findings: Finding[] = [];
  try {
    const stats = lstatSync(onDisk(folder.path));
    if (!folder.signalled && stats.ino === folder.inode && stats.ctimeMs === folder.changedAt) return false;
    if (stats.ino !== folder.inode) forget(folder);
    // Watching starts before reading, so that no change falls between the two.
    unwatch(folder);
    if (isWatched(folder, rank, stats.dev, scan)) startWatching(folder);
    folder.inode = stats.ino;
    folder.changedAt = isSettled(stats.ctimeMs) ? stats.ctimeMs : undefined;
    entries = entriesIn(folder.path);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code !== 'ENOENT' && code !== 'ENOTDIR' && code !== 'EACCES') throw error;
    // What it holds is unknown, and a command could give itself the right to look.
    if (code === 'EACCES') findings.push({ path: folder.path, mark: 'unreadable' });
    folder.changedAt = undefined;
    unwatch(folder);
  }
  folder.signalled = false;
  folder.findings = findings;
  const former = folder.children;
  folder.children = new Map();
  const vendored = folder.vendored || folder.holdsDependencies;
  for (const entry of entries) {
    const path = `${folder.path}/${entry.name}`;
    const mark = marker(entry, path, vendored);
    if (mark) findings.push({ path, mark });
    if (entry.isDirectory() && mark !== 'hidden' && entry.name !== '.git') {
      folder.children.set(
        entry.name,
        former.get(entry.name) ?? newFolder(path, vendored, DEPENDENCY_FOLDERS.has(entry.name)),
      );
      former.delete(entry.name);
    }
  }
  former.forEach(forget);
  return true;
}

async function walk(scan: Scan, marker: Marker): Promise<Finding[]> {
  // Two turns hold a whole poll phase, which delivers the events of every change made before this call.
  await nextTurn();
  await nextTurn();
  const events = queuedEvents();
  const mounts = mountsBelow(scan.top.path);
  if (mounts !== scan.mounts) scan.devices.clear();
  const missed = events - scan.events > MAX_TRUSTED_EVENTS || mounts !== scan.mounts;
  const recheck = missed || Date.now() - scan.checkedAt > RECHECK_MS;
  const started = { events, mounts, checkedAt: recheck ? Date.now() : scan.checkedAt };
  const found: Finding[] = [];
  const queue = [{ folder: scan.top, suspect: false }];
  let own = 0;
  let reads = 0;
  for (const { folder, suspect } of queue) {
    if (!folder.vendored) own++;
    const believed = !recheck && !suspect && !folder.signalled && (folder.vendored || folder.watcher);
    const changed = !believed && refresh(scan, folder, own, marker);
    if (changed && ++reads % READS_FOR_EACH_TURN === 0) await nextTurn();
    for (const finding of folder.findings) found.push(finding);
    for (const child of folder.children.values()) {
      queue.push({ folder: child, suspect: changed || (folder.vendored && suspect) });
    }
  }
  Object.assign(scan, started);
  return found;
}

/** The marked paths at any depth below `root`. Only the first call reads every folder. Links are not followed. */
export function scanFor(root: string, marker: Marker): Promise<Finding[]> {
  const scan: Scan = scans.get(root) ?? {
    top: newFolder(root, false, false),
    checkedAt: Date.now(),
    events: queuedEvents(),
    mounts: '',
    devices: new Map(),
    mutex: new Mutex(),
    expiry: setTimeout(() => {
      scans.delete(root);
      forget(scan.top);
    }, FORGET_MS).unref(),
  };
  scans.set(root, scan);
  scan.expiry.refresh();
  return scan.mutex.run(() => walk(scan, marker));
}

/** The next scan looks at every folder again, as the first one does, though it reads only those that have changed. */
export function doubtScan(root: string): void {
  const scan = scans.get(root);
  if (scan) scan.checkedAt = 0;
}

/** Drops the cached answers and the watchers of every root within these folders. */
export function forgetScans(...folders: string[]): void {
  for (const [root, scan] of scans) {
    if (!folders.some((folder) => isWithin(folder, root))) continue;
    clearTimeout(scan.expiry);
    scans.delete(root);
    forget(scan.top);
  }
}
