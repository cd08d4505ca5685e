/**
 * Node reads every watch of a process from one inotify queue, and drops the notice that the queue overflowed. So a flood
 * in any folder can cost every watcher its events, and the only sign is the count of all of them.
 * Where some are another program's, that count cannot be had, and so nothing is watched.
 */
import { type FSWatcher, statfsSync, watch } from 'node:fs';
import { onDisk } from './file-names.ts';

/** File systems whose every change passes through this kernel: ext4, XFS, Btrfs, tmpfs, overlayfs, ZFS and F2FS. */
const LOCAL_FILE_SYSTEMS = new Set([0xef53, 0x58465342, 0x9123683e, 0x01021994, 0x794c7630, 0x2fc12fc1, 0xf2f52010]);

let events = 0;
let queueIsShared = false;

/** For a supervisor inside another program, which may have watches of its own. */
export function forgoWatches(): void {
  queueIsShared = true;
}

/** Whether a watch on the folder hears of every change. `devices` remembers the answers, while no mount changes. */
export function isOnLocalDisk(folder: string, device: number, devices: Map<number, boolean>): boolean {
  const local = devices.get(device) ?? LOCAL_FILE_SYSTEMS.has(statfsSync(onDisk(folder)).type);
  devices.set(device, local);
  return local;
}

/** How many events these watches have had in all. */
export const queuedEvents = (): number => events;

/** Throws if the folder cannot be watched. */
export function watchFolder(folder: string, listener: (name: string | null) => void): FSWatcher {
  if (queueIsShared) throw new Error('Another program shares the queue of events.');
  return watch(onDisk(folder), { persistent: false }, (_, name) => {
    events++;
    listener(name);
  });
}

export function stopWatch(watcher: FSWatcher): void {
  watcher.close();
  // The kernel queues an event for this, which no listener is told of.
  events++;
}
