import { createHash } from 'node:crypto';
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
} from 'node:fs';
import { join } from 'node:path';
import { test } from 'uvu';
import * as assert from 'uvu/assert';
import { minutesLater } from '../fixtures/mischief.ts';
import { stdioEntry } from '../support/mcp-server.ts';
import { edit, obedient, read, run, write } from '../support/obedient.ts';
import { picture } from '../support/picture.ts';
import { inWorkspace, never, shell, subagent, until } from '../support/workspace.ts';

const YOLO = { permission_mode: 'yolo' };
const send = (w, id, calls, wait = true) => w.call({ message: { send: { id, content: JSON.stringify(calls), wait } } });
const undo = (w, id, shared?) => w.client.request('undo', { id, shared });
const appears = (w, name) => until(() => existsSync(join(w.root, name)), name);
/** Runs until the file `gate` appears beside the workspace. */
const waitFor = (gate) => `until [ -e ../${gate} ]; do sleep 0.01; done`;

for (const git of [true, false]) {
  test(
    `${git ? 'in a repository' : 'without git'}, undo restores all that commands destroyed, and redo takes that back`,
    inWorkspace(
      {
        script: obedient,
        git,
        settings: git ? { allow: ['git clean *'] } : YOLO,
        files: { 'a.txt': 'a\n', 'run.sh': 'true\n', 'old/name.txt': 'moved\n', '.gitignore': '*.db\nbuild/\n' },
      },
      async (w) => {
        w.write('stashed.txt', 'x');
        if (git) w.git('stash', '-u');
        const files = {
          'a.txt': 'edited\n',
          'notes.txt': 'notes\n',
          'dev.db': '\0rows',
          'src/build/plan.ts': 'plan\n',
        };
        for (const [path, content] of Object.entries(files)) w.write(path, content);
        w.write('staged.txt', 'staged');
        if (git) w.git('add', 'staged.txt');
        mkdirSync(join(w.root, 'empty'), { mode: 0o700 });
        symlinkSync('a.txt', join(w.root, 'link'));
        const gitState = () => git && [w.git('ls-files', '--stage'), w.git('stash', 'list'), w.git('for-each-ref')];
        const before = [picture(w.root), gitState()];

        await w.create('x');
        const commands = [
          'rm notes.txt',
          git ? 'git clean -fdx' : 'rm -r dev.db src empty link',
          'echo > a.txt; chmod +x run.sh; mv old new; mkdir -p made/deep; ln -s run.sh other',
        ];
        await run(w, 'x', ...commands.map((command) => shell(command)));
        assert.equal(['notes.txt', 'dev.db', 'a.txt', 'new/name.txt'].map(w.read), [
          undefined,
          undefined,
          '\n',
          'moved\n',
        ]);
        const destroyed = picture(w.root);
        const { diff, commands: uncovered } = await w.json('diff', 'x');
        for (const part of ['-notes\n', '-edited\n', 'run.sh goes from mode 644 to 755']) assert.match(diff, part);
        assert.equal(uncovered, []);

        assert.match((await w.brood('undo', 'x')).stdout, /^Undid \d+ files.\n {2}a.txt\n {2}dev.db\n {2}empty\/\n/);
        assert.equal([picture(w.root), gitState()], before);
        assert.equal((await w.client.request('diff', { id: 'x' })).files, []);
        assert.ok((await w.json('redo', 'x')).ok);
        assert.equal(picture(w.root), destroyed);
        assert.match((await w.client.request('redo', { id: 'x' })).message, 'no undo or rewind to take back');
        await undo(w, 'x');
        assert.equal([picture(w.root), gitState()], before);
      },
    ),
  );
}

