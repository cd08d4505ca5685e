import { type Stats, statfsSync } from 'node:fs';
import { dirname } from 'node:path';
import { shorten } from '../authority/paths.ts';
import { namesIn } from '../base/file-names.ts';
import { stampOf } from '../base/stats.ts';
import { mayBeGenerated } from '../changes/generated.ts';
import { isCovered, type PathState, samePathState } from '../records/change.ts';
import type { Contents } from './contents.ts';
import { capture, isClosed, isGone, statsOf } from './disk.ts';
import { FileListing, type Listed, pathStateOf } from './file-listing.ts';
import type { CheckpointLimits } from './limits.ts';
import { Pace } from './pace.ts';
import type { Look, Sighting, TrackedTree } from './tracked-tree.ts';
import { Verdicts } from './verdicts.ts';
import { Watches } from './watches.ts';

/** Up to this many paths, looking at them all costs about a millisecond, and no watches are used. */
const MOST_WALKED_PATHS = 400;
/** The temporary files through which brood replaces a file. */
const STAGING_FILE = /\/\.brood-[0-9a-f]{12}\.\w+$/;

export interface TreeParts {
  contents: Contents;
  limits(): CheckpointLimits;
  /** `$BROOD_HOME`, which may lie inside the root. */
  home: string;
  /** A private folder for the watches' markers. */
  folder: string;
}

type Found = [path: string, stats: Stats];

/** Follows the files below a root: through watches where they can be relied on, and otherwise by walking it. */
export class FileTree implements TrackedTree {
  private readonly root: string;
  private readonly parts: TreeParts;
  private readonly listing: FileListing;
  private readonly closing = new AbortController();
  private watches?: Watches;
  private mayWatch = process.platform === 'linux';
  /** Paths to look at next time, whatever the watches say. */
  private readonly pending = new Set<string>();
  private readonly late = new Set<string>();
  /** Files with several names. A watch reports only the name that was written to. */
  private readonly linked = new Set<string>();
  private readonly verdicts: Verdicts;
  /** Kept until a look succeeds, so that one that fails loses nothing. */
  private readonly sightings = new Map<string, Sighting>();
  private current: Look = { busy: false, claimed: new Set() };
  private files: Found[] = [];
  private doubtful: Found[] = [];
  private pace = new Pace();

  private constructor(root: string, parts: TreeParts) {
    this.root = root;
    this.parts = parts;
    this.listing = new FileListing(root, parts.contents);
    this.verdicts = new Verdicts(root);
  }

  /** `whole` says whether it starts from the snapshot. */
  static async open(root: string, parts: TreeParts, snapshot?: string): Promise<{ tree: FileTree; whole: boolean }> {
    const tree = new FileTree(root, parts);
    return { tree, whole: snapshot !== undefined && (await tree.listing.load(snapshot)) };
  }

  async look(look: Look): Promise<Sighting[]> {
    this.current = look;
    this.pace = new Pace(this.closing.signal);
    for (const folder of look.busy ? [] : this.verdicts.takeOutdated()) this.pending.add(folder);
    try {
      const reported = await this.watches?.flush().catch(() => this.stopWatching());
      for (const path of reported ?? []) this.late.delete(path);
      const paths = reported ? new Set([...reported, ...this.pending, ...this.linked]) : new Set([this.root]);
      this.pending.clear();
      const startedWatching = this.startWatching();
      await this.examine(paths);
      // A new hard link's other name, and the changes made before the watches began, can be anywhere.
      if (this.pending.delete(this.root) || (!startedWatching && this.startWatching()))
        await this.examine(new Set([this.root]));
    } catch (error) {
      this.pending.add(this.root);
      throw error;
    }
    const sightings = [...this.sightings.values()];
    this.sightings.clear();
    for (const path of this.late) if (!this.pending.has(path)) this.late.delete(path);
    return sightings;
  }

  async sweep(): Promise<boolean> {
    if (!this.watches) return false;
    const pace = new Pace();
    for (const [path, { kind, stamp }] of this.listing.paths) {
      if (pace.due) await pace.rest();
      if (this.closing.signal.aborted) return false;
      const stats = kind === 'folder' ? undefined : statsOf(path);
      if (typeof stats !== 'object' || stampOf(stats) === stamp) continue;
      this.pending.add(path);
      this.late.add(path);
    }
    return this.late.size > 0;
  }

