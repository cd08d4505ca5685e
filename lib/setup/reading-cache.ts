/** Keeps what was made of people's files until one of them changes. */
import { Reading, type Versions } from './reading.ts';

/** Worktrees come and go, and each has readings of its own. */
const MOST_KEPT = 4096;

export interface SavedReading<T> {
  key: string;
  versions: Versions;
  result: T;
}

/** Holds a reading under each name for the next process, which then looks at each file but parses none. */
export interface ReadingFiles {
  load<T>(name: string): Promise<SavedReading<T> | undefined>;
  /** Undefined removes it. */
  replace<T>(name: string, saved: SavedReading<T> | undefined): void;
}

let files: ReadingFiles | undefined;

/** Only for a process that serves one workspace. */
export function saveReadingsIn(given: ReadingFiles): void {
  files = given;
}

interface Kept<T> {
  reading: Reading;
  result: T;
}

async function restore<T>(key: string, name: string | undefined): Promise<Kept<T> | undefined> {
  const saved = name ? await files?.load<T>(name) : undefined;
  return saved?.key === key ? { reading: new Reading(saved.versions), result: saved.result } : undefined;
}

/** Results by key. While nothing that a result was read from changes, `get` gives the same object. */
export class ReadingCache<T> {
  private readonly kept = new Map<string, Promise<Kept<T>>>();

  /** `savedAs` is for what people collect by the hundred. The result must then be plain data. */
  async get(key: string, read: (reading: Reading) => T | Promise<T>, savedAs?: string): Promise<T> {
    const earlier = this.kept.get(key);
    const current = (async () => {
      const last = await (earlier?.catch(() => undefined) ?? restore<T>(key, savedAs));
      if (last?.reading.isCurrent()) return last;
      const reading = new Reading();
      const result = await read(reading);
      if (savedAs)
        files?.replace(savedAs, reading.isWorthSaving ? { key, versions: reading.versions, result } : undefined);
      return { reading, result };
    })();
    this.kept.delete(key);
    this.kept.set(key, current);
    if (this.kept.size > MOST_KEPT) this.kept.delete(this.kept.keys().next().value as string);
    return (await current).result;
  }
}
