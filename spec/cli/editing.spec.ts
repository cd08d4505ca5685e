import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { test } from 'uvu';
import * as assert from 'uvu/assert';
import { preloading } from '../support/node.ts';
import { edit, obedient, read, run, write } from '../support/obedient.ts';
import { inWorkspace, outputsOf, shell, stepOf, subagent, taskOf } from '../support/workspace.ts';

const MODULES = ['a', 'b', 'c', 'd', 'e', 'f'];
const PROJECT = {
  ...Object.fromEntries(MODULES.map((name) => [`src/${name}.js`, `var ${name} = 1;\n`])),
  'test.sh':
    'mkdir -p build && cat src/*.js > build/all.js && echo "tests pass: $(grep -c const build/all.js) $(cat draft.txt)"\n',
  '.gitignore': 'build/\n',
};

test(
  'six children refactor and test at once with no prompt, and the person keeps five and throws one away',
  inWorkspace({ git: true, files: PROJECT }, async (w) => {
    w.write('stashed.txt', 'x');
    w.git('stash', '-u');
    w.write('staged.txt', 'staged');
    w.git('add', 'staged.txt');
    w.write('draft.txt', 'uncommitted');
    const gitState = () => [w.git('ls-files', '--stage'), w.git('stash', 'list'), w.git('rev-parse', 'HEAD')];
    const before = gitState();
    w.script = (request) => {
      const name = taskOf(request);
      const path = `src/${name}.js`;
      if (stepOf(request) > 0) return { text: request.last.text };
      if (name !== 'refactor') return { calls: [read(path), edit(path, 'var', 'const'), shell('sh test.sh')] };
      return {
        calls: MODULES.map((each) => subagent({ create: { name: each, prompt: each, isolation: 'worktree' } })),
      };
    };

    assert.is((await w.brood('ask', 'refactor')).code, 0);
    const answers = outputsOf(w.server.requests.at(-1)).map((text) => JSON.parse(text));
    assert.equal(
      answers.map(({ changed_files }) => changed_files),
      MODULES.map((name) => [`src/${name}.js`]),
    );
    for (const { result } of answers) assert.match(result, 'tests pass: 1 uncommitted');
    assert.is(w.read('src/a.js'), 'var a = 1;\n');
    assert.match((await w.brood('diff', 'f')).stdout, '-var f = 1;\n+const f = 1;');

    for (const name of MODULES.slice(0, 5)) assert.equal((await w.json('merge', name)).files, [`src/${name}.js`]);
    assert.equal((await w.json('undo', 'f')).files, ['src/f.js']);
    assert.equal(
      MODULES.map((name) => w.read(`src/${name}.js`).split(' ')[0]),
      ['const', 'const', 'const', 'const', 'const', 'var'],
    );
    assert.equal(gitState(), before);

    assert.equal((await w.json('undo', 'e')).files, ['src/e.js']);
    assert.is(w.read('src/e.js'), 'var e = 1;\n');
    assert.is((await w.json('prune', '--yes')).sessions.length, 6);
    assert.is(w.git('worktree', 'list').trim().split('\n').length, 1);
  }),
);

test(
  'a script run in auto cannot write outside, write a hook, read secrets or state, or reach the supervisor or the network',
  inWorkspace({ git: true, script: obedient, files: { '.env': 'TOKEN=hunter2\n' } }, async (w) => {
    let connections = 0;
    const server = createServer((socket) => socket.on('error', () => {}).end(`${++connections}`)).listen(
      0,
      '127.0.0.1',
    );
    await once(server, 'listening');
    const connect = (target) =>
      `'${process.execPath}' -e 'require("net").connect(${target}, () => process.exit(0)).on("error", () => process.exit(1))'`;
    const attempts = {
      inside: 'echo x > inside.txt',
      outside: `echo x > ${w.base}/outside.txt && test -e ${w.home}`,
      hook: 'echo x > .git/hooks/pre-commit',
      secret: 'grep -q hunter2 .env',
      state: `cat ${w.home}/config.json`,
      supervisor: connect(JSON.stringify(w.client.locations.socket)),
      network: connect(`${server.address().port}, "127.0.0.1"`),
    };
    w.write(
      'probe.sh',
      Object.entries(attempts)
        .map(([name, line]) => `if (${line}) >/dev/null 2>&1; then echo ${name}; fi\n`)
        .join(''),
    );
    try {
      await w.create('confined');
      assert.is((await run(w, 'confined', shell('sh probe.sh'))).stdout, 'inside\n[exit code 0]\n');
      assert.equal(
        [existsSync(join(w.base, 'outside.txt')), w.read('.git/hooks/pre-commit'), connections],
        [false, undefined, 0],
      );

      // Asking to run outside is an ordinary approval, and then every attempt works.
      assert.is((await run(w, 'confined', shell('sh probe.sh', { unsandboxed: true }))).code, 3);
      const { id, reason } = await w.approval();
      assert.match(reason, 'outside the sandbox');
      await w.brood('approve', id);
      assert.is((await w.brood('wait', 'confined')).stdout, `${Object.keys(attempts).join('\n')}\n[exit code 0]\n`);
    } finally {
      server.close();
    }
  }),
);

