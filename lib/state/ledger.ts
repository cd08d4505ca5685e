import { abortable, type Clock } from '../base/clock.ts';
import { keys } from '../records/keys.ts';
import type { Changes, World } from '../rules/world.ts';
import { type Range, type Store, StoreError } from '../store/store.ts';

/** How long a decision that nobody waits on may stay uncommitted, in the hope of sharing a commit. */
const LINGER_MS = 50;
/** In a burst more decisions are certain to follow, so even one that is waited on stays this long. */
const BURST_MS = 4;

/** The events of one commit, as `[session, n]`. */
export type LogEntry = [string, number][];

interface Batch {
  writes: Map<string, unknown>;
  inserted: string[];
  log: LogEntry;
  waiters: { resolve(): void; reject(error: Error): void }[];
}

const newBatch = (): Batch => ({ writes: new Map(), inserted: [], log: [], waiters: [] });

export function damagedAt(key: string): StoreError {
  return new StoreError(
    'unusable',
    `The store is damaged at "${key}". Restore it from a backup, or move it away to start afresh.`,
  );
}

export function decode<T>(key: string, text: string): T {
  try {
    return JSON.parse(text) as T;
  } catch {
    throw damagedAt(key);
  }
}

/**
 * Applies decisions to the world at once, and commits them in groups. Nothing may leave the supervisor
 * (an answer, an event, a request, an effect) before `durable()`. After a failed commit the ledger is dead,
 * and the world is loaded again from the store, so nothing of that commit was ever visible.
 */
export class Ledger {
  readonly world: World;
  readonly clock: Clock;
  /** Resolves once no commit is in flight, so that the store can be used by another ledger, or closed. */
  quiet: Promise<void> = Promise.resolve();
  /** Every event up to here is on disk. */
  committedSeq: number;
  /** Says whether a burst is under way. */
  inBurst = (): boolean => false;
  private readonly store: Store;
  private readonly death = new AbortController();
  private readonly listeners: ((changes: Changes) => void)[] = [];
  private readonly watchers = new Map<string, Set<() => void>>();
  private open = newBatch();
  private committing?: Batch;
  private scheduled?: { ms: number; cancel(): void };

  constructor(world: World, store: Store, clock: Clock) {
    this.world = world;
    this.store = store;
    this.committedSeq = world.meta.seq;
    this.clock = clock;
  }

  /** Aborts, with the cause, when the ledger dies. */
  get signal(): AbortSignal {
    return this.death.signal;
  }

  onDecided(listener: (changes: Changes) => void): void {
    this.listeners.push(listener);
  }

  decide<T>(rule: (world: World) => T): T {
    this.signal.throwIfAborted();
    this.world.now = this.clock.now();
    let result: T;
    try {
      result = rule(this.world);
    } catch (error) {
      // A rule that throws may have made half of its changes.
      // Those who wait get another error than the rule's caller, which can so tell that the fault was its own.
      this.kill(new Error((error as Error).message, { cause: error }));
      throw error;
    }
    const changes = this.world.takeChanges();
    for (const [key, value] of changes.writes) this.open.writes.set(key, value);
    for (const key of changes.inserted) this.open.inserted.push(key);
    for (const { session, n } of changes.events) this.open.log.push([session, n]);
    if (changes.writes.size > 0) this.schedule(LINGER_MS);
    for (const listener of this.listeners) listener(changes);
    for (const { id } of changes.sessions) this.notify(id);
    for (const condition of changes.signals) this.notify(condition);
    return result;
  }

  /** Resolves when every decision so far is synced to disk. */
  durable(): Promise<void> {
    if (this.signal.aborted) return Promise.reject(this.signal.reason);
    const batch = this.open.writes.size > 0 ? this.open : this.committing;
    if (!batch) return Promise.resolve();
    if (batch === this.open) this.schedule(this.inBurst() ? BURST_MS : 0);
    return new Promise((resolve, reject) => batch.waiters.push({ resolve, reject }));
  }

