import { cpSync, existsSync, mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'uvu';
import * as assert from 'uvu/assert';
import { Client } from '../../actors/client/client.ts';
import { contents, put } from '../lib/changes/checkout.ts';
import { preloading } from '../support/node.ts';
import { obedient, run, write } from '../support/obedient.ts';
import { inWorkspace, isAlive, until } from '../support/workspace.ts';

const FILES = { 'a.txt': 'a', 'b.txt': 'b' };

/** Starts a supervisor that can be told to die. `dieAt(word, request)` kills it as it is about to run git with that word. */
async function mortal(w) {
  const [preload, trap, temp] = ['preload.cjs', 'trap', 'temp'].map((name) => join(w.base, name));
  mkdirSync(temp);
  writeFileSync(
    preload,
    `const fs = require('fs'), processes = require('child_process'), { execFile } = processes, trap = ${JSON.stringify(trap)};
     processes.execFile = (program, args, ...rest) => {
       if (fs.existsSync(trap) && args.join(' ').includes(fs.readFileSync(trap, 'utf8'))) process.kill(process.pid, 'SIGKILL');
       return execFile(program, args, ...rest);
     };`,
  );
  Object.assign(w.env, { ...preloading(preload), TMPDIR: temp });
  async function dieAt(word, request) {
    await w.brood('tree');
    const [pid, passive] = [await w.pid(), new Client({ cwd: w.root, env: w.env, start: false })];
    writeFileSync(trap, word);
    await request(passive);
    await passive.close();
    await until(() => !isAlive(pid), `a kill at git ${word}`);
    rmSync(trap);
  }
  await w.brood('create', 'x', '--worktree');
  return { dieAt, temp, folder: (await w.json('tree'))[0].worktree };
}

test(
  'a worktree that a killed undo left empty is never merged, and is made whole before its session works',
  inWorkspace({ git: true, files: FILES, script: obedient }, async (w) => {
    const { dieAt } = await mortal(w);
    await dieAt('read-tree --reset -u', (client) => client.request('undo', { id: 'x' }));
    assert.match((await w.json('merge', 'x')).message, 'half made');
    await run(w, 'x', write('c.txt', 'c'));
    assert.equal((await w.json('merge', 'x')).files, ['c.txt']);
    assert.equal(contents(w.root), { ...FILES, 'c.txt': 'c' });
  }),
);

test(
  'prune clears what kills during a merge and a prune left, and the repository is sound after each',
  inWorkspace({ git: true, files: FILES }, async (w) => {
    const { dieAt, temp, folder } = await mortal(w);
    put(folder, { 'a.txt': 'new' });
    const kills = [
      ['commit-tree', (client) => client.call({ command: { lifecycle: { id: 'x', action: 'merge' } } })],
      // After the session is deleted, and before its worktree is.
      ['for-each-ref', (client) => client.request('prune', { ids: ['x'] })],
    ];
    for (const [word, request] of kills) {
      await dieAt(word, request);
      w.git('fsck', '--no-dangling');
      if (word === 'commit-tree') for (const command of ['merge', 'close']) await w.brood(command, 'x');
    }
    assert.equal([await w.json('tree', '--all'), existsSync(folder), readdirSync(temp).length > 0], [[], true, true]);
    await w.brood('prune', '--yes');
    const worktrees = w.git('worktree', 'list').trim().split('\n');
    assert.equal(
      [existsSync(folder), readdirSync(temp), w.git('for-each-ref', 'refs/brood'), worktrees.length],
      [false, [], '', 1],
    );
    assert.is(w.read('a.txt'), 'new');
  }),
);

test(
  'a renamed checkout keeps its sessions and worktrees, and neither a copy nor a new project in its place takes them',
  inWorkspace({ git: true, files: FILES }, async (w) => {
    await w.create('x', { isolation: 'worktree' });
    put((await w.session('x')).worktree, { 'a.txt': 'work' });
    await w.client.close();
    const [moved, copy] = [join(w.base, 'moved'), join(w.base, 'copy')];
    const at = async (cwd, ...args) => (await w.start([...args, '--json'], { cwd }).ended).json;
    const stateAt = (cwd) => new Client({ cwd, env: w.env }).locations.state;
    const { state } = w.client.locations;
    cpSync(w.root, copy, { recursive: true });
    assert.is.not(stateAt(copy), state);
    // The supervisor is still running.
    renameSync(w.root, moved);
    try {
      assert.is.not(stateAt(copy), state);
      assert.equal((await at(moved, 'merge', 'x')).files, ['a.txt']);
      assert.is(contents(moved)['a.txt'], 'work');
      mkdirSync(w.root);
      assert.equal([stateAt(w.root) === state, stateAt(copy) === state, stateAt(moved)], [false, false, state]);
      renameSync(moved, `${moved}-again`);
      assert.equal((await at(`${moved}-again`, 'undo', 'x')).files, ['a.txt']);
      assert.equal(contents(`${moved}-again`), FILES);
    } finally {
      await at(existsSync(moved) ? moved : `${moved}-again`, 'stop');
    }
  }),
);

test.run();
