/** Fills in the body of a skill or command. The body is read once, so an argument can add no command, file or placeholder. */
import { type Refusal, refuse } from '../base/refusal.ts';
import { markdownMentions } from '../setup/mentions.ts';
import { isReread, openQuote, quoteAfter, type Value } from './shell-arguments.ts';
import type { Skill } from './skill.ts';

const MAX_COMMANDS = 50;
const MAX_COMMAND_CHARS = 8000;
const MAX_FILLED_CHARS = 2 ** 20;
const COMMAND = /^[ \t]*```![ \t]*\n([^`]*(?:`(?!``)[^`]*)*)```|(?<![^\s(:"*])!`([^`]{1,4000})`/gm;
/** A price such as `$1.50` is none. */
const PLACEHOLDER =
  /(\\{0,2})\$(?:ARGUMENTS\[(\d+)\]|(\d+)(?!\d|[.,]\d)|\{(ARGUMENTS|CLAUDE_\w+)\}|(ARGUMENTS|[A-Za-z_]\w*))/g;

export interface TemplateVariables {
  /** The skill's folder, as the session reaches it. */
  folder: string;
  workspace: string;
  session?: string;
  effort?: string;
}

export interface Filled {
  text: string;
  commands: string[];
  /** What the body names with `@`. Not all are files. */
  mentions: string[];
}

/** Words, where quotes hold one together. A quote that is never closed, as in "don't", is a letter. */
export function splitArguments(text: string): string[] {
  const words = text.match(/(?:\w+=)?(?:"(?:[^"\\]|\\.)*"|'[^']*')(?=\s|$)|\S+/g) ?? [];
  return words.map((word) =>
    word.replace(/^(\w+=)?(?:"(.*)"|'(.*)')$/s, (_, key = '', double?: string, single?: string) => {
      return key + (single ?? double?.replace(/\\(["\\])/g, '$1'));
    }),
  );
}

export function withFolders(text: string, { folder, workspace }: TemplateVariables): string {
  return text.replace(/\$\{CLAUDE_(SKILL|PROJECT)_DIR\}/g, (_, which) => (which === 'SKILL' ? folder : workspace));
}

const joined = (words: string[]): Value => ({ text: words.join(' '), words });

export function fillTemplate(skill: Skill, given: string, known: TemplateVariables): Filled | Refusal {
  const { body, dialect, argumentNames } = skill;
  const words = splitArguments(given);
  const last = [...body.matchAll(/\$(\d+)/g)].reduce((most, [, n]) => Math.max(most, Number(n)), -1);
  const variables = new Map([
    ['CLAUDE_SKILL_DIR', known.folder],
    ['CLAUDE_PROJECT_DIR', known.workspace],
    ['CLAUDE_SESSION_ID', known.session],
    ['CLAUDE_EFFORT', known.effort],
  ]);
  /** The arguments that have no place in the text yet. */
  const unplaced = new Set(words.keys());
  const take = (from: number, to = from + 1): string[] => {
    if (unplaced.size > 0) for (let at = from; at < Math.min(to, words.length); at++) unplaced.delete(at);
    return words.slice(from, to);
  };
  let unsafe: string | undefined;
  let room = MAX_FILLED_CHARS;

  /** Undefined for what is no placeholder, and stays as it is. */
  function argument(index?: string, position?: string, name = ''): Value | undefined {
    if (name === 'ARGUMENTS') return { text: given, words: take(0, Infinity) };
    if (argumentNames.includes(name)) return joined(take(argumentNames.indexOf(name)));
    if (name) {
      const at = dialect.assigned ? words.findIndex((word) => word.startsWith(`${name}=`)) : -1;
      return at < 0 ? undefined : joined(take(at).map((word) => word.slice(name.length + 1)));
    }
    const at = index === undefined ? Number(position) - dialect.first : Number(index);
    if (at < 0 || (dialect.first === 0 && at >= words.length)) return undefined;
    return joined(dialect.lastTakesRest && Number(position) === last ? take(at, Infinity) : take(at));
  }

  function fill(text: string, isCommand = false): string {
    const reread = isCommand && isReread(text);
    return text.replace(
      PLACEHOLDER,
      (whole: string, slashes: string, index, position, braced, bare, offset: number) => {
        const name: string | undefined = braced ?? bare;
        const variable = variables.get(name ?? '');
        const start = isCommand ? text.slice(0, offset + slashes.length) : '';
        if (slashes.length === 1 && variable === undefined) {
          const escapes = name === undefined || name === 'ARGUMENTS' || argumentNames.includes(name);
          return escapes && !isCommand ? whole.slice(1) : whole;
        }
        // In awk's program, `$1` is a column.
        if (room < 0 || (position && /\bawk\b/.test(start) && openQuote(start) === "'")) return whole;
        const value = variable === undefined ? argument(index, position, name) : joined([variable]);
        if (!value) return whole;
        room -= value.text.length;
        const written = isCommand ? quoteAfter(start, value, reread && variable === undefined) : value.text;
        if (written === undefined) unsafe = text;
        return slashes + written;
      },
    );
  }

  const refusal = (why: string): Refusal => refuse('invalid_command', `/${skill.name} ${why}`);
  const commands: string[] = [];
  const pieces: string[] = [];
  let from = 0;
  for (const match of body.matchAll(COMMAND)) {
    if (commands.length === MAX_COMMANDS || match[0].length > MAX_COMMAND_CHARS)
      return refusal(
        `has over ${MAX_COMMANDS} commands, or one of over ${MAX_COMMAND_CHARS} characters. Put them in a script.`,
      );
    const command = fill((match[1] ?? match[2] ?? '').trim(), true);
    pieces.push(fill(body.slice(from, match.index)), `[the output of \`${command}\`, given below]`);
    commands.push(command);
    from = match.index + match[0].length;
  }
  pieces.push(fill(body.slice(from)));
  const mentions = markdownMentions(body).flatMap(({ path }) => (path === '$ARGUMENTS' ? words : fill(path)));
  if (room < 0) return refusal('is over 1 MiB with these arguments. Put them in a file, and give its path.');
  if (unsafe !== undefined)
    return refusal(`puts its arguments where a shell could run them, in \`${unsafe}\`. Give only plain words.`);
  return { text: pieces.join('') + (unplaced.size > 0 ? `\n\nARGUMENTS: ${given}` : ''), commands, mentions };
}