test(
  'undo keeps what others changed since, or refuses and changes nothing, and no save of the person is lost',
  inWorkspace(
    { script: obedient, settings: YOLO, files: { 'a.txt': '1\r\n2\r\n3\r\n', 'b.txt': 'b\n' } },
    async (w) => {
      await Promise.all(['x', 'other'].map((name) => w.create(name)));
      await send(w, 'x', [read('a.txt'), edit('a.txt', '1', 'one'), write('new/c.txt', 'c\n'), shell('rm b.txt')]);
      await send(w, 'other', [shell('sed -i s/2/two/ a.txt')]);
      w.write('a.txt', `${w.read('a.txt')}mine\r\n`);
      w.write('new/c.txt', 'mine\n');
      const before = picture(w.root);
      const { diff, changed_since } = await w.client.request('diff', { id: 'x' });
      assert.equal([diff.includes('-1\r\n+one\r\n two\r\n'), changed_since], [true, ['a.txt', 'new/c.txt']]);
      assert.equal((await undo(w, 'x')).conflicts, ['new/c.txt']);
      assert.equal(picture(w.root), before);
      rmSync(join(w.root, 'new/c.txt'));
      assert.ok((await undo(w, 'x')).ok);
      assert.equal([w.read('a.txt'), readdirSync(w.root)], ['1\r\ntwo\r\n3\r\nmine\r\n', ['a.txt', 'b.txt']]);

      await send(w, 'x', [shell(`touch began; ${waitFor('saved')}`)], false);
      await appears(w, 'began');
      w.write('b.txt', 'saved meanwhile\n');
      w.write('../saved', '');
      await w.settled('x');
      assert.equal((await undo(w, 'x')).files, ['b.txt', 'began']);
      await w.client.request('redo', { id: 'x' });
      assert.is(w.read('b.txt'), 'saved meanwhile\n');
    },
  ),
);

test(
  "what changed while two trees' commands ran is undone only on a choice, and an edit meanwhile is its session's alone",
  inWorkspace({ script: obedient, settings: YOLO }, async (w) => {
    await Promise.all(['slow', 'quick', 'editor'].map((name) => w.create(name)));
    await send(w, 'slow', [shell(`touch early; ${waitFor('go')}; touch late`)], false);
    await appears(w, 'early');
    await send(w, 'quick', [shell('touch both')]);
    await send(w, 'editor', [write('deep/edited', 'e')]);
    w.write('../go', '');
    await w.settled('slow');
    const refused = await undo(w, 'slow');
    assert.equal([refused.conflicts, /a command of quick/.test(refused.message)], [['both'], true]);
    assert.equal((await w.json('undo', 'slow', '--shared', 'keep')).files, ['early', 'late']);
    assert.equal((await undo(w, 'quick', 'undo')).files, ['both']);
    assert.equal([(await undo(w, 'slow')).files, readdirSync(w.root)], [[], ['deep']]);
    assert.equal([(await undo(w, 'editor')).files, readdirSync(w.root)], [['deep/edited'], []]);
  }),
);

test(
  'whatever races the edits and commands of its children ran, an undo of the root restores every file',
  inWorkspace({ script: obedient, settings: YOLO, files: { 'hot.txt': 'first\n' } }, async (w) => {
    const before = picture(w.root);
    await w.create('root');
    const race = async (name) => {
      await w.call({ create: { name, mode: 'persistent' } }, 'root');
      const round = (n) => [
        read('hot.txt'),
        write('hot.txt', `${name} ${n}\n`),
        shell(`echo ${name} ${n} >> hot.txt; mkdir -p d; touch d/${name}`),
      ];
      await send(w, name, [0, 1, 2, 3].flatMap(round));
    };
    await Promise.all(['a', 'b', 'c', 'd'].map(race));
    await w.settled('root');
    const { ok, message } = await undo(w, 'root');
    assert.ok(ok, message);
    assert.equal(picture(w.root), before);
  }),
);

