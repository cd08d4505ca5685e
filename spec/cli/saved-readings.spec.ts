import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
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
  'where a moved folder of skills and agents now lies decides whether they load, with or without a restart',
  inWorkspace({ files }, async (w) => {
    const [inside, outside] = [join(w.root, '.claude'), join(w.base, 'shared')];
    assert.match(await promptAfterRestart(w, ['agents', 'skills']), 'SKILL-ONE');
    await w.brood('stop');
    renameSync(inside, outside);
    symlinkSync(outside, inside);
    assert.not.match(await promptAfterRestart(w, []), '-ONE');

    mkdirSync(join(w.root, 'moved'));
    renameSync(outside, join(w.root, 'moved/claude'));
    rmSync(inside);
    symlinkSync('moved/claude', inside);
    await w.brood('ask', 'hello');
    assert.match(w.server.requests.at(-1).system, /SKILL-ONE/);
  }),
);

test(
  "a folder that a variable names by a relative path is read from the workspace's root",
  inWorkspace(
    { env: { CLAUDE_CONFIG_DIR: 'config' }, files: { 'config/skills/pdf/SKILL.md': files[SKILL] } },
    async (w) => assert.match(await promptAfterRestart(w, ['skills']), 'SKILL-ONE'),
  ),
);

test(
  'a supervisor that ends at once first writes its readings, and leaves no draft',
  inWorkspace({ files }, async (w) => {
    await w.brood('ask', 'hello', '--ephemeral');
    assert.equal(readdirSync(saved(w, '')), ['agents', 'skills']);
    assert.equal(
      readdirSync(w.home).filter((name) => name.includes('key')),
      ['checkpoints.key'],
    );
  }),
);

test(
  'what another build has saved is not used',
  inWorkspace({}, async (w) => {
    const ofBuild = (build) => readingFiles({ state: w.home }, build, async () => cipherFor(Buffer.from('key')));
    const reading = { key: 'key', versions: { stamps: new Map([['/file', 'stamp']]) }, result: ['text'] };
    ofBuild(1).replace('skills', reading);
    assert.equal(await until(() => ofBuild(1).load('skills')), reading);
    assert.is(await ofBuild(2).load('skills'), undefined);
  }),
);

test.run();