  /** Waits until `test` holds, checking it whenever one of the named sessions or conditions changes. */
  until(conditions: readonly string[], test: () => boolean, signal: AbortSignal, timeoutMs?: number): Promise<void> {
    if (test()) return Promise.resolve();
    return abortable(signal, (done) => {
      const check = (): void => {
        if (test()) finish();
      };
      const finish = (): void => {
        undo();
        done();
      };
      const cancel = timeoutMs === undefined ? undefined : this.clock.after(timeoutMs, finish);
      const undo = (): void => {
        cancel?.();
        for (const condition of conditions) {
          const group = this.watchers.get(condition);
          if (group?.delete(check) && group.size === 0) this.watchers.delete(condition);
        }
      };
      for (const condition of conditions)
        this.watchers.set(condition, (this.watchers.get(condition) ?? new Set()).add(check));
      return undo;
    });
  }

  /** Reads records, those that are not committed yet included. */
  async read<T>(wanted: readonly string[]): Promise<(T | undefined)[]> {
    const holders = wanted.map((key) => [this.open, this.committing].find((batch) => batch?.writes.has(key)));
    const values = wanted.map((key, at) => holders[at]?.writes.get(key) as T | undefined);
    const missing = wanted.filter((_, at) => !holders[at]);
    if (missing.length === 0) return values;
    const texts = await this.store.read(missing);
    let next = 0;
    return wanted.map((key, at) => {
      const text = holders[at] ? undefined : texts[next++];
      return text === undefined ? values[at] : decode<T>(key, text);
    });
  }

  /** Reads committed records by prefix. */
  async scan<T>(prefix: string, range?: Range): Promise<[key: string, value: T][]> {
    return (await this.store.scan(prefix, range)).map(([key, text]) => [key, decode<T>(key, text)]);
  }

  /** As `scan`, with `limit` records at a time. */
  async *pages<T>(prefix: string, limit: number): AsyncGenerator<[key: string, value: T][]> {
    for (let after: string | undefined = prefix; after; ) {
      const page: [string, T][] = await this.scan<T>(prefix, { after, limit });
      if (page.length > 0) yield page;
      after = page.at(-1)?.[0];
    }
  }

  kill(cause: Error): void {
    if (this.signal.aborted) return;
    this.scheduled?.cancel();
    this.death.abort(cause);
    for (const batch of [this.committing, this.open])
      for (const { reject } of batch?.waiters.splice(0) ?? []) reject(cause);
  }

  private notify(condition: string): void {
    const group = this.watchers.get(condition);
    if (group) for (const check of group) check();
  }

  private schedule(ms: number): void {
    if (this.committing || (this.scheduled && this.scheduled.ms <= ms)) return;
    this.scheduled?.cancel();
    const flush = (): void => {
      this.quiet = this.commit();
    };
    this.scheduled = { ms, cancel: this.clock.after(ms, flush) };
  }

  private async commit(): Promise<void> {
    const batch = this.open;
    const { meta } = this.world;
    const { seq } = meta;
    this.open = newBatch();
    this.committing = batch;
    this.scheduled = undefined;
    meta.aliveAt = this.clock.now();
    batch.writes.set(keys.meta, meta);
    for (const key of batch.inserted) if (batch.writes.get(key) === undefined) batch.writes.delete(key);
    if (batch.log.length > 0) batch.writes.set(keys.log(meta.seq), batch.log);
    try {
      const encoded = new Map<string, string | undefined>();
      for (const [key, value] of batch.writes)
        encoded.set(key, value === undefined ? undefined : JSON.stringify(value));
      await this.store.commit(encoded);
    } catch (error) {
      return this.kill(error as Error);
    }
    this.committing = undefined;
    this.committedSeq = seq;
    for (const { resolve } of batch.waiters) resolve();
    if (this.open.writes.size > 0 && !this.signal.aborted) this.schedule(this.open.waiters.length > 0 ? 0 : LINGER_MS);
  }
}
