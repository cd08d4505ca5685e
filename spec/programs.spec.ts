import { spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'uvu';
import * as assert from 'uvu/assert';

const INSTALLS_TMUX = 'echo "$*" >> "$PATH/log"; [ "$1" = update ] || /bin/cp "$PATH/git" "$PATH/tmux"';

/** Runs the check on a PATH that holds only stand-ins, and lacks tmux. */
function check(scripts) {
  const bin = mkdtempSync(join(tmpdir(), 'brood-programs-'));
  try {
    symlinkSync('/usr/bin/env', join(bin, 'env'));
    const all = {
      git: '',
      ps: '',
      openssl: '',
      zsh: '',
      fish: '',
      bwrap: '',
      initdb: '',
      true: '',
      id: 'echo 1000',
      ...scripts,
    };
    for (const [name, body] of Object.entries(all))
      writeFileSync(join(bin, name), `#!/bin/sh\n${body}\n`, { mode: 0o755 });
    const env = { PATH: bin, CHROMIUM: join(bin, 'git') };
    const { status, stderr } = spawnSync('.ci/programs', { env, encoding: 'utf8' });
    return { status, stderr, apt: existsSync(join(bin, 'log')) ? readFileSync(join(bin, 'log'), 'utf8') : '' };
  } finally {
    rmSync(bin, { recursive: true });
  }
}

test('what the specs lack is installed when that takes no password', () => {
  for (const scripts of [{ id: 'echo 0' }, { sudo: '[ "$1" = -n ] && shift && "$@"' }]) {
    const { status, apt } = check({ 'apt-get': INSTALLS_TMUX, ...scripts });
    assert.is(status, 0);
    assert.match(apt, /^install .*recommends tmux -qq$/m);
  }
  assert.equal(check({ 'apt-get': INSTALLS_TMUX, id: 'echo 0', tmux: '' }), { status: 0, stderr: '', apt: '' });
});

test('otherwise the suite stops, and says what to install', () => {
  const { status, stderr, apt } = check({ 'apt-get': INSTALLS_TMUX, sudo: 'exit 1' });
  assert.equal([status, apt], [1, '']);
  assert.match(stderr, 'sudo apt-get install -y --no-install-recommends tmux\n');
  for (const scripts of [{}, { id: 'echo 0', 'apt-get': '' }, { id: 'echo 0', 'apt-get': 'exit 100' }]) {
    const stopped = check(scripts);
    assert.is(stopped.status, 1);
    assert.match(stopped.stderr, 'The specs need: tmux\n');
  }
});

test.run();
