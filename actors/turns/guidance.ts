/** Gives a session the instructions of the folders that its work reaches, and keeps them and its skills through a compaction. */

import { join, relative } from 'node:path';
import { isProtectedName, isWithin, lineage, shorten, type ToolContext } from '../../lib/authority/paths.ts';
import { judgeToolPath } from '../../lib/authority/worktree-paths.ts';
import { holdsDependencies } from '../../lib/base/dependency-folders.ts';
import { digest } from '../../lib/base/digest.ts';
import { lstatOf, statOf } from '../../lib/base/stats.ts';
import type { InstructionFile, Where } from '../../lib/instructions/collector.ts';
import { fitSections, joinSections, sectionOf } from '../../lib/instructions/fitting.ts';
import { loadInstructions } from '../../lib/instructions/instructions.ts';
import { touchedPaths } from '../../lib/instructions/touched-paths.ts';
import type { Model } from '../../lib/providers/exchange.ts';
import type { EntryBody } from '../../lib/records/events.ts';
import type { HeldGuidance } from '../../lib/records/invocation.ts';
import type { Session } from '../../lib/records/session.ts';
import { placesOf } from '../../lib/setup/places.ts';
import { loadSkills } from '../../lib/skills/skills.ts';
import { readContext } from '../../lib/state/context.ts';
import type { Transcript } from '../../lib/transcript/transcript.ts';
import { instructionChars } from '../../lib/transcript/window.ts';
import type { FolderFacts } from '../services/folder-facts.ts';
import { type Services, toolContextOf } from '../services/services.ts';
import { describeSkills, listNameOf } from '../services/skills.ts';
import { isRevision } from './held-prompt.ts';
import type { ModelTurn } from './turn-parts.ts';

export type GuidanceReminder = EntryBody & { type: 'reminder' };

/** Relative to the root, and only those inside it. A word with no slash counts only if there is such a file. */
function reachedPaths(written: readonly string[], context: ToolContext): string[] {
  return written.flatMap((path) => {
    if (!path.includes('/') && !lstatOf(join(context.root, path))) return [];
    const { real } = judgeToolPath(path, 'read', context);
    return isWithin(context.root, real) && real !== context.root ? relative(context.root, real) : [];
  });
}

/** Whether the path may lead into a folder: it names one, is one, or is a link. */
function mayEnterFolder(path: string, where: Where): boolean {
  const name = shorten(path, where);
  return name.includes('/') || lstatOf(join(where.root, name))?.isFile() === false;
}

/** The folders on the way to a path, outermost first. Installed packages give no instructions. */
function foldersTo(path: string, root: string): string[] {
  const folders = lineage(`/${path}`).map((folder) => folder.slice(1));
  const end = folders.findIndex((folder) => isProtectedName(folder) || !statOf(join(root, folder))?.isDirectory());
  const existing = end < 0 ? folders : folders.slice(0, end);
  const vendored = existing.findIndex((folder) => holdsDependencies(join(root, folder)));
  return vendored < 0 ? existing : existing.slice(0, vendored);
}

/** A pattern that matches a folder takes in all below it. */
function applies({ only }: InstructionFile, folder: string, paths: readonly string[]): boolean {
  if (!only) return true;
  const below = paths
    .filter((path) => !folder || path.startsWith(`${folder}/`))
    .map((path) => relative(`/${folder}`, `/${path}`));
  return below.some((path) =>
    lineage(`/${path}`).some((step) => only.patterns.some((pattern) => pattern.test(step.slice(1)))),
  );
}

type Sources = Pick<FolderFacts, 'instructions' | 'safeguards'> & { where: Where };

interface Reached {
  /** The root, '', and the folders on the way to each path. Empty if no path is below the root. */
  folders: string[];
  /** The files that apply, and that the model has not got as they are now. */
  due: { file: InstructionFile; folder: string }[];
}

