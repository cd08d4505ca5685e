import type { Command, Definition } from 'clipanion';
import type { Client } from '../actors/client/client.ts';
import { thisBuild } from '../actors/installation.ts';
import { snippet } from '../lib/base/clip.ts';
import { refuse } from '../lib/base/refusal.ts';
import { printable, printableJson } from '../lib/base/terminal.ts';
import { Parser } from './parser.ts';
import { COMMANDS, loadEveryCommand } from './registry.ts';
import { endLine } from './waiting/end-line.ts';

const USAGE = 2;

/** What people type out of habit. */
const OTHER_AGENTS_FLAGS = new Map([
  ...['-p', '--print'].map((flag) => [flag, '`brood ask "…"` gives a task and prints the answer.'] as const),
  ['--resume', '`brood open ID` opens a session, and `brood --continue` the latest.'],
  ['--dangerously-skip-permissions', '`--permission-mode yolo` runs everything without asking.'],
]);

function misused(args: string[], message: string): number {
  const refusal = refuse('invalid_command', message);
  const streams = args.includes('ask') && flagsIn(args).includes('--events');
  if (streams || args.includes('--json'))
    process.stdout.write(`${printableJson(streams ? endLine(refusal, USAGE) : refusal)}\n`);
  process.stderr.write(`brood: ${printable(message)}\n`);
  return USAGE;
}

function flagsIn(args: readonly string[]): string[] {
  const before = args.includes('--') ? args.slice(0, args.indexOf('--')) : args;
  return before.filter((arg) => /^-./.test(arg)).map((arg) => arg.replace(/=.*/s, ''));
}

/** For a command that takes any number of words, clipanion does not say which flag it did not know. */
function explain({ message }: Error, args: readonly string[], definition: Definition | undefined): string {
  const known = definition?.options.flatMap((option) => option.definition.split(/[, ]/)) ?? [];
  const unknown = flagsIn(args).find((flag) => !known.includes(flag));
  if (unknown) {
    const advice = OTHER_AGENTS_FLAGS.get(unknown) ?? 'Put -- before text that starts with a dash.';
    return `There is no flag "${snippet(unknown)}". ${advice}`;
  }
  const [problem = ''] = message.split('\n');
  if (definition && problem.startsWith('Not enough positional'))
    return `An argument is missing: \`${definition.usage.trim()}\`.`;
  if (definition && problem.startsWith('Extraneous positional')) {
    const usage = definition.usage.trim();
    if (!/[<[]/.test(usage)) return `\`${usage}\` takes no argument.`;
    return `There are too many arguments for \`${usage}\`. Put quotes around text with spaces.`;
  }
  return problem.startsWith('Command not found')
    ? 'A flag lacks its value, or an argument is missing.'
    : problem.replace(/\.?$/, '.');
}

/** Runs a command line, and resolves to its exit code. `client` is one that is already connecting. */
export async function dispatch(given: string[], client?: Client): Promise<number> {
  const [lead, next = '', ...rest] = given;
  const ordered = lead === '--json' && Object.hasOwn(COMMANDS, next) ? [next, lead, ...rest] : given;
  const args = lead === 'help' ? [...given.slice(1), '--help'] : ordered;
  const [first = ''] = args;
  const colours = process.stdout.isTTY === true && !process.env.NO_COLOR;
  const cli = new Parser({
    binaryName: 'brood',
    binaryLabel: 'A coding agent whose subagents are durable',
    enableColors: colours,
  });
  if (first === '--version' || first === '-v') {
    process.stdout.write(`${thisBuild().version}\n`);
    return 0;
  }
  if (first === '--help' || first === '-h') {
    process.stdout.write((await import('./show/overview.ts')).overview(await loadEveryCommand()));
    return 0;
  }

  // clipanion's time grows with the commands registered, so only the one that is named is loaded.
  const name = first === '' || first.startsWith('-') ? 'open' : first;
  const load = Object.hasOwn(COMMANDS, name) ? COMMANDS[name] : undefined;
  if (!load)
    return misused(args, `There is no command "${name}". \`brood --help\` lists them; \`brood ask "…"\` gives a task.`);
  const chosen = await load();
  cli.register(chosen);
  if (flagsIn(args).some((flag) => flag === '--help' || flag === '-h')) {
    // clipanion calls every flag's value #0.
    const widen = (_: string, flag: string, value?: string): string => (value ? `${flag} VALUE` : `${flag}   `);
    const { withOperands } = await import('./show/overview.ts');
    process.stdout.write(
      withOperands(cli.usage(chosen, { detailed: true }), chosen)
        .replace(/^( {2}\S*--\S+)( #0)?/gm, widen)
        .replace(/ +$/gm, ''),
    );
    return 0;
  }
  let command: Command;
  try {
    command = cli.parse(chosen, args);
  } catch (error) {
    return misused(args, `${explain(error as Error, args, cli.definitions()[0])} See \`brood ${name} --help\`.`);
  }
  return cli.run(Object.assign(command, { opened: client }));
}