test(
  'a command that a cancel, a stop or a kill cuts off is recorded, and what the person saves afterwards is not',
  inWorkspace({ script: obedient, settings: YOLO, files: { 'a.txt': 'a\n' } }, async (w) => {
    const cuts = {
      cancelled: (id) => w.call({ lifecycle: { id, action: 'cancel' } }),
      stopped: () => w.brood('stop'),
      killed: () => w.kill(),
    };
    for (const [name, cut] of Object.entries(cuts)) {
      await w.create(name);
      await send(w, name, [shell('rm a.txt; touch began; sleep 100')], false);
      await appears(w, 'began');
      await cut(name);
      if (name !== 'stopped') await w.settled(name);
      await w.client.request('diff', { id: name === 'stopped' ? 'nobody' : name });
      w.write(name, 'mine');
      assert.equal((await undo(w, name)).files, ['a.txt', 'began'], name);
      assert.equal([w.read('a.txt'), w.read(name)], ['a\n', 'mine']);
    }
  }),
);

test(
  'a file that was saved long after a kill is not taken for the work of the command that was cut off',
  // The supervisor's clock is behind, so by its records the kill came minutes before the save.
  inWorkspace({ script: obedient, settings: YOLO, env: minutesLater(-5), files: { 'a.txt': 'a\n' } }, async (w) => {
    await w.create('x');
    await send(w, 'x', [shell('rm a.txt; sleep 100')], false);
    await until(() => w.read('a.txt') === undefined);
    await w.kill();
    w.write('mine.txt', 'mine');
    await w.settled('x');
    assert.match((await undo(w, 'x')).message, 'mine.txt may have been changed by you');
    assert.equal([(await undo(w, 'x', 'keep')).files, readdirSync(w.root)], [['a.txt'], ['a.txt', 'mine.txt']]);
  }),
);

test(
  "what an MCP server's tool changes is undone too",
  inWorkspace(
    { script: obedient, settings: { ...YOLO, mcpServers: { spec: stdioEntry() } }, files: { 'a.txt': 'a\n' } },
    async (w) => {
      await w.create('x');
      await send(w, 'x', [{ name: 'mcp__spec__hang', args: { file: join(w.root, 'a.txt') } }], false);
      await until(() => w.read('a.txt') !== 'a\n');
      await w.call({ lifecycle: { id: 'x', action: 'cancel' } });
      assert.equal([(await undo(w, 'x')).files, w.read('a.txt')], [['a.txt'], 'a\n']);
    },
  ),
);

test(
  "diff and undo of a root cover its children and its merges, and redo brings back a worktree's unmerged work",
  inWorkspace({ script: obedient, git: true, settings: YOLO, files: { 'a.txt': '1\n', 'b.txt': 'b\n' } }, async (w) => {
    const before = picture(w.root);
    const child = (name, calls, fields = {}) =>
      subagent({ create: { name, mode: 'persistent', prompt: JSON.stringify(calls), wait: true, ...fields } });
    await w.create('root');
    await send(w, 'root', [read('a.txt'), edit('a.txt', '1', '2')]);
    await send(w, 'root', [child('near', [shell('echo 3 > a.txt; rm b.txt')])]);
    await send(w, 'root', [
      child('far', [shell('echo 4 > a.txt; mkdir d; echo c > d/c.txt')], { isolation: 'worktree' }),
    ]);
    await send(w, 'root', [subagent({ lifecycle: { id: 'far', action: 'merge' } })]);
    const { diff, files, changed_since } = await w.json('diff', 'root');
    assert.equal([files, changed_since, diff.includes('-1\n+4\n')], [['a.txt', 'b.txt', 'd/c.txt'], [], true]);
    assert.equal((await w.json('undo', 'root')).files, files);
    assert.equal([picture(w.root), (await undo(w, 'near')).files], [before, []]);
    await w.client.request('redo', { id: 'root' });

    const { worktree } = await w.session('far');
    w.write(`../${worktree.slice(w.base.length)}/mine.txt`, 'unmerged');
    assert.equal((await undo(w, 'far')).files, ['a.txt', 'd/c.txt', 'mine.txt']);
    assert.equal([w.read('a.txt'), existsSync(join(worktree, 'mine.txt'))], ['3\n', false]);
    await w.client.request('redo', { id: 'far' });
    assert.equal([w.read('a.txt'), readFileSync(join(worktree, 'mine.txt'), 'utf8')], ['4\n', 'unmerged']);
  }),
);

