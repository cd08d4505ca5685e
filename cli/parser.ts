import { Cli, type Command, type CommandClass } from 'clipanion';

/** True of every way to write the flag: in a batch, with `no-` before it, or with its value after `=`. */
function mayName(flag: string, name: string): boolean {
  return flag.includes(name.replace(/^-+/, ''));
}

export class Parser extends Cli {
  /** clipanion's time grows with the square of a command's flags, so it is shown only those that `args` may name. */
  parse(command: CommandClass, args: string[]): Command {
    const known = this.registrations.get(command)?.builder.options ?? [];
    const all = known.splice(0);
    const given = args.filter((arg) => arg.startsWith('-'));
    const isGiven = (name: string): boolean => given.some((flag) => mayName(flag, name));
    known.push(...all.filter(({ required, names }) => required || names.some(isGiven)));
    try {
      return this.process(args);
    } finally {
      known.splice(0, known.length, ...all);
    }
  }
}