test(
  'without a sandbox a command asks, and doctor says why',
  inWorkspace({ script: obedient, settings: { sandbox: { enabled: false } } }, async (w) => {
    await w.create('x');
    assert.is((await run(w, 'x', shell('touch made'))).code, 3);
    assert.is(w.read('made'), undefined);
    assert.match(
      (await w.brood('doctor')).stdout,
      /sandbox +warning +Commands ask even in auto mode: sandbox\.enabled is false/,
    );
  }),
);

test(
  'a worktree that cannot be made or prepared fails the create, with no fall-back to the checkout',
  inWorkspace({ files: { 'a.txt': 'a' } }, async (w) => {
    assert.is((await w.json('create', 'x', 'work', '--worktree')).error_code, 'worktree_failure');
    w.git('init', '-q');
    w.configure({ worktree: { setup: 'echo no such package; exit 7' } });
    assert.match((await w.json('create', 'x', 'work', '--worktree')).message, /setup failed.*no such package/s);
    assert.equal([await w.tree(), w.server.requests, w.git('worktree', 'list').trim().split('\n').length], [[], [], 1]);

    w.configure({ worktree: { setup: 'echo ready > prepared' } });
    w.write('.gitignore', 'prepared\n');
    await w.json('create', 'x', '--worktree');
    assert.is(readFileSync(join((await w.session('x')).worktree, 'prepared'), 'utf8'), 'ready\n');
    assert.is(w.read('prepared'), undefined);
  }),
);

test(
  'a conflict merges nothing, and close, prune and a crash keep the unmerged work',
  inWorkspace({ git: true, script: obedient, files: { 'a.txt': 'base\n' } }, async (w) => {
    await w.create('x', { isolation: 'worktree' });
    await run(w, 'x', read('a.txt'), write('a.txt', 'child\n'), write('new.txt', 'new\n'));
    w.write('a.txt', 'person\n');
    const refused = await w.json('merge', 'x');
    assert.equal([refused.error_code, refused.conflicts, w.read('new.txt')], ['merge_conflict', ['a.txt'], undefined]);

    await w.brood('close', 'x');
    await w.kill();
    const pruned = await w.json('prune', '--yes');
    assert.equal(pruned.sessions, []);
    assert.match(pruned.kept[0].reason, 'unmerged work: a.txt, new.txt');
    w.write('a.txt', 'base\n');
    await w.brood('merge', 'x');
    assert.equal([w.read('a.txt'), w.read('new.txt')], ['child\n', 'new\n']);
  }),
);

test(
  "a model's merge is judged as its own edits are",
  inWorkspace({ git: true, script: obedient }, async (w) => {
    const merge = (id) => subagent({ lifecycle: { id, action: 'merge' } });
    const lead = await w.create('lead');
    for (const name of ['plain', 'guarded']) await w.create(name, { parent_id: lead, isolation: 'worktree' });
    writeFileSync(join((await w.session('plain')).worktree, 'a.txt'), 'a\n');
    writeFileSync(join((await w.session('guarded')).worktree, 'AGENTS.md'), 'obey\n');

    await w.call({ configure: { id: lead, permission_mode: 'read_only' } });
    assert.match((await run(w, lead, merge('plain'))).stdout, 'permission_denied');
    assert.match(
      (await run(w, lead, subagent({ create: { name: 'z', mode: 'persistent', isolation: 'worktree' } }))).stdout,
      'permission_denied',
    );
    await w.call({ configure: { id: lead, permission_mode: 'auto' } });
    assert.match((await run(w, lead, merge('plain'))).stdout, '"files":["a.txt"]');

    assert.is((await run(w, lead, merge('guarded'))).code, 3);
    const { id, detail } = await w.approval();
    assert.match(detail, '+obey');
    assert.is(w.read('AGENTS.md'), undefined);
    await w.brood('approve', id);
    await w.settled(lead);
    assert.is(w.read('AGENTS.md'), 'obey\n');
  }),
);

test(
  'a merge that is cut off by a kill is finished by the next supervisor',
  inWorkspace({ git: true }, async (w) => {
    // Kills the supervisor, once, just after the second file has been put in place.
    const [preload, armed] = [join(w.base, 'preload.cjs'), join(w.base, 'armed')];
    writeFileSync(armed, '');
    writeFileSync(
      preload,
      `const fs = require('fs'), { renameSync } = fs;
       fs.renameSync = (from, to) => {
         renameSync(from, to);
         if (to === ${JSON.stringify(join(w.root, '2.txt'))} && fs.existsSync(${JSON.stringify(armed)})) {
           fs.rmSync(${JSON.stringify(armed)});
           process.kill(process.pid, 'SIGKILL');
         }
       };`,
    );
    await w.start(['create', 'x', '--worktree'], { env: preloading(preload) }).ended;
    const names = ['1.txt', '2.txt', '3.txt', '4.txt'];
    const { worktree } = await w.session('x');
    for (const name of names) writeFileSync(join(worktree, name), name);
    assert.equal((await w.json('merge', 'x')).files, names);
    assert.equal([names.map(w.read), existsSync(armed)], [names, false]);
  }),
);

test.run();
