import { strictEqual as is, ok, rejects, deepStrictEqual as same } from 'node:assert';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Worker } from 'node:worker_threads';
import Database from 'libsql';
import pg from 'pg';
import { test } from 'uvu';
import { openPostgres } from '../../../lib/store/postgres.ts';
import { openSqlite } from '../../../lib/store/sqlite.ts';
import { startPostgres } from '../../support/postgres.ts';

const folder = mkdtempSync(join(tmpdir(), 'brood-store-'));
const writes = (entries) => new Map(Object.entries(entries));
const many = (count) => Object.fromEntries(Array.from({ length: count }, (_, n) => [`k/${1000 + n}`, `${n}`]));
/** Outlasts any work that needs no turn of the event loop. */
const manyTicks = async () => {
  for (let ticks = 0; ticks < 1000; ticks++) await undefined;
};
let server: Awaited<ReturnType<typeof startPostgres>>;
let admin: pg.Client;
let url: string;
let made = 0;

async function database(name, options = '') {
  await admin.query(`CREATE DATABASE ${name} TEMPLATE template0 ${options}`);
  return server.url.replace(/postgres$/, name);
}

async function sql(text) {
  const client = new pg.Client(url);
  await client.connect();
  return (await client.query(text).finally(() => client.end())).rows;
}

/** The server frees a lock only when it has noticed that the connection is gone. */
const released = () =>
  admin.query(`DO $$ BEGIN
    WHILE EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory') LOOP PERFORM pg_sleep(0.01); END LOOP; END $$`);

test.before(async () => {
  server = await startPostgres();
  admin = new pg.Client({ connectionString: server.url, statement_timeout: 60_000 });
  await admin.connect();
  // As awkward as a real one can be: it sorts as a dictionary does, and does not wait for the disk.
  url = await database('shared', "LOCALE_PROVIDER icu ICU_LOCALE 'en'");
  await admin.query('ALTER DATABASE shared SET synchronous_commit = off');
  await (await openPostgres(url, 'first')).close();
  await sql("ALTER TABLE brood ADD CHECK (key <> 'poison')");
});

test.after(async () => {
  await admin.end();
  await server.stop();
  rmSync(folder, { recursive: true });
});

/** Each makes a new, empty place, where the database itself refuses the key `poison`. */
const KINDS = {
  async SQLite() {
    const file = join(folder, `${made++}.sqlite`);
    await (await openSqlite(file)).close();
    const raw = new Database(file);
    raw.exec("CREATE TRIGGER t BEFORE INSERT ON keyv WHEN NEW.key = 'poison' BEGIN SELECT RAISE(FAIL, 'no'); END");
    raw.close();
    return { open: () => openSqlite(file), args: [file] };
  },
  async PostgreSQL() {
    const id = `workspace-${made++}`;
    return { open: () => openPostgres(url, id), args: [url, id] };
  },
};

async function holder(args) {
  const script = fileURLToPath(new URL('holder.ts', import.meta.url));
  const child = spawn(process.execPath, ['--import', 'tsx', script, ...args], { stdio: ['pipe', 'pipe', 'inherit'] });
  const exited = once(child, 'exit');
  return { child, exited, said: String(await once(child.stdout, 'data')).trim() };
}

