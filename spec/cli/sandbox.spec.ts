import { spawnSync } from 'node:child_process';
import { chmodSync, existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'uvu';
import * as assert from 'uvu/assert';
import { gate, inWorkspace, outputsOf, shell, stepOf, taskOf, until } from '../support/workspace.ts';

/** A session runs its task as a command, or writes the file that it names, and answers with the result. */
function script(request) {
  if (stepOf(request) > 0) return { text: outputsOf(request).join('') };
  const task = taskOf(request);
  return { calls: [task.endsWith('.md') ? { name: 'write', args: { path: task, content: 'rules' } } : shell(task)] };
}

const waitFor = (name) => `until [ -e ${name} ]; do sleep 0.02; done`;

test(
  'with a virtual environment active, every command describes its Python, and one that only asks changes nothing',
  inWorkspace({ script, env: { PATH: `.venv/bin:${process.env.PATH}` } }, async (w) => {
    w.write('.venv/bin/python3', '#!/bin/sh\ntouch ran 2>/dev/null; echo Python 9.9\n');
    chmodSync(join(w.root, '.venv/bin/python3'), 0o755);
    const asked = await w.brood('ask', '--permission-mode', 'read_only', 'which python3; python3 --version');
    assert.match(asked.stdout, /\.venv\/bin\/python3\nPython 9.9\n\[exit code 0\]/);
    assert.is(w.read('ran'), undefined);
    assert.match((await w.brood('ask', 'python3 -c pass')).stdout, 'Python 9.9');
  }),
);

test(
  "an allowed write of a protected file stays while a command runs, and the command's own goes, even after a kill",
  inWorkspace({ script, settings: { permission_mode: 'yolo' } }, async (w) => {
    await w.create('busy', { permission_mode: 'auto', prompt: `touch first; ${waitFor('go')}` });
    await until(() => w.read('first') === '');
    await w.brood('ask', 'AGENTS.md');
    w.write('go', '');
    await w.settled('busy');
    assert.is(w.read('AGENTS.md'), 'rules');

    await w.create('killed', { permission_mode: 'auto', prompt: `echo x > CLAUDE.md; ${waitFor('never')}` });
    await until(() => w.read('CLAUDE.md'));
    await w.kill();
    await w.settled('killed');
    assert.equal([existsSync(join(w.root, 'CLAUDE.md')), w.read('CLAUDE.md.unapproved')], [false, 'x\n']);
  }),
);

test(
  'protected paths that an undo brings back stay while a command runs, and the person is told of their own that is renamed',
  inWorkspace(
    { script, settings: { permission_mode: 'yolo' }, files: { 'AGENTS.md': 'rules', '.vscode/tasks.json': '{}' } },
    async (w) => {
      symlinkSync('AGENTS.md', join(w.root, 'CLAUDE.md'));
      await w.create('remover', { prompt: 'rm -r AGENTS.md CLAUDE.md .vscode' });
      await w.settled('remover');
      const busy = w.start(['ask', '--permission-mode', 'auto', `touch first; ${waitFor('go')}`]);
      await until(() => w.read('first') === '');
      assert.ok((await w.client.request('undo', { id: 'remover' })).ok);
      w.write('docs/AGENTS.md', 'mine');
      w.write('go', '');
      assert.match((await busy.ended).stderr, 'is now docs/AGENTS.md.unapproved. If it is yours, rename it back');
      assert.equal(['AGENTS.md', 'CLAUDE.md', '.vscode/tasks.json'].map(w.read), ['rules', 'rules', '{}']);
    },
  ),
);

test(
  'the workspace is scanned while the model thinks, and a secret that appears after that is hidden all the same',
  inWorkspace(
    { git: true, files: Object.fromEntries(Array.from({ length: 70 }, (_, n) => [`d${100 + n}/a`, ''])) },
    async (w) => {
      w.write('node_modules/p/lib/a', '');
      const thought = gate();
      w.script = (request) => thought.opened.then(() => script(request));
      const asked = w.brood('ask', 'touch ran; cat d*/.e* node_modules/p/lib/.e*');
      const descriptors = `/proc/${await until(w.pid)}/fdinfo`;
      const watches = () =>
        spawnSync('grep', ['-rhs', '^inotify', descriptors], { encoding: 'utf8' }).stdout.split('\n');
      await until(() => watches().length > 20, 'the watches of the scan');
      for (const folder of ['d100', 'd169', 'node_modules/p/lib']) w.write(`${folder}/.env`, 'hush');
      thought.open();
      assert.not.match((await asked).stdout, 'hush');
      assert.is(w.read('ran'), '');
    },
  ),
);

test.run();
