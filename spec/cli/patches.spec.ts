import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'uvu';
import * as assert from 'uvu/assert';
import { preloading } from '../support/node.ts';
import { edit, obedient, read, write } from '../support/obedient.ts';
import { inWorkspace, shell } from '../support/workspace.ts';

const text = (...lines) => ['*** Begin Patch', ...lines, '*** End Patch'].join('\n');
const patch = (...lines) => ({ name: 'apply_patch', args: { input: text(...lines) } });
const update = (path, old, fresh) => [`*** Update File: ${path}`, '@@', `-${old}`, `+${fresh}`];
const send = (w, id, calls, wait = true) => w.call({ message: { send: { id, content: JSON.stringify(calls), wait } } });
const run = async (w, id, ...calls) => (await send(w, id, calls)).result;
const editors = (w) => w.server.requests.at(-1).tools.filter((name) => /^(write|edit|apply_patch)$/.test(name));
const PROTOCOLS = ['openai-chat', 'openai-responses', 'anthropic', 'google'];

test(
  'GPT models get apply_patch in place of edit and write on every protocol, as plain text where they can',
  inWorkspace({ script: obedient }, async (w) => {
    w.configure({ providers: Object.fromEntries(PROTOCOLS.map((each) => [each, w.server.provider(each)])) });
    for (const protocol of PROTOCOLS) {
      await w.create(protocol, { model: `${protocol}/gpt-5.1` });
      assert.match(await run(w, protocol, patch(`*** Add File: ${protocol}`, '+"a"')), `A ${protocol}`);
      const { system, body, messages } = w.server.requests.at(-1);
      assert.equal([w.read(protocol), editors(w)], ['"a"\n', ['apply_patch']]);
      assert.is(messages.at(-2).calls[0].args.input, text(`*** Add File: ${protocol}`, '+"a"'));
      assert.is(
        body.tools.some(({ type }) => type === 'custom'),
        protocol === 'openai-responses',
      );
      if (protocol === 'openai-responses') assert.ok(Buffer.byteLength(system + JSON.stringify(body.tools)) < 9 * 1024);
    }

    // Another model takes over the transcript.
    await w.call({ configure: { id: 'openai-responses', model: 'openai-responses/other' } });
    assert.match(await run(w, 'openai-responses', edit('google', 'a', 'b')), 'Changed google');
    assert.equal(editors(w), ['write', 'edit']);

    const refusal = { status: 400, message: "'type' of tool must be 'function'" };
    w.script = (request) => (request.body.tools.some(({ type }) => type === 'custom') ? refusal : obedient(request));
    await w.create('gateway', { model: 'openai-responses/gpt-5-mini' });
    assert.match(await run(w, 'gateway', patch('*** Delete File: google')), 'D google');
  }),
);

const FILES = { a: 'one\n', b: 'two\n', c: 'three\n' };
const SEVERAL = [...update('a', 'one', '1'), '*** Update File: b', '*** Move to: d/e', '*** Delete File: c'];
const state = (w) => ['a', 'b', 'c', 'd/e'].map(w.read);
const [BEFORE, AFTER] = [
  ['one\n', 'two\n', 'three\n', undefined],
  ['1\n', undefined, undefined, 'two\n'],
];
const asCommand = shell(`apply_patch <<'EOF'\n${text(...SEVERAL)}\nEOF`);

test(
  'a patch is approved, refused, filtered and undone as an edit is, also when it comes as a command',
  inWorkspace(
    {
      script: obedient,
      settings: { model: 'mock/gpt-5' },
      files: { ...FILES, '.brood/agents/editor.md': '---\ndescription: Edits.\ntools: Read, Edit\n---\nEdit.' },
    },
    async (w) => {
      await w.create('reader', { permission_mode: 'read_only' });
      assert.match(await run(w, 'reader', asCommand), 'Refused in read_only mode');
      assert.equal(editors(w), []);
      await w.create('editor', { agent: 'editor' });
      assert.match(await run(w, 'editor', patch(...SEVERAL)), 'You have no tool "apply_patch"');
      assert.equal(editors(w), ['edit']);

      await w.create('x', { permission_mode: 'ask' });
      for (const meddle of [true, false]) {
        await send(w, 'x', [asCommand], false);
        const { id, tool, detail } = await w.approval();
        assert.is(tool, 'apply_patch');
        assert.match(detail, /-one\n\+1\n--- b\n\+\+\+ d\/e\n--- c\n.*-three/s);
        if (meddle) w.write('c', 'changed\n');
        await w.client.request('answer', { id, allow: true });
        assert.match((await w.settled('x')).result.text, meddle ? 'has changed since' : 'Success');
        if (meddle) w.write('c', FILES.c);
        assert.equal(state(w), meddle ? BEFORE : AFTER);
      }
      await w.client.request('undo', { id: 'x' });
      assert.equal([state(w), existsSync(join(w.root, 'd'))], [BEFORE, false]);

      // Only an exact, unique change needs no read, and it does not count as one.
      w.write('f', 'a = 1\nb = 1\n');
      await w.create('blind');
      assert.match(await run(w, 'blind', edit('f', 'a = 1', 'a = 2')), 'Changed f');
      assert.match(await run(w, 'blind', write('f', '')), 'have not read it');
      assert.match(await run(w, 'blind', patch('*** Add File: f', '+x')), 'have not read it');
      assert.match(await run(w, 'blind', edit('f', 'b=1', 'b=3')), 'f was not changed, since you had not read it');
      assert.match(await run(w, 'blind', edit('f', 'b=1', 'b=3')), 'but for whitespace');
      await run(w, 'blind', read('a'));
      w.write('a', 'one\nmore\n');
      assert.match(await run(w, 'blind', patch(...SEVERAL)), 'No file was changed. a was changed after you read it');
    },
  ),
);

test(
  'a patch that a kill cuts off between two files is taken back by the next supervisor',
  inWorkspace({ script: obedient, settings: { model: 'mock/gpt-5' }, files: FILES }, async (w) => {
    const preload = join(w.base, 'preload.cjs');
    writeFileSync(
      preload,
      `const fs = require('fs'), { renameSync } = fs;
       fs.renameSync = (from, to) => {
         renameSync(from, to);
         if (to === ${JSON.stringify(join(w.root, 'a'))}) process.kill(process.pid, 'SIGKILL');
       };`,
    );
    await w.start(['create', 'x'], { env: preloading(preload) }).ended;
    assert.match(await run(w, 'x', asCommand), 'outcome is unknown');
    assert.equal([state(w), readdirSync(w.root).sort()], [BEFORE, ['a', 'b', 'c']]);
    assert.equal((await w.client.request('undo', { id: 'x' })).files, []);
  }),
);

test.run();