test(
  'an undo still covers a child that has been pruned, even one whose work was undone and then brought back',
  inWorkspace({ script: obedient, settings: YOLO, files: { 'a.txt': 'a\n' } }, async (w) => {
    await w.create('root');
    await send(w, 'root', [subagent({ create: { name: 'child', prompt: JSON.stringify([shell('rm a.txt')]) } })]);
    await undo(w, 'root');
    assert.is((await w.client.request('prune', {})).sessions.length, 1);
    assert.equal([(await w.client.request('redo', { id: 'root' })).files, w.read('a.txt')], [['a.txt'], undefined]);
    assert.equal([(await undo(w, 'root')).files, w.read('a.txt')], [['a.txt'], 'a\n']);
  }),
);

test(
  'a secret file is restored though its content reaches no diff and no store, and prune frees what was kept',
  inWorkspace({ script: obedient, settings: YOLO, files: { '.env': 'HUSH=hush-hush\n' } }, async (w) => {
    chmodSync(join(w.root, '.env'), 0o600);
    const before = picture(w.root);
    await w.create('x');
    await send(w, 'x', [shell('rm .env')]);
    assert.is((await w.json('diff', 'x')).diff, '.env changed. It may hold secrets, so it is not shown.\n');
    await undo(w, 'x');
    assert.equal(picture(w.root), before);
    const { state } = w.client.locations;
    const holders = () =>
      readdirSync(state, { recursive: true }).filter(
        (name) =>
          statSync(join(state, name)).isFile() &&
          /hush-hush|SFVTSD1odXNo/.test(readFileSync(join(state, name), 'latin1')),
      );
    assert.equal(holders(), []);
    const kept = () => statSync(join(state, 'checkpoints/contents'));
    for (const { mode } of [kept(), statSync(join(w.home, 'checkpoints.key'))]) assert.is(mode & 0o777, 0o600);
    const hash = createHash('sha256').update('HUSH=hush-hush\n').digest();
    const isKept = () => readFileSync(join(state, 'checkpoints/contents')).includes(hash);
    assert.ok(isKept());
    await w.json('prune', '--idle', '--yes');
    assert.not(isKept());
  }),
);

test(
  'a file too large for a checkpoint cannot be destroyed unasked, and undo names it once it has been',
  inWorkspace({ script: obedient, files: { 'data/big.db': '', 'small.txt': 's' } }, async (w) => {
    const big = join(w.root, 'data/big.db');
    truncateSync(big, 65 * 2 ** 20);
    await w.create('x');
    await send(w, 'x', [shell('rm small.txt; : > data/big.db; mv data gone; rm -rf data')]);
    assert.is(statSync(big).size, 65 * 2 ** 20);
    await send(w, 'x', [shell('truncate -s 65M made'), shell('rm made')]);
    assert.is(w.read('made'), undefined, 'a command may delete what a command made');
    await send(w, 'x', [shell('rm data/big.db', { unsandboxed: true })], false);
    const { id, reason } = await w.approval();
    assert.match(reason, 'undo could not restore data/big.db');
    await w.client.request('answer', { id, allow: true });
    await w.settled('x');
    const { stdout, stderr } = await w.brood('undo', 'x');
    assert.equal(
      [stdout, stderr],
      ['Undid 1 file.\n  small.txt\n', 'No checkpoint holds these, so they stay as they are:\n  data/big.db\n'],
    );
  }),
);

