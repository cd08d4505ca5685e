import Keyv, { type KeyvStorageAdapter } from 'keyv';
import type { Range, Store, StoreError, Writes } from './store.ts';

/** Each runs one statement. */
export type Statements = (() => Promise<unknown>)[];

/** What Keyv lacks, and a database supplies on the adapter's own connection. */
export interface Backend {
  adapter: KeyvStorageAdapter;
  namespace?: string;
  /** Runs the writes in order, and keeps all of them or none. */
  atomically(writes: Statements): Promise<void>;
  /** Rows with `above < key < below`, in byte order. */
  range(above: string, below: string, limit: number): Promise<{ key: string; value: string }[]>;
  close: Store['close'];
  explain(error: unknown): StoreError;
}

const NO_LIMIT = 2 ** 31 - 1;
/** The most that the SQLite adapter puts in one statement. */
const BATCH_KEYS = 249;

function batchesOf<T>(items: T[]): T[][] {
  const batches: T[][] = [];
  for (let at = 0; at < items.length; at += BATCH_KEYS) batches.push(items.slice(at, at + BATCH_KEYS));
  return batches;
}

/** Keyv, with atomic commits, and with every failure turned into a rejection. */
export function keyvStore(backend: Backend): Store {
  const keyv = new Keyv<string>({
    store: backend.adapter,
    namespace: backend.namespace,
    checkExpired: false,
    // Values are JSON already: the ledger must encode a commit in one go, before anything can change under it.
    serialization: {
      stringify: (data: unknown) => (data as { value: string }).value,
      parse: <T>(value: string) => ({ value }) as T,
    },
  });
  // Keyv reports a failure to this listener, and answers the call with `false` or "no such key".
  let failures = 0;
  let lastFailure: unknown;
  keyv.on('error', (error: unknown) => {
    failures++;
    lastFailure = error;
  });

  async function checked<T>(work: () => Promise<T>): Promise<T> {
    const before = failures;
    try {
      const result = await work();
      if (failures === before) return result;
    } catch (error) {
      lastFailure = error;
    }
    throw backend.explain(lastFailure);
  }

  function commit(writes: Writes): Promise<void> {
    const set: { key: string; value: string }[] = [];
    const deleted: string[] = [];
    for (const [key, value] of writes) {
      if (value === undefined) deleted.push(key);
      else set.push({ key, value });
    }
    // SQLite may roll a transaction back by itself on a failure, and later statements would then stand alone.
    // So each batch is one statement, and the first failure ends the commit.
    const deletes = batchesOf(deleted).map((batch) => () => checked(() => keyv.deleteMany(batch)));
    const sets = batchesOf(set).map((batch) => () => checked(() => keyv.setMany(batch)));
    return checked(() => backend.atomically([...deletes, ...sets]));
  }

  return {
    read: (keys) => checked(() => keyv.getMany([...keys])),
    async scan(prefix: string, { after, limit = NO_LIMIT }: Range = {}) {
      const rows = await checked(() => backend.range(after ?? prefix, `${prefix}\x7f`, limit));
      return rows.map(({ key, value }) => [key, value]);
    },
    commit,
    close: backend.close,
  };
}
