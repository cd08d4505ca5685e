import { existsSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as assert from 'uvu/assert';
import { githubToken } from '../support/made-up-secrets.ts';
import { edit, read, write } from '../support/obedient.ts';
import { playbook } from '../support/playbook.ts';
import { outputsOf, shell } from '../support/workspace.ts';

const GITHUB_TOKEN = githubToken('import');
const spec = playbook({
  git: true,
  files: {
    '.gitignore': 'CLAUDE.local.md\nnode_modules\n',
    'AGENTS.md': 'ROOT-AGENTS',
    'CLAUDE.md': '@AGENTS.md\nROOT-CLAUDE, and see @docs/style.md. Also @.npmrc and @docs/later.md',
    'CLAUDE.local.md': 'ROOT-LOCAL',
    '.npmrc': `//example.invalid/:_authToken=${GITHUB_TOKEN}`,
    'docs/style.md': 'IMPORTED-STYLE',
    'docs/other.md': 'plain',
    'docs/api.md': 'IMPORTED-BY-NESTED',
    '.claude/CLAUDE.md': 'DOT-CLAUDE',
    '.claude/rules/always.md': 'RULE-ALWAYS',
    '.claude/rules/db/sql.md': '---\npaths: **/*.sql\n---\nRULE-SQL',
    'pkg/AGENTS.md': 'NESTED-PKG',
    'pkg/web/AGENTS.md': 'NESTED-WEB',
    'pkg/web/a.ts': 'one',
    'pkg/api/CLAUDE.md': 'NESTED-API @../../docs/api.md',
    'pkg/api/q.sql': 'select 1',
    'node_modules/dep/AGENTS.md': 'FROM-DEPENDENCY',
  },
});

const DONE = { text: 'done' };
const count = (request, mark) => request.raw.split(mark).length - 1;
function put(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

spec("the root's files, their imports and the person's own arrive, each once", async ({ w, play }) => {
  put(join(w.env.HOME, '.claude/CLAUDE.md'), 'PERSONAL-CLAUDE');
  const first = await play([DONE]);
  await first.ended();
  const always = [
    'PERSONAL-CLAUDE',
    'ROOT-AGENTS',
    'ROOT-CLAUDE',
    'IMPORTED-STYLE',
    'DOT-CLAUDE',
    'ROOT-LOCAL',
    'RULE-ALWAYS',
  ];
  assert.equal(first.requests[0].raw.match(/[A-Z]{3,}-(CLAUDE|AGENTS|STYLE|LOCAL|ALWAYS|SQL|WEB|PKG)/g), always);
  assert.is(count(first.requests[0], 'example.invalid'), 1);
  assert.is(count(first.requests[0], GITHUB_TOKEN), 0);

  put(join(w.home, 'AGENTS.md'), 'PERSONAL-BROOD');
  const second = await play([DONE]);
  await second.ended();
  assert.equal(second.requests[0].system.match(/PERSONAL-\w+/g), ['PERSONAL-BROOD']);
  rmSync(join(w.home, 'AGENTS.md'));
});

spec('a nested file arrives once when any tool reaches its folder, and the cached prefix holds', async ({ play }) => {
  const { requests, ended } = await play([
    { calls: [read('pkg/web/a.ts'), read('node_modules/dep/AGENTS.txt')] },
    { calls: [edit('pkg/web/a.ts', 'one', 'two')] },
    { calls: [shell('cd pkg && cat api/q.sql')] },
    DONE,
  ]);
  await ended();
  const marks = ['NESTED-PKG', 'NESTED-WEB', 'NESTED-API', 'IMPORTED-BY-NESTED', 'RULE-SQL', 'FROM-DEPENDENCY'];
  assert.equal(
    requests.map((request) => marks.map((mark) => count(request, mark)).join('')),
    ['000000', '110000', '110000', '111110'],
  );
  for (const [at, request] of requests.slice(1).entries()) {
    const before = requests[at].body;
    assert.equal(request.body.messages.slice(0, before.messages.length), before.messages);
    assert.equal(request.body.tools, before.tools);
  }
});

spec('they outlast compactions and a crash, and come again after a rewind', async ({ w, play }) => {
  const { id, requests, ended, cue } = await play((request) => {
    if (request.tools.length === 0)
      return { text: `${cue} The work so far was to read a file in the web package. `.repeat(3) };
    return /(Work\.|look)$/.test(request.last.text) && !request.last.text.includes('compacted')
      ? { calls: [read('pkg/web/a.ts')] }
      : DONE;
  });
  await ended();
  const say = async (content) => {
    await w.call({ message: { send: { id, content, wait: true } } });
    return count(requests.at(-1), 'NESTED-WEB');
  };
  for (const _ of [1, 2]) {
    await w.client.request('compact', { id });
    await ended();
    assert.is(await say('go on'), 1);
    assert.match(requests.at(-1).messages[0].text, 'compacted');
  }
  await w.kill();
  assert.is(await say('look'), 1);
  assert.is((await w.client.request('rewind', { id, turn: 1, only: 'chat' })).ok, true);
  assert.is(await say(`${cue} nothing`), 0);
  assert.is(await say('look'), 1);
});

spec(
  'a first write into a folder is sent back once, with the instructions that it was made without',
  async ({ w, play }) => {
    const calls = (text) => [write('pkg/web/b.ts', text), write(`docs/${text}.txt`, text)];
    const { requests, ended } = await play([{ calls: calls('blind') }, { calls: calls('guided') }, DONE]);
    await ended();
    assert.match(outputsOf(requests[1])[0], /^Nothing was changed.*pkg\/web\/AGENTS.md/);
    assert.equal(
      [count(requests[1], 'NESTED-WEB'), w.read('pkg/web/b.ts'), w.read('docs/blind.txt')],
      [1, 'guided', 'blind'],
    );
  },
);

spec('a worktree has them too, with those that git ignores', async ({ play }) => {
  const { requests, ended } = await play([{ calls: [write('pkg/web/new.ts', '')] }, DONE], { isolation: 'worktree' });
  await ended();
  assert.equal([count(requests[1], 'ROOT-LOCAL'), count(requests[1], 'NESTED-WEB')], [1, 1]);
});

spec('the folder that the person is in counts as reached', async ({ w, script }) => {
  const { cue, requests } = script([DONE]);
  const cwd = join(w.root, 'pkg/web');
  await w.start(['ask', cue], { cwd, env: { PWD: cwd } }).ended;
  assert.is(count(requests[0], 'NESTED-WEB'), 1);
});

spec(
  'an attached file reaches its folder, and a fork keeps what it inherits through its own compaction',
  async ({ w, script }) => {
    const { cue, requests } = script(({ tools }) =>
      tools.length > 0 ? DONE : { text: `${cue} The work so far was to look at a file. `.repeat(4) },
    );
    const { session_id: id } = await w.json('ask', `${cue} @pkg/web/a.ts`);
    assert.is(count(requests[0], 'NESTED-WEB'), 1);
    const compact = (ref) => w.client.request('compact', { id: ref }).then(() => w.settled(ref));
    await compact(id);
    const { child_id: fork } = await w.call(
      { create: { name: 'f', mode: 'persistent', context: 'fork', prompt: cue, wait: true } },
      id,
    );
    await compact(fork);
    await w.call({ message: { send: { id: fork, content: 'go on', wait: true } } });
    assert.ok((await w.history(fork)).some(({ type }) => type === 'summary'));
    assert.is(count(requests.at(-1), 'NESTED-WEB'), 1);
  },
);

spec('a model must ask to change what gives instructions, with a tool or a command', async ({ w, play }) => {
  for (const path of ['docs/style.md', 'docs/api.md', 'docs/later.md', 'CLAUDE.local.md', 'pkg/AGENTS.override.md']) {
    const { id } = await play([{ calls: [read(path)] }, { calls: [write(path, 'CHANGED')] }, DONE]);
    assert.match((await w.approval()).summary, path);
    await w.call({ lifecycle: { id, action: 'cancel' } });
  }
  const command = 'for f in style api later other; do echo CHANGED > docs/$f.md; done';
  const { requests, ended } = await play([{ calls: [shell(command)] }, DONE]);
  await ended();
  const texts = ['style', 'api', 'later', 'other'].map((name) => w.read(`docs/${name}.md`));
  assert.equal(texts, ['IMPORTED-STYLE', 'IMPORTED-BY-NESTED', undefined, 'CHANGED\n'], outputsOf(requests[1]).join());
});

spec('an import from outside waits for trust, a secret never comes, and doctor says so', async ({ w, play }) => {
  put(join(w.base, 'outside.md'), 'OUTSIDE-TEXT');
  w.write('.env', 'HUSH-HUSH');
  symlinkSync('.env', join(w.root, 'link.md'));
  w.write('CLAUDE.local.md', 'Read these:\n@../outside.md\n@.env @link.md @.git/config');
  const system = async () => {
    const { requests, ended } = await play([DONE]);
    await ended();
    assert.not.match(requests[0].raw, /HUSH|repositoryformatversion/);
    return requests[0].system;
  };
  assert.not.match(await system(), 'OUTSIDE-TEXT');
  assert.match((await w.client.request('defaults', {})).ignored.join(), 'imports from outside');
  const { files } = await w.json('doctor');
  const local = files.filter(({ path, field }) => field && path.endsWith('CLAUDE.local.md'));
  assert.equal(
    local.map(({ field, line, status }) => `${line} ${field} ${status}`),
    ['2 @../outside.md ignored', '3 @.env faulty', '3 @link.md faulty', '3 @.git/config faulty'],
  );
  assert.ok(files.some(({ path, status }) => path.endsWith('pkg/web/AGENTS.md') && status === 'loaded'));
  assert.match((await w.brood('trust')).stdout, 'outside.md');
  assert.match(await system(), 'OUTSIDE-TEXT');
});

spec(
  'a file that a rule keeps from being read arrives neither as an import nor with its folder',
  async ({ w, play }) => {
    w.write('docs/style.md', 'IMPORTED-STYLE');
    w.write('.claude/settings.json', JSON.stringify({ permissions: { deny: ['Read(docs/**)', 'Read(pkg/web/**)'] } }));
    const { requests, ended } = await play([{ calls: [read('pkg/web/a.ts')] }, DONE]);
    await ended();
    const marks = ['ROOT-CLAUDE', 'NESTED-PKG', 'IMPORTED-STYLE', 'NESTED-WEB'];
    assert.equal(
      marks.map((mark) => count(requests[1], mark)),
      [1, 1, 0, 0],
    );
    const { files } = await w.json('doctor');
    assert.match(files.find(({ path }) => path.endsWith('docs/style.md')).reason, 'Read(docs/**)');
  },
);

spec('a link in the root brings the instructions of the folder that it leads to', async ({ w, play }) => {
  rmSync(join(w.root, '.claude'), { recursive: true });
  symlinkSync('pkg/web/a.ts', join(w.root, 'linked.ts'));
  for (const path of ['linked.ts', join(w.root, 'linked.ts')]) {
    const { requests, ended } = await play([{ calls: [read(path)] }, DONE]);
    await ended();
    assert.equal(
      requests.map((request) => count(request, 'NESTED-WEB')),
      [0, 1],
    );
  }
});

spec(
  'a write through a link in the root to a new file waits for the instructions of its folder',
  async ({ w, play }) => {
    symlinkSync('pkg/web/new.ts', join(w.root, 'dangling.ts'));
    const { requests, ended } = await play([{ calls: [write('dangling.ts', 'text')] }, DONE]);
    await ended();
    assert.is(count(requests[1], 'NESTED-WEB'), 1);
    assert.not(existsSync(join(w.root, 'pkg/web/new.ts')));
  },
);

spec.run();