async function reach(
  written: readonly string[],
  { where, instructions, safeguards }: Sources,
  transcript: Transcript,
  context: ToolContext,
): Promise<Reached> {
  const hasRules = instructions.files.some(({ only }) => only);
  const paths = reachedPaths(hasRules ? written : written.filter((path) => mayEnterFolder(path, where)), context);
  if (paths.length === 0) return { folders: [], due: [] };

  const known = new Set(instructions.files.flatMap(({ file, digest, only }) => (only ? [] : [file, digest])));
  const folders = [...new Set(['', ...paths.flatMap((path) => foldersTo(path, where.root))])];
  const due: Reached['due'] = [];
  for (const folder of folders) {
    for (const file of (folder ? await loadInstructions(where, folder, safeguards.rules) : instructions).files) {
      const held =
        known.has(file.file) || known.has(file.digest) || transcript.guidance.get(file.file)?.digest === file.digest;
      if (held || !applies(file, folder, paths)) continue;
      known.add(file.file);
      due.push({ file, folder });
    }
  }
  return { folders, due };
}

/** The files of instructions for these paths that the model has never been given. They come with its next request. */
export async function unseenInstructions(
  { session, transcript, parts: { services } }: ModelTurn,
  paths: readonly string[],
  context: ToolContext,
): Promise<string[]> {
  const env = services.environments.of(session.root);
  const { locations, folderFacts } = services;
  const where = { places: placesOf(locations, env), root: context.root, state: locations.state };
  const given = { ...(await folderFacts.get(context.root, env)), where };
  const { due } = await reach(paths, given, transcript, context);
  const unseen = due.map(({ file }) => file.file).filter((file) => !transcript.guidance.has(file));
  if (unseen.length === 0) return [];
  // Only those that are sure to come, or the call would be sent back for ever.
  const coming = (await reach(touchedPaths(transcript.calls), given, transcript, context)).due;
  return unseen.filter((name) => coming.some(({ file }) => file.file === name));
}

/** A reminder for each file that applies to the latest calls, or to the person's folder and attachments, and that the model has not got. */
export async function newGuidance(
  services: Services,
  session: Session,
  transcript: Transcript,
  given: Sources & { userFolder?: string; attached: string[]; model: Model },
): Promise<GuidanceReminder[]> {
  const { where, userFolder, attached, model } = given;
  const written = [
    ...(userFolder && transcript.calls.length === 0 ? [`${userFolder}/`] : []),
    ...attached,
    ...touchedPaths(transcript.calls),
  ];
  if (written.length === 0) return [];
  const { folders, due } = await reach(written, given, transcript, toolContextOf(services.locations, session));
  const lists: GuidanceReminder[] = [];
  for (const folder of folders.filter(Boolean)) {
    const text = describeSkills(session, await loadSkills('skill', where.places, where.state, folder), model.window);
    const guidance = text && { file: listNameOf(folder), digest: digest(text) };
    if (guidance && transcript.guidance.get(guidance.file)?.digest !== guidance.digest)
      lists.push({ type: 'reminder', topic: 'instructions', text: services.redactor.redact(text), guidance });
  }
  if (due.length === 0) return lists;
  await services.redactor.load();
  const sections = due.map(({ file, folder }) => services.redactor.mask(sectionOf(file, folder)));
  const fitted = fitSections(sections, instructionChars(model));
  const files = due.map(
    ({ file: { file, digest } }, at): GuidanceReminder => ({
      type: 'reminder',
      topic: 'instructions',
      text: fitted[at] ?? `${file} has instructions for this work. Read it.`,
      guidance: { file, digest },
    }),
  );
  return [...files, ...lists];
}

/** What a compacted transcript keeps, in at most `bytes`. The latest come first, and the rest are named. */
export async function keptGuidance(
  { session, transcript, parts }: ModelTurn,
  bytes: number,
): Promise<{ text: string; held: HeldGuidance[] }> {
  const held = [...transcript.guidance.values()].filter((each) => !isRevision(each)).sort((a, b) => b.n - a.n);
  if (held.length === 0) return { text: '', held };
  const events = await readContext(
    parts.ledger,
    session,
    held.map(({ n }) => n),
  );
  const texts = new Map(events.map((event) => [event.n, 'text' in event ? event.text : '']));
  const sections = held.map(({ file, n }) => ({ file, text: texts.get(n) ?? '' }));
  const all = sections.map(({ text }) => text).join('');
  const { text, fitted } = joinSections(
    sections,
    Math.floor((bytes * all.length) / Math.max(1, Buffer.byteLength(all))),
  );
  // One that is left out arrives again when work next reaches it.
  return { text, held: held.filter((_, at) => fitted[at] !== undefined) };
}
