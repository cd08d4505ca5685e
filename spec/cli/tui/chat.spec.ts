import { test } from 'uvu';
import * as assert from 'uvu/assert';
import { inTerminal } from '../../support/terminal.ts';
import {
  BROOD,
  gate,
  inWorkspace,
  KEY,
  never,
  shell,
  stepOf,
  subagent,
  taskOf,
  until,
} from '../../support/workspace.ts';

const times = (text, part) => text.split(part).length - 1;

test(
  'without a terminal the chat is refused, with what to use instead',
  inWorkspace({}, async (w) => {
    const { code, stderr } = await w.brood();
    assert.is(code, 2);
    assert.match(stderr, /needs a terminal.*brood ask/);
    assert.match((await w.brood('--effort', 'huge')).stderr, /--effort must be one of/);
  }),
);

test(
  'a chat streams, steers, cancels and shows edits, and its scrollback holds each line once',
  inTerminal({ files: { 'a.txt': 'one\ntwo\n' }, env: { CI: 'true' } }, async (t, w) => {
    const rest = gate();
    const numbered = Array.from({ length: 30 }, (_, at) => `Paragraph ${at}.\n\n`).join('');
    async function* reply() {
      yield `# Plan\n\n**日本語** \x1b]2;owned\x07\n\n${numbered}Half a sen`;
      await rest.opened;
      yield 'tence.';
    }
    async function* endless() {
      yield 'Cut short';
      await never();
    }
    const steps = [
      { chunks: reply(), calls: [{ name: 'read', args: { path: 'a.txt' } }] },
      { calls: [{ name: 'edit', args: { path: 'a.txt', old: 'two', new: 'three' } }] },
      { text: 'Edited.' },
      { chunks: endless() },
    ];
    w.script = (request) => steps[stepOf(request)];

    await t.chat('--effort', 'high');
    assert.equal(await w.tree(), [], 'no session before the first message');
    await t.type('first line');
    await t.press('C-j');
    await t.paste('pasted\r\nlines');
    await t.shows('> first line\n  pasted\n  lines');
    await t.press('Enter');
    await t.shows('Half a sen', 'Thinking');
    assert.is(taskOf(w.server.requests[0]), 'first line\npasted\nlines');
    assert.match(await t.all(), 'Paragraph 0.', 'what has scrolled away can be read while the reply goes on');

    await t.enter('use three');
    await until(async () => (await w.tree())[0].unread === 1);
    rest.open();
    await t.shows('Edited.', '✓ read a.txt', '  -two\n  +three', /effort high · mode auto · ctx \d+% · \S+ tok/);
    assert.is(w.server.requests[1].last.text.includes('use three'), true, 'the steer joined the running turn');

    await t.press('Up');
    await t.shows(/─\n> use three\n─/);
    await t.press('Enter');
    await t.shows('Cut short');
    await t.press('Escape');
    await t.shows('Cut short', 'Cancelled by the user');

    await t.resize(50, 15);
    await t.shows(/^─{50}$/m);
    await t.resize(100, 30);
    await t.shows(/^─{100}$/m);
    const all = await t.all();
    for (const part of ['\nPlan\n', 'Paragraph 0.', 'Paragraph 29.', 'Half a sen', 'Edited.', 'ctrl+x manager'])
      assert.is(times(all, part), 1, `${part} in\n${all}`);
    assert.match(all, '日本語 \\x1b]2;owned\\x07');
    assert.is.not(await t.flag('pane_title'), 'owned');
  }),
);

