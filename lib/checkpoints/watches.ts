import { closeSync, type FSWatcher, openSync, readFileSync, unlinkSync, watch } from 'node:fs';
import { basename, join } from 'node:path';
import { isOnLocalDisk, queuedEvents, stopWatch, watchFolder } from '../base/folder-watch.ts';

const FLUSH_TIMEOUT_MS = 1000;

const kernelLimit = (name: string): number => Number(readFileSync(`/proc/sys/fs/inotify/${name}`, 'utf8'));

/** These count for all trees. */
const totals = { watches: 0, markers: 0 };

/** Collects the paths that inotify reports in a tree. Its constructor, `add` and `flush` throw where that cannot be relied on. */
export class Watches {
  private readonly watchers = new Map<string, FSWatcher>();
  private readonly devices = new Map<number, boolean>();
  private readonly root: string;
  private readonly markerFolder: string;
  private readonly markerWatcher: FSWatcher;
  /** The other half is left to the user's editors and build tools. */
  private readonly mostWatches = kernelLimit('max_user_watches') / 2;
  /** A count of events near the queue's size is taken for an overflow. */
  private readonly mostEvents = kernelLimit('max_queued_events') / 2;
  private eventsAtFlush = queuedEvents();
  private reported = new Set<string>();
  private awaited?: { marker: string; arrive(): void };

  constructor(root: string, markerFolder: string) {
    this.root = root;
    this.markerFolder = markerFolder;
    this.markerWatcher = watch(markerFolder, { persistent: false }, (_, name) => {
      if (name === this.awaited?.marker) this.awaited?.arrive();
    });
  }

  /** Watches a folder anew, since one that was deleted and made again may even have the same inode. */
  add(folder: string, device: number): void {
    if (!isOnLocalDisk(folder, device, this.devices)) throw new Error(`${folder} is not on a local file system.`);
    const former = this.watchers.get(folder);
    if (!former && totals.watches >= this.mostWatches) throw new Error('There are too many folders to watch.');
    const watcher = watchFolder(folder, (name) => {
      // An event about the root itself comes under the root's own name, and a name that is not UTF-8 comes garbled.
      if (!name || name.includes('\ufffd') || (folder === this.root && name === basename(folder)))
        this.reported.add(folder);
      else if (this.reported.size <= this.mostEvents) this.reported.add(`${folder}/${name}`);
    });
    watcher.on('error', () => this.reported.add(this.root));
    this.watchers.set(folder, watcher);
    if (former) former.close();
    else totals.watches++;
  }

  remove(folder: string): void {
    const watcher = this.watchers.get(folder);
    if (!watcher) return;
    stopWatch(watcher);
    this.watchers.delete(folder);
    totals.watches--;
  }

  /**
   * Every path that has changed since the last call, or the root if some may have been missed. The queue keeps its
   * order, so once the event of a marker file arrives, so have those of all earlier changes.
   */
  async flush(): Promise<Set<string>> {
    const marker = `marker-${totals.markers++}`;
    const path = join(this.markerFolder, marker);
    closeSync(openSync(path, 'w', 0o600));
    unlinkSync(path);
    const arrived = await new Promise<boolean>((resolve) => {
      const timer = setTimeout(resolve, FLUSH_TIMEOUT_MS, false);
      const arrive = (): void => {
        clearTimeout(timer);
        resolve(true);
      };
      this.awaited = { marker, arrive };
    });
    const { reported } = this;
    const complete = arrived && this.watchers.has(this.root) && queuedEvents() - this.eventsAtFlush < this.mostEvents;
    this.reported = new Set();
    this.eventsAtFlush = queuedEvents();
    return complete ? reported : new Set([this.root]);
  }

  close(): void {
    this.markerWatcher.close();
    for (const folder of this.watchers.keys()) this.remove(folder);
  }
}
