/** From a file's fields to a skill. Files get copied between folders, so every tool's fields are read in all. */
import { modelRef } from '../agents/fields.ts';
import { broodNames } from '../agents/tool-names.ts';
import { EFFORTS } from '../records/effort.ts';
import { FileFault } from '../setup/findings.ts';
import { descriptionLine, flag, listOf, looseSpelling } from '../setup/values.ts';
import { grantsFor, toolEntries } from './allowed-tools.ts';
import type { Skill } from './skill.ts';
import { withFolders } from './template.ts';

const MAX_DESCRIPTION_CHARS = 1536;
const NAME = /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.:/-]{0,99}$/u;
/** opencode's agents that run a command in the session itself. */
const PRIMARY_AGENTS = ['build'];

export interface Draft extends Pick<Skill, 'name' | 'alias' | 'body' | 'dialect' | 'path' | 'folder' | 'personal'> {
  kind: 'skill' | 'command';
  fields: Record<string, unknown>;
  workspace: string;
  /** As in its `Owner`. */
  own?: string;
}

/** Told of each field, or entry of one, that has no effect. */
export type Ignore = (field: string, reason: string, entry?: string) => void;

function text(value: unknown): string {
  if (Array.isArray(value) && value.every((item) => typeof item === 'string')) return value.join(' ');
  if (typeof value !== 'string' && value !== null) throw new FileFault('must be text');
  return value?.trim() ?? '';
}

/** The first paragraph that is no heading, or else the first heading. */
function opening(body: string): string {
  const paragraphs = body.slice(0, 4000).split(/\n\s*\n|\n(?=#)|\n(?<=^#.*\n)/m);
  return (paragraphs.find((one) => /^\s*[^#\s]/.test(one)) ?? paragraphs[0] ?? '').replace(/^[#\s]+/, '');
}

type Reader = (skill: Skill, value: unknown, ignore: (reason: string, entry?: string) => void, draft: Draft) => unknown;

const describes: Reader = () => undefined;

/** By loose spelling. */
const FIELDS: Record<string, Reader> = {
  name(skill, value, ignore, { kind }) {
    const name = text(value);
    if (!name || name === skill.name || name === skill.alias) return;
    if (kind === 'command') ignore('A command is named by its file.');
    else if (NAME.test(name)) Object.assign(skill, { name, alias: skill.name });
    else ignore("It cannot be typed as a command, so the folder's name is used.");
  },
  description: (skill, value) => (skill.description = `${text(value)} ${skill.description}`),
  whentouse: (skill, value) => (skill.description += ` ${text(value)}`),
  paths(skill, value, ignore, { kind }) {
    if (kind === 'command') ignore('It is only for skills.');
    else if (listOf(value).length > 0) skill.description += ` Only for work on ${listOf(value).join(', ')}.`;
  },
  argumenthint: (skill, value) => (skill.argumentHint = descriptionLine(text(value), 100) || undefined),
  arguments(skill, value, ignore) {
    const names = [value].flat();
    if (names.every((name) => typeof name === 'string')) skill.argumentNames = names.join(' ').match(/[\w-]+/g) ?? [];
    else ignore('It must be a list of names.');
  },
  disablemodelinvocation: (skill, value) => (skill.forModel &&= !flag(value)),
  userinvocable: (skill, value) => (skill.forPerson = flag(value)),
  async allowedtools(skill, value, ignore, { folder, workspace }) {
    for (const entry of toolEntries(value)) {
      const grants = await grantsFor(withFolders(entry, { folder, workspace }));
      if (typeof grants === 'string') ignore(grants, entry);
      else skill.allow.push(...grants);
    }
  },
  disallowedtools: (skill, value) =>
    (skill.withoutTools = toolEntries(value).flatMap((name) => broodNames(name, 'deny'))),
  model(skill, value, ignore) {
    skill.model = modelRef(text(value));
    if (!skill.model && !/^(inherit)?$/i.test(text(value))) ignore('brood knows no such model.', text(value));
  },
  effort(skill, value, ignore) {
    skill.effort = EFFORTS.find((known) => known === text(value).toLowerCase());
    if (!skill.effort) ignore(`It must be one of ${EFFORTS.join(', ')}.`, text(value));
  },
  context(skill, value, ignore) {
    if (value === 'fork') skill.fork = true;
    else ignore('Only `fork` has a meaning.');
  },
  subtask: (skill, value) => (skill.fork = flag(value)),
  agent(skill, value, _, { dialect, fields }) {
    skill.agent = text(value) || undefined;
    if (dialect.agentForks && skill.agent && !('subtask' in fields)) skill.fork = !PRIMARY_AGENTS.includes(skill.agent);
  },
  background: (_, value, ignore) => flag(value) && ignore('The session waits for the subagent.'),
  shell: (_, value, ignore) => value !== 'bash' && ignore('Commands run in bash.'),
  hooks(skill, value, ignore, { path, own }) {
    if (!/\.md$/i.test(path)) ignore('Only front matter can have hooks.');
    else if (value) skill.hookFile = { kind: 'skill', path, own };
  },
  license: describes,
  compatibility: describes,
  metadata: describes,
};

/** Throws a `FileFault` whose place is a field. */
export async function toSkill(draft: Draft, ignore: Ignore): Promise<Skill> {
  const { kind, fields, workspace: _, own: __, ...given } = draft;
  const skill: Skill = {
    ...given,
    body: draft.body.trim(),
    description: '',
    forModel: kind === 'skill',
    forPerson: true,
    argumentNames: [],
    allow: [],
    withoutTools: [],
    fork: false,
  };
  for (const [field, value] of Object.entries(fields)) {
    const known = looseSpelling(field);
    try {
      if (Object.hasOwn(FIELDS, known)) await FIELDS[known]?.(skill, value, (...why) => ignore(field, ...why), draft);
      else ignore(field, 'brood does not know this field.');
    } catch (error) {
      throw error instanceof FileFault
        ? new FileFault(`${descriptionLine(field, 40)} ${error.message}.`, field)
        : error;
    }
  }
  if (!NAME.test(skill.name))
    throw new FileFault('Its name cannot be typed as a command. Use letters, digits and hyphens.');
  // Some skills say all that they have to say in their description.
  if (kind === 'skill') skill.body ||= skill.description.trim();
  if (!skill.body) throw new FileFault(`${skill.name} has no text to give a model.`);
  if (skill.agent && !skill.fork && !PRIMARY_AGENTS.includes(skill.agent))
    ignore('agent', 'It applies only to what runs in a subagent, with `context: fork` or `subtask: true`.');
  skill.description = descriptionLine(skill.description.trim() || opening(skill.body), MAX_DESCRIPTION_CHARS);
  return skill;
}