test(
  'commands change the session, and leaving restores the terminal, stops nothing and says what runs',
  inTerminal({ terminal: { env: { NO_COLOR: '1' } } }, async (t, w) => {
    w.script = (request) => {
      if (taskOf(request) === 'dig') return never();
      const create = subagent({ create: { name: 'digger', mode: 'persistent', prompt: 'dig' } });
      return stepOf(request) === 0 && request.tools.length > 0 ? { calls: [create] } : { text: '`Delegated`.' };
    };
    await t.enter('before=$(stty -g)');
    await t.chat();
    await t.enter('/model nowhere/x');
    await t.shows('Unknown model', 'mock/model ·');
    await t.enter('/model');
    await t.shows('› mock/model');
    await t.enter('mock/other');
    await t.shows('mock/other ·');
    await t.enter('go');
    await t.shows('Delegated', /digger +running · model/, '1/1 child');
    // biome-ignore lint/suspicious/noControlCharactersInRegex: it looks for colours.
    assert.not.match(await t.styled(), /\x1b\[(\d+;)*(3[0-8]|9[0-7])m/);

    await t.enter('/eff');
    await t.shows('─ Effort');
    await t.enter('low');
    await t.shows('effort low ·');
    await t.enter('/mode yolo');
    await t.shows('Switch to yolo?');
    await t.press('n');
    await t.hides('Switch to yolo?');
    await t.enter('/compact');
    await t.shows('Compacted the transcript');
    await t.enter('/help');
    await t.shows('/quit', 'ctrl+g');
    await t.enter('/nope');
    await t.shows('There is no command /nope');
    await t.press('C-c');
    const [root] = await w.tree();
    assert.equal([root.model, root.effort, root.permission_mode], ['mock/other', 'low', 'auto']);

    await t.enter('/quit');
    await t.shows('Still running: 1 session', 'digger', `brood open ${root.id}`, /^\$$/m);
    await t.enter('[ "$before" = "$(stty -g)" ] && echo restored-$?');
    await t.shows('restored-0');
    assert.equal([await t.flag('cursor_flag'), await t.flag('alternate_on')], ['1', '0']);

    await t.enter('clear');
    await t.chat('--continue');
    await t.shows('> go', 'Delegated');
    await t.enter('/sessions');
    await t.shows('─ Sessions');
    await t.enter('digger');
    await t.shows('"go" › digger', '  dig\n', 'Thinking');
    await t.close();
    assert.is((await w.session('digger')).status, 'running');
  }),
);

test(
  'with no key the chat says how to set one, offers the demo and makes no session',
  inTerminal({ settings: { model: undefined } }, async (t, w) => {
    await t.launch();
    await t.shows('press Enter for none');
    await t.press('Enter');
    await t.shows(/export\s+one\s+of\s+ANTHROPIC_API_KEY/, '/demo', 'no model');
    await t.shows(/no key was found\. Run `brood login`(?!.*(brood\s+login|export\s+ANTHROPIC))/s);
    await t.enter('hello');
    await t.shows('✗ No model is set', '> hello\n─');
    assert.equal(await w.tree(), []);
  }),
);

test(
  'the chat says why there is no sandbox, and goes on after the supervisor is killed',
  inTerminal({ settings: { sandbox: { enabled: false } } }, async (t, w) => {
    w.script = (request) => (stepOf(request) === 0 ? { calls: [shell('touch made')] } : { text: 'Made it.' });
    await t.chat('--allow', 'touch made');
    await t.shows(/No sandbox, so commands ask: \S/);
    await w.kill();
    await t.enter('make it');
    await t.shows('✓ shell touch made', 'Made it.');
    assert.is(w.read('made'), '');
  }),
);

test(
  'a bad model or agent is refused before the chat opens',
  inTerminal({}, async (t, w) => {
    await t.launch('--model', 'nowhere/x');
    await t.shows('brood: Unknown model "nowhere/x"');
    await t.launch('--agent', 'nobody');
    await t.shows('brood: There is no agent "nobody"');
    assert.equal(await w.tree(), []);
  }),
);

test(
  'a chat that joins in the middle of a reply shows all of it, and survives being cleared and suspended',
  inTerminal({}, async (t, w) => {
    const [begun, rest] = [gate(), gate()];
    async function* reply() {
      yield 'Opening.\n\nHalf a sen';
      begun.open();
      await rest.opened;
      yield 'tence.';
    }
    w.script = () => ({ chunks: reply() });
    await w.brood('create', 'writer', 'write');
    await begun.opened;
    await t.chat('--continue');
    await t.shows('Opening.', 'Half a sen');
    rest.open();
    await t.shows('Half a sentence.', 'Type a message');
    assert.is(times(await t.all(), 'Opening.'), 1);

    await t.type('one\x1b[13;2utwo\x1b[27;2;13~three');
    await t.press('C-l');
    await t.hides('Opening.');
    await t.press('C-z');
    await t.shows('Stopped');
    await t.enter('fg');
    await t.shows('> one\n  two\n  three');
  }),
);

test(
  'a pending message stays on screen until its own turn, whatever another terminal has sent',
  inTerminal({ script: never }, async (t, w) => {
    const theirs = gate();
    await w.create('lead', { prompt: 'first' });
    await until(() => w.server.requests.length > 0);
    await w.brood('send', 'lead', 'theirs');
    // A message to an interrupted session is no steer, so it queues behind the other one.
    await w.brood('stop');
    w.script = async ({ last }) => {
      if (last.text === 'theirs') await theirs.opened;
      return { text: `Answered ${last.text.slice(0, 4)}.` };
    };
    await t.chat('--continue');
    await t.enter(`mine ${KEY}`);
    assert.match(await t.shows('> theirs'), `> mine ${KEY}`);
    theirs.open();
    assert.not.match(await t.shows('> mine [provider key]', 'Answered mine.'), KEY);
  }),
);

test(
  'a signal gives the terminal back as it was, also from the manager',
  inTerminal({}, async (t, w) => {
    for (const signal of ['SIGTERM', 'SIGQUIT']) {
      await t.enter(`clear; before=$(stty -g); sh -c 'echo $$ > pid; exec "$@"' sh ${BROOD}`);
      await t.shows(' · effort ');
      await t.press('C-x');
      await t.shows('0 sessions');
      process.kill(Number(w.read('pid')), signal);
      await t.shows(/^\$$/m);
      await t.enter('[ "$before" = "$(stty -g)" ] && echo restored-$?');
      assert.not.match(await t.shows('restored-0'), 'ctrl+x manager');
      const flags = await Promise.all(['cursor_flag', 'wrap_flag', 'alternate_on'].map(t.flag));
      assert.equal(flags, ['1', '1', '0']);
    }
  }),
);

test.run();
