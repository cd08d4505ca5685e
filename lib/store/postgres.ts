import { hash } from 'node:crypto';
import type { KeyvStorageAdapter } from 'keyv';
import type { Client } from 'pg';
import { Mutex } from '../base/mutex.ts';
import { type Backend, keyvStore } from './keyv-store.ts';
import { type Store, StoreError } from './store.ts';

type Query = <Row>(sql: string, values?: unknown[]) => Promise<Row[]>;
type Adapter = new (options: { schema: string; table: string }) => KeyvStorageAdapter;
type Statement = { sql: string; values: unknown[] };

const TABLE = 'brood';
const CONNECT_MS = 10_000;
/** A statement with no answer by then counts as a lost connection. */
const ANSWER_MS = 120_000;
const KEEPALIVE_MS = 10_000;
const CLOSE_MS = 5000;

/** The server frees a vanished machine's lock in about 30 seconds. A setting that its version lacks is passed over. */
const SESSION_SETUP = `SELECT set_config(name, value, false) FROM pg_settings JOIN (VALUES
  ('tcp_keepalives_idle', '10'), ('tcp_keepalives_interval', '5'), ('tcp_keepalives_count', '4'),
  ('tcp_user_timeout', '30000'), ('idle_session_timeout', '0'), ('statement_timeout', '0'),
  ('default_transaction_isolation', 'read committed'), ('synchronous_commit', 'on')
) AS wanted (name, value) USING (name) WHERE setting <> 'remote_apply'`;

const lockKey = (...names: string[]): bigint =>
  BigInt.asIntN(64, BigInt(`0x${hash('sha256', JSON.stringify(names)).slice(0, 16)}`));

async function loadDriver() {
  try {
    const [pg, { KeyvPostgres }] = await Promise.all([import('pg'), import('@keyv/postgres')]);
    return { pg: pg.default, Base: KeyvPostgres as unknown as Adapter };
  } catch (error) {
    if (!/MODULE_NOT_FOUND/.test((error as NodeJS.ErrnoException).code ?? '')) throw error;
    throw new StoreError(
      'unusable',
      'A postgres:// store needs two packages beside brood: npm install @keyv/postgres pg',
    );
  }
}