test(
  'past the size limit, the versions between go first, and an undo still restores the first',
  inWorkspace({ script: obedient, settings: { ...YOLO, checkpoints: { max_mib: 2 } } }, async (w) => {
    const first = 'x'.repeat(300_000);
    w.write('data', first);
    await w.create('x');
    await send(
      w,
      'x',
      Array.from({ length: 10 }, () => shell('head -c 300000 /dev/urandom > data')),
    );
    await until(() => statSync(join(w.client.locations.state, 'checkpoints/contents')).size <= 2 * 2 ** 20);
    assert.equal([(await undo(w, 'x')).files, w.read('data') === first], [['data'], true]);
  }),
);

test(
  'write over a file of which the session has seen only a part is refused, after an edit too, until it has seen the rest',
  inWorkspace({ script: obedient }, async (w) => {
    const text = Array.from({ length: 50 }, (_, n) => `line ${n}.\n`).join('');
    const part = (offset, limit?) => ({ name: 'read', args: { path: 'a.txt', offset, limit } });
    w.write('a.txt', `\ufeff${text}`);
    await w.create('x');
    assert.match((await run(w, 'x', part(1, 3), write('a.txt', 'gone'))).stdout, 'You have read only part of a.txt');
    await send(w, 'x', [
      edit('a.txt', 'line 1.', 'one'),
      write('a.txt', 'gone'),
      part(1, 3),
      part(5),
      write('a.txt', 'gone'),
    ]);
    assert.is(w.read('a.txt'), `\ufeff${text.replace('line 1.', 'one')}`);
    await send(w, 'x', [part(4, 1), edit('a.txt', 'one', 'two'), write('a.txt', 'whole')]);
    assert.is(w.read('a.txt'), '\ufeffwhole');
  }),
);

test(
  'in a repository, the first checkpoint is taken while the model thinks about its first reply',
  inWorkspace({ git: true, script: never, files: { 'a.txt': 'a\n'.repeat(5000) } }, async (w) => {
    await w.create('thinker', { prompt: 'Think.' });
    const contents = join(w.client.locations.state, 'checkpoints/contents');
    await until(() => existsSync(contents) && statSync(contents).size > 0, 'a checkpoint');
    assert.is(w.server.requests.length, 1);
  }),
);

for (const [how, cover] of Object.entries({
  tracked: (w) => w.git('add', '-f', 'build'),
  'ignored no more': (w) => w.write('.gitignore', ''),
}))
  test(
    `a build folder is covered once it is ${how}`,
    inWorkspace(
      { script: obedient, git: true, settings: YOLO, files: { 'package.json': '{}', '.gitignore': 'build/\n' } },
      async (w) => {
        // Enough for the tree to be watched, so that a command does not look at every folder.
        for (let n = 0; n < 450; n++) w.write(`src/${n}`, '');
        w.write('build/plan.txt', 'mine');
        await run(w, await w.create('first'), shell('touch made'));
        cover(w);
        await run(w, await w.create('second'), shell('echo gone > build/plan.txt'));
        await undo(w, 'second');
        assert.is(w.read('build/plan.txt'), 'mine');
      },
    ),
  );

test(
  'a folder that is ignored again is left out again, and a failure of git moves no folder to the other side',
  inWorkspace(
    { script: obedient, git: true, settings: YOLO, files: { 'package.json': '{}', 'node_modules/patched.js': 'mine' } },
    async (w) => {
      w.write('build/out', 'old');
      await run(w, await w.create('first'), shell('touch made'));
      w.write('.gitignore', 'build/\n');
      await run(w, 'first', shell('touch made again'));
      const config = w.read('.git/config');
      w.git('add', 'made');
      w.write('.git/config', '[broken');
      await run(w, await w.create('second'), shell('echo new | tee build/out node_modules/patched.js'));
      w.write('.git/config', config);
      await undo(w, 'second');
      assert.equal([w.read('build/out'), w.read('node_modules/patched.js')], ['new\n', 'mine']);
    },
  ),
);

test.run();
