import { test } from 'uvu';
import * as assert from 'uvu/assert';
import { Parser } from '../../cli/parser.ts';
import { COMMANDS } from '../../cli/registry.ts';

/** Each flag in each way to write it, rightly or not, and all the one-letter flags in a batch. */
function spellings(names) {
  const letters = names.filter((name) => /^-\w$/.test(name)).map((name) => name[1]);
  const ways = (name) => [[name], [name, '1'], [`${name}=1`], [name.replace('--', '--no-')], ['--', name]];
  return [[], ['--nonsense'], ['-h'], [`-${letters.join('')}`], ...names.flatMap(ways)];
}

/** The command's fields. Of an error, only the first line is shown to people. */
function outcome(parse) {
  try {
    return JSON.stringify(parse(), (key, value) => (key === 'context' ? undefined : value));
  } catch (error) {
    return error.message.split('\n')[0];
  }
}

test('every command line parses as it does when clipanion knows all the flags', async () => {
  let accepted = 0;
  for (const [name, load] of Object.entries(COMMANDS)) {
    const command = await load();
    const parser = new Parser();
    parser.register(command);
    const names = parser.definitions()[0].options.flatMap(({ definition }) => definition.match(/-[\w-]+/g));
    for (const flags of spellings(names)) {
      const args = [name, 'word', ...flags];
      const expected = outcome(() => parser.process(args));
      assert.is(
        outcome(() => parser.parse(command, args)),
        expected,
        args.join(' '),
      );
      if (expected.startsWith('{')) accepted++;
    }
  }
  assert.ok(accepted > 200, `only ${accepted} command lines were accepted`);
});

test.run();