for (const [kind, create] of Object.entries(KINDS)) {
  const contract = (title, check) =>
    test(`${kind}: ${title}`, async () => {
      const place = await create();
      const store = await place.open();
      await check(store, place).finally(() => store.close());
    });

  contract('a commit sets, replaces and deletes', async (store) => {
    await store.commit(writes({ ...many(600), a: '1', b: '2' }));
    await store.commit(writes({}));
    const gone = Object.fromEntries(Object.keys(many(599)).map((key) => [key, undefined]));
    await store.commit(writes({ ...gone, a: undefined, b: '3', never: undefined }));
    same(await store.read(['b', 'a', 'b', 'never']), ['3', undefined, '3', undefined]);
    same(await store.read([]), []);
    same(await store.scan('k/'), [['k/1599', '599']]);
  });

  contract('a commit that fails late leaves nothing, and the next one works', async (store) => {
    await store.commit(writes({ kept: '1' }));
    await rejects(store.commit(writes({ kept: undefined, ...many(600), poison: '1' })), { fault: 'failed' });
    await store.commit(writes({ next: '2' }));
    same((await store.scan('')).flat(), ['kept', '1', 'next', '2']);
  });

  contract('a scan is in byte order, within its prefix and range', async (store) => {
    const inside = ['a', 'B', '_', '-', '10', '9', 'a/b', 'a-b', 'ab', '~', '%'].map((key) => `p/${key}`);
    await store.commit(new Map([...inside, 'p', 'p0', 'P/a', 'q/a'].map((key) => [key, '1'])));
    const keys = async (...args) => (await store.scan(...args)).map(([key]) => key);
    same(await keys('p/'), inside.toSorted());
    same(await keys('p/', { after: 'p/B', limit: 3 }), ['p/_', 'p/a', 'p/a-b']);
  });

  contract('values come back exactly, however odd or large', async (store) => {
    const odd = [JSON.stringify('\0 \ud800 😀 \\ " \' $1 {a,b}'), 'null', 'NULL', '0', '""'];
    const values = [...odd, JSON.stringify('é"\0 and some plain text'.repeat(1_000_000))];
    await store.commit(new Map(values.map((value, at) => [`v${at}`, value])));
    const read = await store.read(values.map((_, at) => `v${at}`));
    same(read.slice(0, -1), odd);
    ok(read.at(-1) === values.at(-1));
  });

  contract('reads neither break a commit in flight nor are broken by it', async (store) => {
    await store.commit(writes({ kept: '1' }));
    for (const [extra, expected] of [
      [{ poison: '1' }, 'failed'],
      [{}, 'done'],
    ]) {
      let outcome = '';
      store
        .commit(writes({ ...many(600), ...extra }))
        .then(
          () => 'done',
          ({ fault }) => fault,
        )
        .then((end) => {
          outcome = end;
        });
      while (!outcome) {
        const [read, scanned] = await Promise.all([store.read(['kept']), store.scan('ke')]);
        same([read, scanned], [['1'], [['kept', '1']]]);
      }
      is(outcome, expected);
      is((await store.scan('k/')).length, expected === 'done' ? 600 : 0);
    }
  });

  contract('a read never sees part of a commit', async (store) => {
    const commit = store.commit(writes(many(600)));
    let seen = 0;
    while (seen === 0) seen = (await store.scan('k/')).length;
    await commit;
    is(seen, 600);
  });

  contract('the lock keeps out this process and others, until it is closed', async (store, { open, args }) => {
    await store.commit(writes({ a: '1' }));
    await rejects(open(), { fault: 'locked' });
    is((await holder(args)).said, 'locked');
    await store.close();
    const again = await open();
    same(await again.read(['a']).finally(() => again.close()), ['1']);
  });

  test(`${kind}: SIGKILL frees the lock and keeps what was committed`, async () => {
    const { open, args } = await create();
    const { child, exited, said } = await holder(args);
    try {
      is(said, 'held');
      await rejects(open(), { fault: 'locked' });
    } finally {
      child.kill('SIGKILL');
    }
    await exited;
    await released();
    const store = await open();
    same(await store.read(['holder']).finally(() => store.close()), ['1']);
  });
}

test('SQLite: while every commit was slow the next one leaves this thread free, and fails or succeeds as any other', async () => {
  const { open, args } = await KINDS.SQLite();
  const raw = new Database(args[0]);
  // A deferred constraint is checked by COMMIT itself.
  raw.exec(`CREATE TABLE parent (id PRIMARY KEY); CREATE TABLE child (id REFERENCES parent DEFERRABLE INITIALLY DEFERRED);
    CREATE TRIGGER late AFTER INSERT ON keyv WHEN NEW.key = 'late' BEGIN INSERT INTO child VALUES (1); END`);
  raw.close();
  const store = await open();
  for (const [key, expected] of [
    ['late', 'failed'],
    ['fine', 'done'],
  ]) {
    await store.commit(writes({ large: key.repeat(2_000_000) }));
    let outcome = 'pending';
    const commit = store.commit(writes({ [key]: '1' })).then(
      () => (outcome = 'done'),
      ({ fault }) => (outcome = fault),
    );
    await manyTicks();
    is(outcome, 'pending');
    same(await store.read([key]), [expected === 'done' ? '1' : undefined]);
    is(await commit, expected);
  }
  await store.close();
});

test('SQLite: a worker, which may be ended at any time, leaves no commit to another thread', async () => {
  const program = `(async () => {
    const { parentPort, workerData: { source, file } } = require('node:worker_threads');
    const { openSqlite } = await (await import('tsx/esm/api')).tsImport(source, source);
    const store = await openSqlite(file);
    await store.commit(new Map([['large', '1'.repeat(8_000_000)]]));
    let done = false;
    store.commit(new Map([['next', '1']])).then(() => (done = true));
    await (${manyTicks})();
    parentPort.postMessage(done);
    await store.close();
  })()`;
  const source = new URL('../../../lib/store/sqlite.ts', import.meta.url).href;
  const worker = new Worker(program, { eval: true, workerData: { source, file: join(folder, 'worker.sqlite') } });
  const [[done]] = await Promise.all([once(worker, 'message'), once(worker, 'exit')]);
  ok(done);
});