function createClient(pg: { Client: typeof Client }, url: string): Client {
  const advice = 'Percent-encode any @ / ? # or % in its user name and password.';
  // Such a URL parses, with pieces of the password as its port and database, and those appear in messages.
  if (/\/\/[^/?#]*[/?#].*@/.test(url)) throw new StoreError('unusable', `The store's URL is ambiguous. ${advice}`);
  try {
    return new pg.Client({
      connectionString: url,
      fallback_application_name: 'brood',
      connectionTimeoutMillis: CONNECT_MS,
      query_timeout: ANSWER_MS,
      keepAlive: true,
      keepAliveInitialDelayMillis: KEEPALIVE_MS,
    });
  } catch (error) {
    const { code, path } = error as NodeJS.ErrnoException;
    throw new StoreError(
      'unusable',
      path
        ? `The store's URL names ${path}, which cannot be read (${code}).`
        : `The store's URL is not valid. ${advice}`,
    );
  }
}

/** The one connection that holds the lock, reads and writes. Once lost, it stays lost. */
class PostgresConnection {
  onLost?: (error: StoreError) => void;
  readonly label: string;
  private readonly client: Client;
  private lost?: StoreError;
  private readonly mutex = new Mutex();

  constructor(client: Client) {
    this.client = client;
    this.label = `PostgreSQL at ${client.host}:${client.port}/${client.database}`;
    client.on('error', (error) => this.lose(error));
  }

  /** One statement at a time, in the order asked. */
  readonly query: Query = <Row>(sql: string, values?: unknown[]) =>
    this.mutex.run(async () => {
      if (this.lost) throw this.lost;
      try {
        return (await this.client.query(sql, values)).rows as Row[];
      } catch (error) {
        // Unless the server refused the statement, nobody knows whether it ran. The severity's word may be translated.
        const { severity, code = '' } = error as { severity?: string; code?: string };
        if (!severity || /FATAL|PANIC/.test(severity) || /^(08|57P)/.test(code)) this.lose(error as Error);
        throw this.explain(error);
      }
    });

  explain(error: unknown): StoreError {
    if (error instanceof StoreError) return error;
    const { code = '', message } = error as { code?: string; message: string };
    // Credentials, a missing database or schema, and rights: trying again will not help.
    const fault = /^(28|3D|3F|42)/.test(code) ? 'unusable' : 'failed';
    return this.lost ?? new StoreError(fault, `${this.label} failed: ${message || code}.`);
  }

  /** The server frees the lock before it closes its end, so the store can be opened again at once. */
  async close(): Promise<void> {
    this.onLost = undefined;
    const timer = setTimeout(() => this.client.connection.stream.destroy(), CLOSE_MS);
    await this.mutex.run(() => {});
    this.lost ??= new StoreError('lost', `The connection to ${this.label} was closed.`);
    await this.client.end();
    clearTimeout(timer);
  }

  private lose({ message }: Error): void {
    if (this.lost) return;
    const lost = new StoreError('lost', `The connection to ${this.label} was lost, and the lock with it: ${message}.`);
    this.lost = lost;
    this.client.connection.stream.destroy();
    queueMicrotask(() => this.onLost?.(lost));
  }
}

/** Takes the workspace's lock, makes the table if there is none, and returns its schema. */
async function claim({ query, label }: PostgresConnection, workspaceId: string): Promise<string> {
  await query(SESSION_SETUP);
  const [server] = await query<{ schema: string | null; encoding: string; readonly: string; ready: boolean }>(
    `SELECT current_schema() AS schema, current_setting('server_encoding') AS encoding,
      current_setting('transaction_read_only') AS readonly,
      EXISTS (SELECT FROM pg_tables WHERE schemaname = current_schema() AND tablename = '${TABLE}') AS ready`,
  );
  const unusable = (why: string): StoreError => new StoreError('unusable', `${label} ${why}.`);
  if (!server?.schema) throw unusable('has no schema on its search_path. Create one');
  if (server.readonly === 'on') throw unusable('is read-only. Use the primary server');
  if (!/^(UTF8|SQL_ASCII)$/.test(server.encoding))
    throw unusable(`is encoded in ${server.encoding}. Use a UTF8 database`);

  const key = lockKey(server.schema, TABLE, workspaceId);
  const [lock] = await query<{ held: boolean }>(`SELECT pg_try_advisory_lock('${key}'::bigint) AS held`);
  if (!lock?.held) {
    const advice = 'Run `brood stop` where it runs. If that machine is gone, try again in a minute.';
    throw new StoreError('locked', `Another supervisor holds the workspace ${workspaceId} in ${label}. ${advice}`);
  }
  // The adapter's columns, with keys in byte order and each workspace's together in the index. One transaction.
  if (!server.ready) {
    await query(`SELECT pg_advisory_xact_lock('${lockKey(TABLE)}'::bigint);
      DO $$ BEGIN
        CREATE TABLE ${TABLE} (key TEXT COLLATE "C" NOT NULL, value TEXT, namespace TEXT, expires BIGINT);
        CREATE UNIQUE INDEX ${TABLE}_keys ON ${TABLE} (COALESCE(namespace, ''), key);
      EXCEPTION WHEN duplicate_table THEN NULL; END $$`);
  }
  return server.schema;
}

/** A list of texts in the protocol's binary form. As an array literal, each quote in a value would have to be escaped. */
function packed(value: unknown): unknown {
  if (!Array.isArray(value) || !value.every((item) => typeof item === 'string')) return value;
  // Dimensions, whether any item is null, the type of `text`, the length and the first index.
  const header = [1, 0, 25, value.length, 1];
  const bytes = Buffer.allocUnsafe(value.reduce((sum, item) => sum + 4 + Buffer.byteLength(item), 4 * header.length));
  let at = header.reduce((offset, field) => bytes.writeInt32BE(field, offset), 0);
  for (const item of value) {
    const length = bytes.write(item, at + 4);
    at = bytes.writeInt32BE(length, at) + length;
  }
  return bytes;
}

/** One statement is atomic and one round trip, and leaves no open transaction for a read to fall into. */
function asOneStatement(statements: Statement[]): Statement {
  const values: unknown[] = [];
  const parts = statements.map((statement, at) => {
    const before = values.length;
    values.push(...statement.values.map(packed));
    const sql = statement.sql.replace(/"[^"]*"|\$(\d+)/g, (quoted, n?: string) =>
      n ? `$${Number(n) + before}` : quoted,
    );
    return `w${at} AS (${sql.replace(/;\s*$/, '')})`;
  });
  return { sql: `WITH ${parts.join(', ')} SELECT`, values };
}

/** Opens the store and takes the workspace's lock. `onLost` is called once if the connection ends before `close`. */
export async function openPostgres(
  url: string,
  workspaceId: string,
  onLost?: (error: StoreError) => void,
): Promise<Store> {
  const { pg, Base } = await loadDriver();
  const client = createClient(pg, url);
  const connection = new PostgresConnection(client);
  let schema: string;
  try {
    await client.connect();
    schema = await claim(connection, workspaceId);
  } catch (error) {
    const explained = connection.explain(error);
    await connection.close();
    throw explained.fault === 'lost' ? new StoreError('failed', explained.message) : explained;
  }
  connection.onLost = onLost;

  const range = `SELECT key, value FROM ${pg.escapeIdentifier(schema)}.${TABLE}
    WHERE COALESCE(namespace, '') = $1 AND key > $2 AND key < $3 ORDER BY key LIMIT $4`;
  let pending: Statement[] = [];
  const atomically: Backend['atomically'] = async (writes) => {
    pending = [];
    for (const write of writes) await write();
    const { sql, values } = asOneStatement(pending.splice(0));
    if (writes.length > 0) await connection.query(sql, values);
  };

  function over(query: Query): Store {
    // The adapter's own `init` opens a pool, which reconnects, and alters the table, which stalls every workspace.
    class OnOneConnection extends Base {
      async init(): Promise<Query> {
        return query;
      }
    }
    return keyvStore({
      adapter: new OnOneConnection({ schema, table: TABLE }),
      namespace: workspaceId,
      atomically,
      range: (...bounds) => connection.query(range, [workspaceId, ...bounds]),
      close: () => connection.close(),
      explain: (error) => connection.explain(error),
    });
  }

  // Writes get a Keyv of their own, whose statements are held back until the commit is whole.
  const writer = over(async (sql, values = []) => {
    pending.push({ sql, values });
    return [];
  });
  return { ...over(connection.query), commit: writer.commit };
}
