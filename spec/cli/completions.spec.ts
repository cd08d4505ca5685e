import { chmodSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'uvu';
import * as assert from 'uvu/assert';
import { candidatesFor } from '../../cli/completions/candidates.ts';
import { COMMANDS } from '../../cli/registry.ts';
import { inTerminal } from '../support/terminal.ts';
import { BROOD } from '../support/workspace.ts';

const SET_UP = {
  bash: ['bash --norc', 'eval "$(brood completions bash)"'],
  zsh: ['zsh -f', 'autoload -U compinit; compinit -u -D; eval "$(brood completions zsh)"'],
  fish: ['fish --no-config --private', 'set fish_autosuggestion_enabled 0; brood completions fish | source'],
};
/** A model may choose a name like this. */
const NAME = 'code $(touch owned): review';

test(
  'bash, zsh and fish complete commands, flags, values and sessions, and a name stays one word',
  inTerminal({ terminal: { columns: 160, rows: 50 } }, async (t, w) => {
    const words = async (before, current = '') =>
      (await candidatesFor(w.client, before, current)).map(({ word }) => word);
    assert.equal(await words([]), Object.keys(COMMANDS));
    assert.equal(await words(['open']), []);
    assert.not(existsSync(w.client.locations.state), 'a tab starts nothing where brood has never run');

    const id = await w.create(NAME);
    assert.equal(await words(['wait', '--timeout', '5', id]), [NAME, id]);
    assert.equal(await words(['send', id]), []);
    // Any command but `completions` only shows the words that the shell made of the line.
    const stub = `[ "$1" = completions ] && exec ${BROOD} "$@"; printf '<%s>' "$@"; echo`;
    w.write('bin/brood', `#!/bin/sh\n${stub}\n`);
    chmodSync(join(w.root, 'bin/brood'), 0o755);
    await t.enter('PATH="$PWD/bin:$PATH"');
    for (const [shell, [start, load]] of Object.entries(SET_UP)) {
      await t.enter(`clear; ${start}`);
      await t.enter(`${load}; echo ${shell}-is''-ready`);
      await t.shows(`${shell}-is-ready`);
      await t.enter('brood confi\tcod\t--permission-mode=rea\t');
      await t.shows(`<configure><${NAME}><--permission-mode=read_only>`);
      await t.enter(`brood ask --sess\t${id.slice(0, -1)}\t--schema bin/br\t`);
      await t.shows(`<ask><--session><${id}><--schema><bin/brood>`);
      await t.enter('exit');
      await t.waitFor((screen) => screen.trimEnd().endsWith('$'));
    }
    assert.is(w.read('owned'), undefined);
  }),
);

test.run();
