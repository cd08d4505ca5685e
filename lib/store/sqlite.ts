import { closeSync, existsSync, openSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { isMainThread } from 'node:worker_threads';
import KeyvSqlite from '@keyv/sqlite';
import Database from 'libsql';
import AsyncDatabase from 'libsql/promise';
import { Mutex } from '../base/mutex.ts';
import { identityOf } from '../base/stats.ts';
import { keyvStore, type Statements } from './keyv-store.ts';
import { type Store, StoreError } from './store.ts';

const STATEMENTS_KEPT = 64;
/** A disk is slow while every commit has taken longer than this. Changing threads for one takes about a tenth of it. */
const SLOW_COMMIT_MS = 2;
const CHECK_FILE_MS = 500;
const RETURNS_ROWS = /^(SELECT|PRAGMA)|RETURNING/;

/** Connections that must never close, since closing folds the log into the file. */
const abandoned: Database.Database[] = [];

export function storeFile(state: string): string {
  return join(state, 'store.sqlite');
}

function hasLog(file: string): boolean {
  return existsSync(`${file}-wal`);
}

/**
 * The sync to disk happens on a thread of libsql's own, so that a slow disk holds up only those who wait for this commit.
 * Its two classes wrap the same native connection. The asynchronous one alone would make every read change threads too.
 */
function commitOffThread(database: Database.Database): Promise<void> {
  return AsyncDatabase.prototype.exec.call(database, 'COMMIT');
}

function explain(file: string, error: unknown): StoreError {
  if (error instanceof StoreError) return error;
  const { code = '', message } = error as { code?: string; message: string };
  if (/BUSY|LOCKED/.test(code)) return new StoreError('locked', `Another process holds ${file}.`);
  if (/CORRUPT|NOTADB/.test(code)) {
    const advice =
      'Move it away, with its -wal file, and then start afresh or restore a backup. `sqlite3 FILE .recover` may save some of it.';
    return new StoreError(
      'unusable',
      `The store ${file} is damaged (${message}). brood does not alter it to mend it. ${advice}`,
    );
  }
  return new StoreError('failed', `The store ${file} failed: ${message}. Free some disk space, or check the disk.`);
}

/**
 * Opens the store and takes its lock, which the operating system frees when this process dies.
 * `onLost` is called once if the file is moved or deleted before `close`.
 */
export async function openSqlite(file: string, onLost?: (error: StoreError) => void): Promise<Store> {
  let database: Database.Database;
  let logging = false;
  let damaged = false;
  /** Where the next commit is synced. */
  let offThread = false;
  let fastestMs = Infinity;
  let mark: string | undefined;
  let checking: NodeJS.Timeout | undefined;
  const statements = new Map<string, Database.Statement>();

  function query(sql: string, ...values: unknown[]): unknown[] {
    const statement = statements.get(sql) ?? database.prepare(sql);
    if (statements.size >= STATEMENTS_KEPT && !statements.has(sql)) statements.clear();
    statements.set(sql, statement);
    if (RETURNS_ROWS.test(sql)) return statement.all(values);
    statement.run(values);
    return [];
  }

  /** This rewrites the header, so it waits for the first commit: a store that is refused stays as it was found. */
  function startLogging(): void {
    if (!logging) database.exec('PRAGMA journal_mode = WAL');
    logging = true;
  }

  async function transact(writes: Statements): Promise<void> {
    query('BEGIN');
    try {
      for (const write of writes) await write();
      await (offThread ? commitOffThread(database) : query('COMMIT'));
    } catch (error) {
      if (database.inTransaction) query('ROLLBACK');
      throw error;
    }
  }

  async function atomically(writes: Statements): Promise<void> {
    startLogging();
    const startedAt = performance.now();
    // One statement is a transaction by itself.
    await (writes.length === 1 && !offThread ? writes[0]?.() : transact(writes));
    fastestMs = Math.min(fastestMs, performance.now() - startedAt);
    // libsql aborts the whole process if a worker ends during such a commit, and a program may host brood in one.
    offThread = isMainThread && fastestMs > SLOW_COMMIT_MS;
  }

  function close(asItIs = false): void {
    clearInterval(checking);
    // Closing also deletes the log by its name, which may be another store's by now.
    if (identityOf(file) !== mark || ((asItIs || damaged) && hasLog(file))) return void abandoned.push(database);
    statements.clear();
    try {
      // libsql keeps a connection open until its statements are collected, so the lock is given up by hand.
      database.exec('PRAGMA journal_mode = DELETE; PRAGMA locking_mode = NORMAL; SELECT count(*) FROM sqlite_master');
    } catch {
      // On a full disk the log cannot be folded in. It stays, and the next open reads it.
    }
    database.close();
  }

  try {
    // Closing any descriptor of a file drops the process's locks on it, so it is only ever opened here to create it.
    try {
      closeSync(openSync(file, 'wx', 0o600));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
    }
    database = new Database(file);
    mark = identityOf(file);
  } catch (error) {
    throw explain(file, error);
  }
  try {
    database.exec('PRAGMA locking_mode = EXCLUSIVE');
    if (statSync(file).size === 0) startLogging();
    // A short log is soon written over, and syncing that costs less than syncing a file that grows.
    database.exec('PRAGMA wal_autocheckpoint = 200');
    database.exec('PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; BEGIN EXCLUSIVE; COMMIT');
    const connection = {
      query: async (sql: string, ...values: unknown[]) => query(sql, ...values),
      close: async () => close(),
    };
    const adapter = new KeyvSqlite({ driver: { name: 'custom', connect: async () => connection } });
    await adapter.ready;
    const store = keyvStore({
      adapter,
      atomically,
      range: (...bounds) =>
        adapter.query(
          'SELECT key, value FROM keyv WHERE key > ? AND key < ? ORDER BY key LIMIT ?',
          ...bounds,
        ) as Promise<{ key: string; value: string }[]>,
      close: async (asItIs) => close(asItIs),
      explain(error) {
        const explained = explain(file, error);
        damaged ||= explained.fault === 'unusable';
        return explained;
      },
    });
    checking = setInterval(() => {
      if (identityOf(file) === mark) return;
      clearInterval(checking);
      onLost?.(new StoreError('lost', `The store ${file} was moved or deleted.`));
    }, CHECK_FILE_MS).unref();
    // There is one connection, so a read in the middle of a commit would see half of it, and share its failure.
    const mutex = new Mutex();
    return {
      read: (keys) => mutex.run(() => store.read(keys)),
      scan: (prefix, range) => mutex.run(() => store.scan(prefix, range)),
      commit: (writes) => mutex.run(() => store.commit(writes)),
      close: (asItIs) => mutex.run(() => store.close(asItIs)),
    };
  } catch (error) {
    const explained = explain(file, error);
    if (explained.fault === 'unusable' && hasLog(file)) abandoned.push(database);
    else database.close();
    throw explained;
  }
}