  assume(path: string, state: PathState | null): void {
    const parent = dirname(path);
    if (!this.isOpenFolder(parent) || this.isLeftOut(path)) return;
    const former = this.listing.paths.get(path);
    if (former?.kind === 'folder' && (state || this.listing.childrenOf(path).length > 0)) return;
    this.listing.set(path, state ?? undefined);
    this.pending.add(path);
  }

  save(): Promise<string> {
    return this.listing.save();
  }

  uncovered(): string[] {
    return this.listing.uncovered();
  }

  hashes(): Iterable<string> {
    return this.listing.hashes();
  }

  close(): void {
    this.closing.abort();
    this.stopWatching();
  }

  private startWatching(): boolean {
    if (this.watches || !this.mayWatch || this.listing.paths.size <= MOST_WALKED_PATHS) return false;
    try {
      this.watches = new Watches(this.root, this.parts.folder);
    } catch {
      this.stopWatching();
    }
    return this.watches !== undefined;
  }

  private stopWatching(): undefined {
    this.watches?.close();
    this.watches = undefined;
    this.mayWatch = false;
  }

  private isOpenFolder(path: string): boolean {
    const listed = this.listing.paths.get(path);
    return path === this.root || (listed?.kind === 'folder' && !listed.skipped);
  }

  private isLeftOut(path: string): boolean {
    return path === `${this.root}/.git` || path === this.parts.home || STAGING_FILE.test(path);
  }

  /** Brings the listing up to date for these paths and all below them. */
  private async examine(paths: Set<string>): Promise<void> {
    const { root } = this;
    const isBelowAnother = (path: string): boolean =>
      path !== root && (paths.has(dirname(path)) || isBelowAnother(dirname(path)));
    [this.files, this.doubtful] = [[], []];
    const whole = paths.has(root);
    await this.walk(
      [...paths].filter((path) => path === root || (!isBelowAnother(path) && this.isOpenFolder(dirname(path)))),
    );
    while (this.doubtful.length > 0) {
      const doubtful = this.doubtful.splice(0);
      const generated = await this.verdicts.judge(doubtful.map(([path]) => path));
      for (const [path, stats] of doubtful) {
        if (generated.has(path)) this.skip(path, stats, 'generated');
        else this.note(path, { kind: 'folder', mode: stats.mode & 0o7777 });
      }
      await this.walk(doubtful.flatMap(([path]) => (generated.has(path) ? [] : path)));
    }
    await this.keepFiles();
    if (whole) this.pending.delete(root);
  }

  /** Reads the files that have changed, smallest first, and never into more than half of the disk's free space. */
  private async keepFiles(): Promise<void> {
    if (this.files.length === 0) return;
    const { listing } = this;
    const { contents, folder } = this.parts;
    const limits = this.parts.limits();
    const { bavail, bsize } = statfsSync(folder);
    const mostKept = contents.bytes + (bavail * bsize) / 2;
    for (const [path, stats] of this.files.splice(0).sort((a, b) => a[1].size - b[1].size)) {
      if (this.pace.due) await this.pace.rest();
      const former = listing.paths.get(path);
      const share = limits.treeBytes - listing.bytes + (former?.hash ? (former.size ?? 0) : 0);
      const listed = await capture(path, stats, Math.min(limits.fileBytes, share, mostKept - contents.bytes), contents);
      if (listed && !listed.hash && this.current.busy && (!former || former.made)) listed.made = true;
      this.note(path, listed, stats.ctimeMs);
    }
  }

  /** Breadth first, so that the limit on paths leaves out the deepest. */
  private async walk(paths: string[]): Promise<void> {
    for (let at = 0; at < paths.length; at++) {
      if (this.pace.due) await this.pace.rest();
      for (const child of this.visit(paths[at] as string, paths.length - at)) paths.push(child);
    }
  }

