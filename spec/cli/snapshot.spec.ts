import { execFile, execFileSync } from 'node:child_process';
import {
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { test } from 'uvu';
import * as assert from 'uvu/assert';
import { snapshotPlaces } from '../../actors/snapshot.ts';
import { BIN, inWorkspace, shell, stepOf, subagent, taskOf, until } from '../support/workspace.ts';

/** The snapshot that the running supervisor started from. */
async function snapshotInUse(w) {
  const args = execFileSync('ps', ['-ww', '-o', 'args=', '-p', `${await w.pid()}`], { encoding: 'utf8' });
  return /--snapshot-blob=(\S+)/.exec(args)?.[1];
}

/** A copy of the build as npm installs it, with nothing compiled yet. Gives its folder, and a way to run it. */
function install(w) {
  const dist = join(w.base, 'installed/dist');
  cpSync(dirname(BIN), dist, { recursive: true, filter: (path) => !path.endsWith('/cache') });
  symlinkSync(join(BIN, '../../node_modules'), join(dist, '../node_modules'));
  const options = { cwd: w.root, env: w.env };
  const run = (...args) => {
    const running = promisify(execFile)(process.execPath, [join(dist, 'brood.cjs'), ...args], options);
    running.child.stdin.end();
    return running;
  };
  return { dist, run };
}

for (const where of ['beside the build', 'under the home, if the build cannot be written'])
  test(
    `the first supervisor makes a snapshot ${where}, and the next starts from it`,
    inWorkspace({}, async (w) => {
      const { dist, run } = install(w);
      const folder = join(where.startsWith('beside') ? dist : w.home, 'cache');
      if (!where.startsWith('beside')) writeFileSync(join(dist, 'cache'), '');
      await run('ask', 'hello');
      assert.is(await snapshotInUse(w), undefined);
      const made = await until(
        () => existsSync(folder) && readdirSync(folder).find((name) => /\.snapshot$/.test(name)),
      );
      await run('stop');
      assert.is((await run('ask', 'hello')).stdout, 'done\n');
      assert.is(await snapshotInUse(w), join(folder, made));
      assert.not(readFileSync(join(folder, made)).includes(w.env.SCRIPTED_KEY));
    }),
  );

for (const [damage, spoil] of Object.entries({
  'is of another Node': (bytes) =>
    bytes.toString('latin1').replace(process.versions.node, '0'.repeat(process.versions.node.length)),
  'is no snapshot': () => 'Hello.',
}))
  test(
    `a snapshot that ${damage} costs no work, and is replaced`,
    inWorkspace({}, async (w) => {
      const [good, broken] = snapshotPlaces(w.home, {});
      mkdirSync(dirname(broken));
      writeFileSync(broken, spoil(readFileSync(good)), 'latin1');
      assert.is((await w.brood('ask', 'hello')).stdout, 'done\n');
      await until(() => !existsSync(broken));
      await w.brood('stop');
      await w.brood('ask', 'hello');
      assert.is(await snapshotInUse(w), good);
    }),
  );

const runMaker = (w, dist) => execFileSync(process.execPath, [join(dist, 'make-snapshot.cjs')], { env: w.env });

test(
  'an upgrade makes a snapshot of its own under the home, and removes old ones, drafts and old code caches',
  inWorkspace({}, async (w) => {
    const { dist } = install(w);
    writeFileSync(join(dist, 'cache'), '');
    writeFileSync(join(dist, 'build.json'), JSON.stringify({ version: '999.0.0', builtAt: 1 }));
    const [good, former] = snapshotPlaces(w.home, {});
    const old = [former, `${former}.123`];
    for (const file of old) {
      cpSync(good, file);
      utimesSync(file, 0, 0);
    }
    const [oldCode, recentCode, other] = ['1700000000000-v20.0.0-x64', '1700000000001-v20.0.0-x64', '2024-v1-notes'];
    for (const name of [oldCode, recentCode, other]) {
      const folder = join(dirname(former), name);
      cpSync(join(dist, 'build.json'), join(folder, 'chunk'));
      if (name !== recentCode) utimesSync(folder, 0, 0);
    }
    runMaker(w, dist);
    assert.equal(readdirSync(dirname(former)), [basename(former).replace(/^\d+/, '1'), recentCode, other]);
  }),
);

test(
  'a snapshot is made beside the build even if the home cannot be used',
  inWorkspace({}, async (w) => {
    const { dist } = install(w);
    writeFileSync(join(w.home, 'cache'), '');
    runMaker(w, dist);
    assert.equal(readdirSync(join(dist, 'cache')), [basename(snapshotPlaces(w.home, {})[0])]);
  }),
);

test(
  'a code cache that cannot be written is not made again after each turn',
  inWorkspace({}, async (w) => {
    const { dist } = install(w);
    writeFileSync(join(dist, 'cache'), '');
    writeFileSync(join(dist, 'empty.chunk'), '[() => {}]');
    const program = `const { Script } = require('node:vm'), { createCachedData } = Script.prototype;
      let made = 0;
      Script.prototype.createCachedData = function () { made++; return createCachedData.call(this); };
      require('./load.cjs')('empty.js#0', 1);
      for (let turn = 0; turn < 5; turn++) keepCompiledCode(['shell']);
      made`;
    assert.is(execFileSync(process.execPath, ['-p', program], { cwd: dist, env: w.env, encoding: 'utf8' }), '1\n');
  }),
);

test(
  'V8 flags in NODE_OPTIONS start a supervisor with no snapshot, and no failed try',
  inWorkspace({ env: { NODE_OPTIONS: '--max-old-space-size=2048' } }, async (w) => {
    assert.is((await w.brood('ask', 'hello')).stdout, 'done\n');
    assert.equal([await snapshotInUse(w), w.log()], [undefined, '']);
  }),
);

for (const own of [undefined, 'glibc.malloc.arena_max=3'])
  test(
    `commands get ${own ? "a person's own" : 'no'} tuning of the allocator`,
    inWorkspace({ env: { GLIBC_TUNABLES: own } }, async (w) => {
      w.script = (request) =>
        stepOf(request) === 0 ? { calls: [shell('echo "<$GLIBC_TUNABLES>"')] } : { text: 'done' };
      await w.brood('ask', '--permission-mode', 'yolo', 'hello');
      assert.match(JSON.stringify(w.server.requests.at(-1)), `<${own ?? ''}>`);
      assert.match(readFileSync(`/proc/${await w.pid()}/environ`, 'utf8'), `GLIBC_TUNABLES=${own ?? 'glibc.malloc.'}`);
    }),
  );

test(
  'the code cache grows the first time that a tool is used, and then stays',
  inWorkspace({ env: { NODE_OPTIONS: '--no-deprecation' } }, async (w) => {
    w.script = (request) =>
      taskOf(request) === 'delegate' && stepOf(request) === 0
        ? { calls: [subagent({ create: { name: 'child', prompt: 'hello' } })] }
        : { text: 'done' };
    const { dist, run } = install(w);
    const cacheAfter = async (task) => {
      await run('ask', task);
      await run('stop');
      const files = readdirSync(join(dist, 'cache'), { recursive: true });
      return readFileSync(
        join(
          dist,
          'cache',
          files.find((name) => name.includes('supervisor.start')),
        ),
      );
    };
    const [plain, first, second] = [
      await cacheAfter('hello'),
      await cacheAfter('delegate'),
      await cacheAfter('delegate'),
    ];
    assert.ok(first.length > plain.length);
    assert.ok(second.equals(first));
  }),
);

test(
  'a reply is kept, as unpriced, if an upgrade has removed the price list from under its supervisor',
  inWorkspace({}, async (w) => {
    const { dist, run } = install(w);
    w.configure({ model: 'openai/gpt-5', providers: { openai: w.server.provider('openai-chat') } });
    for (const name of readdirSync(dist)) if (name.startsWith('supervisor.price-list')) rmSync(join(dist, name));
    const { result, usage } = JSON.parse((await run('ask', 'hello', '--json')).stdout);
    assert.equal([result, usage.requests, usage.unpriced_requests, w.server.requests.length], ['done', 1, 1, 1]);
  }),
);

test.run();