test('SQLite: a damaged file is refused, with its bytes untouched', async () => {
  const { open, args } = await KINDS.SQLite();
  const store = await open();
  await store.commit(writes(many(2000)));
  await store.close();
  const whole = readFileSync(args[0]);
  const damaged = [
    Buffer.from('not a database'.repeat(99)),
    whole.subarray(0, 6000),
    Buffer.from(whole).fill(7, 100, 4096),
  ];
  for (const [at, bytes] of damaged.entries()) {
    const file = join(folder, `damaged-${at}.sqlite`);
    writeFileSync(file, bytes);
    await rejects(openSqlite(file), { fault: 'unusable' });
    ok(readFileSync(file).equals(bytes));
  }
});

test('PostgreSQL: racing first opens share one table, and see only their own keys', async () => {
  const fresh = await database('fresh');
  const stores = await Promise.all([...'abcdef'].map((id) => openPostgres(fresh, id)));
  await Promise.all(stores.map((store, at) => store.commit(writes({ key: `${at}` }))));
  await stores[0].commit(writes({ key: undefined }));
  for (const [at, store] of stores.entries()) {
    same([await store.read(['key']), await store.scan('')], at ? [[`${at}`], [['key', `${at}`]]] : [[undefined], []]);
    await store.close();
  }
});

test('PostgreSQL: a supervisor whose connection was ended is told, and commits nothing', async () => {
  let tell = (_error) => {};
  const told = new Promise((resolve) => {
    tell = resolve;
  });
  const old = await openPostgres(url, 'ended', tell);
  await admin.query("SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory'");
  is((await told).fault, 'lost');
  await released();
  await rejects(old.commit(writes({ a: '1' })), { fault: 'lost' });
  await rejects(old.read(['a']), { fault: 'lost' });
  const next = await openPostgres(url, 'ended');
  same(await next.scan(''), []);
  await Promise.all([old.close(), next.close()]);
});

test('PostgreSQL: a connection cut in the middle of a commit commits nothing', async () => {
  let budget = 200_000;
  const relay = createServer((near) => {
    const far = connect(Number(new URL(url).port), '127.0.0.1');
    far.on('error', () => {}).pipe(near);
    near
      .on('error', () => {})
      .on('data', (chunk) => {
        budget -= chunk.length;
        if (budget > 0) far.write(chunk);
        else for (const socket of [near, far]) socket.destroy();
      });
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  const faults = [];
  const cut = await openPostgres(url.replace(/:\d+\//, `:${relay.address().port}/`), 'cut', (e) =>
    faults.push(e.fault),
  );
  await rejects(cut.commit(writes({ ...many(600), last: '1'.repeat(1e6) })), { fault: 'lost' });
  await cut.close();
  relay.close();
  await released();
  const next = await openPostgres(url, 'cut');
  same([await next.scan(''), faults], [[], ['lost']]);
  await next.close();
});

test('PostgreSQL: commits wait for the disk, under keepalives, and survive a failing read', async () => {
  const settings = "current_setting('synchronous_commit') || current_setting('tcp_keepalives_idle')";
  await sql(`ALTER TABLE brood ADD COLUMN seen TEXT DEFAULT ${settings}`);
  const store = await openPostgres(url, 'settings');
  await Promise.all([rejects(store.read(['\0']), { fault: 'failed' }), store.commit(writes({ a: '1' }))]);
  await store.close();
  same(await sql("SELECT seen FROM brood WHERE namespace = 'settings'"), [{ seen: 'on10' }]);
});

test('PostgreSQL: a refusal names its cause, and never the password', async () => {
  const withPassword = (password) => url.replace(/:[^:]*@/, `:${password}@`);
  for (const [bad, cause] of [
    [withPassword('hunter2'), /authentication failed/],
    [withPassword('12/hunter2'), /Percent-encode/],
    [withPassword('hunter2').replace(/:\d+\//, ':port/'), /not valid/],
    [`${url}_missing`, /does not exist/],
    [await database('latin', "ENCODING 'LATIN1'"), /UTF8/],
  ]) {
    const error = await openPostgres(bad, 'w').catch((thrown) => thrown);
    same(
      [error.fault, cause.test(error.message), /hunter2|spec-password/.test(error.stack)],
      ['unusable', true, false],
    );
  }
});

test.run();