  /** Looks at one path, and returns the paths in it that are to be looked at too. */
  private visit(path: string, queued: number): Iterable<string> {
    if (this.isLeftOut(path) && path !== this.root) return [];
    const stats = statsOf(path);
    if (stats === 'closed') return [];
    if (stats?.isDirectory()) return this.visitFolder(path, stats, queued);
    // A look that reports nothing lists a claimed path too: the write may fail, and a command then needs what is there.
    if (this.current.claimed.has(path) && (this.current.busy || this.late.has(path))) {
      this.pending.add(path);
      return [];
    }
    const former = this.listing.paths.get(path);
    if (path === this.root) this.pending.add(path);
    if (former?.kind === 'folder' || path === this.root) this.forgetBelow(path);
    if (!stats?.isFile() && !stats?.isSymbolicLink()) {
      this.note(path, undefined);
      return [];
    }
    if (stats.nlink === 1) this.linked.delete(path);
    else if (this.watches && !this.linked.has(path)) {
      this.linked.add(path);
      this.pending.add(this.root);
    }
    // There may be room by now for one that was not kept.
    if (former?.stamp !== stampOf(stats) || (!former.hash && !former.made && !this.current.busy))
      this.files.push([path, stats]);
    return [];
  }

  private visitFolder(path: string, stats: Stats, queued: number): Iterable<string> {
    const { listing, root } = this;
    const former = listing.paths.get(path);
    const wasFolder = former?.kind === 'folder';
    // A folder that changed sides under a command would seem to have been filled or emptied by it.
    const settled = path === root || (wasFolder && (this.current.busy || this.verdicts.holdsFor(path)));
    if (settled && former?.skipped === 'generated') this.verdicts.takeOver(path);
    if (settled && former?.skipped) return this.skip(path, stats, former.skipped);
    const full = listing.paths.size + this.files.length + queued > this.parts.limits().treePaths;
    if (full && path !== root && (!wasFolder || former.skipped === 'unread')) return this.skip(path, stats, 'unread');
    let names: string[] | undefined;
    try {
      this.watch(path, stats);
      names = namesIn(path);
    } catch (error) {
      if (!isGone(error) && !isClosed(error)) throw error;
      if (isGone(error)) this.pending.add(path);
      // If a command opens it, what is in it must not seem to be new.
      else if (path !== root && (!wasFolder || former.skipped)) return this.skip(path, stats, 'unread');
    }
    if (!settled && names && mayBeGenerated(path, names)) {
      this.doubtful.push([path, stats]);
      return [];
    }
    if (path !== root) this.note(path, { kind: 'folder', mode: stats.mode & 0o7777 });
    return names ? new Set([...names.map((name) => `${path}/${name}`), ...listing.childrenOf(path)]) : [];
  }

  private watch(folder: string, { dev }: Stats): void {
    try {
      this.watches?.add(folder, dev);
    } catch (error) {
      if (isGone(error) || isClosed(error)) throw error;
      this.stopWatching();
    }
  }

  private skip(path: string, stats: Stats, skipped: Listed['skipped']): [] {
    this.forgetBelow(path);
    this.note(path, { kind: 'folder', mode: stats.mode & 0o7777, skipped });
    return [];
  }

  private forgetBelow(folder: string): void {
    this.watches?.remove(folder);
    for (const child of this.listing.childrenOf(folder)) {
      this.forgetBelow(child);
      this.note(child, undefined);
    }
  }

  /** Lists a path, and notes how it has changed. */
  private note(path: string, listed: Listed | undefined, changedAt?: number): void {
    const former = this.listing.paths.get(path);
    if (listed?.kind !== 'folder') this.verdicts.forget(path);
    if (!listed) this.linked.delete(path);
    const [before, after] = [pathStateOf(former), pathStateOf(listed)];
    const rewritten = former?.stamp !== listed?.stamp;
    const same = samePathState(before, after) && before?.skipped === after?.skipped;
    if (!same || rewritten) this.listing.set(path, listed);
    const late = this.late.has(path);
    if ((same && (isCovered(after) || !rewritten)) || !(this.current.busy || late)) return;
    const earlier = this.sightings.get(path);
    const name = shorten(path, { root: this.root });
    this.sightings.set(path, { path: name, before: earlier ? earlier.before : before, after, changedAt, late });
  }
}
