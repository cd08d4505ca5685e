import { existsSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'uvu';
import * as assert from 'uvu/assert';
import { readingFiles } from '../../actors/services/reading-files.ts';
import { cipherFor } from '../../lib/checkpoints/cipher.ts';
import { inWorkspace, until } from '../support/workspace.ts';

const SKILL = '.claude/skills/pdf/SKILL.md';
const markdown = (fields, body = 'BODY-TEXT') => `---\n${fields}\n---\n${body}`;
const files = {
  [SKILL]: markdown('description: SKILL-ONE'),
  '.claude/agents/critic.md': markdown('description: AGENT-ONE\ntools: Read, Write'),
};
const saved = (w, name) => join(w.client.locations.state, 'readings', name);
const inodeOf = (w, name) => statSync(saved(w, name), { throwIfNoEntry: false })?.ino;

/** The system prompt that a new supervisor gives, once it has saved the readings in `renewed` anew. */
async function promptAfterRestart(w, renewed) {
  await w.brood('stop');
  const before = renewed.map((name) => inodeOf(w, name));
  assert.is((await w.brood('ask', 'hello')).code, 0);
  await until(() => renewed.every((name, at) => inodeOf(w, name) !== before[at]), `a new reading of ${renewed}`);
  return w.server.requests.at(-1).system;
}

test(
  'the next supervisor takes over what was read of skills and agents, but for whatever has changed meanwhile',
  inWorkspace({ files }, async (w) => {
    const first = await promptAfterRestart(w, ['agents', 'skills']);
    assert.equal(first.match(/\w+-ONE/g).sort(), ['AGENT-ONE', 'SKILL-ONE']);
    assert.not.match(readFileSync(saved(w, 'skills'), 'latin1'), 'BODY-TEXT');
    const agents = inodeOf(w, 'agents');

    // The size and the time of modification stay as they were.
    const { atimeMs, mtimeMs } = statSync(join(w.root, SKILL));
    w.write(SKILL, markdown('description: SKILL-TWO'));
    await w.brood('stop');
    utimesSync(join(w.root, SKILL), atimeMs / 1000, mtimeMs / 1000);
    assert.is(await promptAfterRestart(w, ['skills']), first.replace('SKILL-ONE', 'SKILL-TWO'));
    assert.is(inodeOf(w, 'agents'), agents, 'the agents were read again');

    await w.brood('stop');
    w.write('.claude/agents/team/scout.md', markdown('description: AGENT-NEW'));
    rmSync(join(w.root, '.claude/skills'), { recursive: true });
    assert.equal((await promptAfterRestart(w, ['agents', 'skills'])).match(/[A-Z]+-(ONE|TWO|NEW)/g), [
      'AGENT-ONE',
      'AGENT-NEW',
    ]);
    assert.not.ok(existsSync(saved(w, 'skills')));
  }),
);

test(
  'a saved reading that is damaged, or has lost its key, is replaced',
  inWorkspace({ files }, async (w) => {
    const first = await promptAfterRestart(w, ['agents', 'skills']);
    const flipped = readFileSync(saved(w, 'skills'));
    flipped[flipped.length - 40] ^= 1;
    writeFileSync(saved(w, 'skills'), flipped);
    writeFileSync(saved(w, 'agents'), '');
    assert.is(await promptAfterRestart(w, ['agents', 'skills']), first);
    rmSync(join(w.home, 'checkpoints.key'));
    assert.is(await promptAfterRestart(w, ['agents', 'skills']), first);
    assert.is(w.log(), '');
  }),
);

test(
  'what another build has saved is not used',
  inWorkspace({}, async (w) => {
    const ofBuild = (build) => readingFiles({ state: w.home }, build, async () => cipherFor(Buffer.from('key')));
    const reading = { key: 'key', versions: new Map([['/file', 'stamp']]), result: ['text'] };
    ofBuild(1).replace('skills', reading);
    assert.equal(await until(() => ofBuild(1).load('skills')), reading);
    assert.is(await ofBuild(2).load('skills'), undefined);
  }),
);

test.run();
