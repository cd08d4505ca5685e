/** What people are told of instructions, skills and commands. */
import { existsSync } from 'node:fs';
import { relative } from 'node:path';
import { loadAgents } from '../../lib/agents/agents.ts';
import { isRefusal } from '../../lib/base/refusal.ts';
import type { Safeguards } from '../../lib/hooks/safeguards.ts';
import type { Instructions } from '../../lib/instructions/collector.ts';
import { joinSections, sectionOf } from '../../lib/instructions/fitting.ts';
import { foldersWithFiles, loadInstructions } from '../../lib/instructions/instructions.ts';
import type { ResultOf } from '../../lib/protocol/methods.ts';
import type { Finding } from '../../lib/setup/findings.ts';
import { heldPaths } from '../../lib/setup/held-paths.ts';
import { placesOf } from '../../lib/setup/places.ts';
import type { Trustable } from '../../lib/setup/trusted-files.ts';
import { unreadFiles } from '../../lib/setup/unread.ts';
import { loadBothKinds, type Skills } from '../../lib/skills/skills.ts';
import { instructionChars } from '../../lib/transcript/window.ts';
import { safeguardsOf } from '../services/folder-facts.ts';
import { modelFor, rootModel } from '../services/models.ts';
import type { Context } from './context.ts';

interface Loaded {
  /** The root's come first. */
  instructions: (Instructions & { folder: string })[];
  skills: Skills[];
}

async function protectedPaths({ services: { locations } }: Context<'services'>): Promise<string[]> {
  return (await (await import('../../lib/sandbox/survey.ts')).survey(locations.workspace, locations.home)).protected;
}

async function load({ services: { locations }, env }: Context<'services'>, nested: readonly string[]): Promise<Loaded> {
  const { workspace: root, state } = locations;
  const places = placesOf(locations, env);
  const folders = foldersWithFiles(root, nested);
  const { rules } = await safeguardsOf(locations, undefined, env);
  const inFolder = async (folder: string) => ({
    ...(await loadInstructions({ places, root, state }, folder, rules)),
    folder,
  });
  return {
    instructions: await Promise.all(folders.map(inFolder)),
    skills: await loadBothKinds(places, state, folders),
  };
}

function trustablesOf({ instructions, skills }: Loaded): Trustable[] {
  return [
    ...instructions.flatMap(({ outside }) => outside),
    ...skills.flatMap((kind) => kind.skills.flatMap(({ trust }) => trust ?? [])),
  ];
}

/** The hooks and rules of settings, with those of every agent, skill and command. */
async function allSafeguards({ services, env }: Context<'services'>, { skills }: Loaded): Promise<Safeguards> {
  const { agents } = await loadAgents(placesOf(services.locations, env));
  const hookFiles = [...agents, ...skills.flatMap((kind) => kind.skills)].flatMap(({ hookFile }) => hookFile ?? []);
  return safeguardsOf(services.locations, undefined, env, { hookFiles, thorough: true });
}

/** What `brood trust` would cover of instructions, skills, commands and hooks. */
export async function trustables(context: Context<'services'>): Promise<Trustable[]> {
  const loaded = await load(context, await protectedPaths(context));
  return [...trustablesOf(loaded), ...(await allSafeguards(context, loaded)).trustables];
}

export async function safeguardFindings(context: Context<'services'>): Promise<Finding[]> {
  return (await allSafeguards(context, await load(context, await protectedPaths(context)))).findings;
}

export async function unreadFindings(context: Context<'services'>): Promise<Finding[]> {
  const places = placesOf(context.services.locations, context.env);
  return unreadFiles(places, foldersWithFiles(places.workspace, await protectedPaths(context)));
}

/** What has no effect until `brood trust`, in a few words each. Nested files are not searched for. */
export async function untrustedFiles(context: Context<'services'>): Promise<string[]> {
  const waiting = trustablesOf(await load(context, [])).filter(({ trusted }) => !trusted);
  const { home, workspace: root } = context.services.locations;
  const held = heldPaths(home, [root]).filter(existsSync);
  const isImport = ({ text }: Trustable): boolean => text.startsWith('imports ');
  return [
    ...held.map((path) => relative(root, path)),
    ...(waiting.some(isImport) ? ['imports from outside the workspace'] : []),
    ...(waiting.some((item) => !isImport(item)) ? ['allowed-tools of skills and commands'] : []),
  ];
}

/** The root's files that the default model's window has no room for. */
async function cutFiles({ services, env }: Context<'services'>, { files }: Instructions): Promise<Finding[]> {
  const settings = services.settings.current;
  const ref = rootModel(settings, env);
  const model = isRefusal(ref) ? undefined : await modelFor(settings, ref, env);
  if (!model) return [];
  const always = files.filter(({ only }) => !only);
  const sections = always.map((file) => sectionOf(file));
  const { fitted } = joinSections(sections, instructionChars(model));
  return always.flatMap(({ path }, at): Finding[] => {
    if (fitted[at] === sections[at]?.text) return [];
    const reason = `The prompt of ${model.ref} holds ${instructionChars(model)} characters of instructions. The model is told to read the rest.`;
    return [{ kind: 'instructions', path, status: 'ignored', field: fitted[at] ? 'its end' : 'its text', reason }];
  });
}

export async function instructionFindings(context: Context<'services'>): Promise<Finding[]> {
  const { instructions, skills } = await load(context, await protectedPaths(context));
  const scoped = instructions.flatMap(({ findings, folder }) =>
    findings.map((it) => (folder && it.status === 'loaded' ? { ...it, name: `${folder}/` } : it)),
  );
  return [
    ...scoped,
    ...(instructions[0] ? await cutFiles(context, instructions[0]) : []),
    ...skills.flatMap(({ findings }) => findings),
  ];
}

export async function slashCommands({ services, env }: Context<'services'>): Promise<ResultOf<'slashCommands'>> {
  const commands = await (await import('../services/slash-commands.ts')).slashCommands(services, env);
  const listed = new Map(commands.map((command) => [command.name, command]));
  for (const command of commands) if (command.alias && !listed.has(command.alias)) listed.set(command.alias, command);
  return [...listed].map(([name, { description, argumentHint }]) => ({
    name,
    description,
    argument_hint: argumentHint,
  }));
}
