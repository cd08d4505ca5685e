/** The one loader of skills and command files. */
import { basename, dirname, extname, join, relative } from 'node:path';
import { describeScope } from '../authority/grants.ts';
import { type FileFault, type Finding, faultyFile } from '../setup/findings.ts';
import { findFiles } from '../setup/folders.ts';
import { keyOf, locatePlaces, type Places } from '../setup/places.ts';
import type { Owner, Reading } from '../setup/reading.ts';
import { ReadingCache } from '../setup/reading-cache.ts';
import { trustable } from '../setup/trusted-files.ts';
import { descriptionLine } from '../setup/values.ts';
import type { Skill } from './skill.ts';
import { COMMAND_SOURCES, SKILL_SOURCES, type Source } from './sources.ts';

export interface Skills {
  skills: Skill[];
  findings: Finding[];
  /** The real folders that hold the person's own, which sessions may read. */
  readable: string[];
  /** The real paths that the repository's are read from, which links may have led anywhere in it. */
  sources: string[];
}

type Kind = 'skill' | 'command';
type Located = Source & { owner: Owner };

const MAX_FILE_BYTES = 512 * 1024;
const MAX_IGNORED_FIELDS = 50;
const cache = new ReadingCache<Skills>();

function faultOf(reading: Reading, kind: Kind, path: string, error: unknown): Finding {
  reading.noteError(error);
  return faultyFile(kind, path, error);
}

function filesOf(reading: Reading, kind: Kind, source: Located, findings: Finding[]): string[] {
  const { path, owner, format = '.md' } = source;
  if (format === '.json') return reading.stat(path)?.isFile() ? [path] : [];
  const onFault = (at: string, error: unknown): void => void findings.push(faultOf(reading, kind, at, error));
  const matches = (name: string): boolean => extname(name).toLowerCase() === format;
  return findFiles(reading, path, {
    owner,
    matches,
    onFault,
    marker: kind === 'skill' ? 'SKILL.md' : undefined,
  }).filter((file) => {
    const isSkill = /^skill\.md$/i.test(basename(file));
    if (/^readme\./i.test(basename(file)))
      findings.push({ kind, path: file, status: 'ignored', reason: 'It is a README.' });
    else if (kind === 'command' || isSkill) return true;
    else findings.push({ kind, path: file, status: 'ignored', reason: 'A skill is a folder with a SKILL.md.' });
    return false;
  });
}

function namesOf(kind: Kind, path: string, { path: top, separator = ':' }: Located): Pick<Skill, 'name' | 'alias'> {
  const steps = relative(top, kind === 'skill' ? dirname(path) : path.slice(0, -extname(path).length))
    .replace(/\s+/g, '-')
    .split('/');
  const last = steps.at(-1) ?? '';
  return kind === 'skill' || steps.length === 1 ? { name: last } : { name: steps.join(separator), alias: last };
}

async function readAll(reading: Reading, kind: Kind, places: Places, state: string, below: string): Promise<Skills> {
  const byName = new Map<string, Skill>();
  const findings: Finding[] = [];
  const readable = new Set<string>();
  const sources: string[] = [];

  async function readFile(path: string, source: Located): Promise<void> {
    const { real, text } = reading.text(path, source.owner, MAX_FILE_BYTES);
    const { lineOfField, parseFile, toSkill } = await import('./formats.ts');
    const personal = source.owner.own !== undefined;
    const folder = dirname(real);
    if (!personal) sources.push(kind === 'skill' && folder !== places.workspace ? folder : real);
    for (const parsed of parseFile(text, source)) {
      const notes: Finding[] = [];
      const ignore = (field: string, reason: string, entry?: string): void => {
        if (notes.length === MAX_IGNORED_FIELDS) return;
        const named = descriptionLine(entry ? `${field}: ${entry}` : field, 80);
        notes.push({ kind, path, line: lineOfField(text, field), field: named, status: 'ignored', reason });
      };
      const names = parsed.name === undefined ? namesOf(kind, path, source) : { name: parsed.name };
      const draft = { ...parsed, ...names, kind, path, folder, personal, dialect: source.dialect };
      const skill = await toSkill({ ...draft, workspace: places.workspace, own: source.owner.own }, ignore).catch(
        (error: FileFault) => {
          findings.push({ ...faultOf(reading, kind, path, error), line: lineOfField(text, error.place) ?? 1 });
        },
      );
      if (!skill) continue;
      if (below) Object.assign(skill, { name: `${below}:${skill.name}`, alias: skill.name });
      const { name } = skill;
      const first = byName.get(name);
      if (first) {
        findings.push({
          kind,
          path,
          name,
          status: 'ignored',
          reason: `${first.path} has this name too, and comes first.`,
        });
        continue;
      }
      if (!personal && skill.allow.length > 0) {
        const shown = `allowed-tools: ${[...new Set(skill.allow.map(describeScope))].join(', ')}`;
        skill.trust = trustable(reading, state, { path, text: shown }, `${path}\0${text}`);
        if (!skill.trust.trusted) ignore('allowed-tools', 'It grants nothing until `brood trust`.');
      }
      if (personal && kind === 'skill') readable.add(real === path ? source.path : folder);
      byName.set(name, skill);
      findings.push({ kind, path, name, status: 'loaded' }, ...notes);
    }
  }

  const all = kind === 'skill' ? SKILL_SOURCES : COMMAND_SOURCES;
  const nested = all.flatMap((source) =>
    source.base === 'workspace' ? { ...source, path: join(below, source.path) } : [],
  );
  for (const source of locatePlaces(below ? nested : all, places)) {
    for (const path of filesOf(reading, kind, source, findings))
      await readFile(path, source).catch((error) => findings.push(faultOf(reading, kind, path, error)));
  }
  // A skill whose file is a link into the home folder must not open all of that.
  const isNarrow = (folder: string): boolean => !`${places.user}/`.startsWith(folder === '/' ? '/' : `${folder}/`);
  return { skills: [...byName.values()], findings, readable: [...readable].filter(isNarrow), sources };
}

/**
 * The workspace's and the person's, or else those of one folder `below` the root, whose names begin with its path.
 * While nothing changes it costs one stat for each file and source, and returns the same object.
 */
export function loadSkills(kind: Kind, places: Places, state: string, below = ''): Promise<Skills> {
  const key = `${kind}\0${below}\0${keyOf(places)}`;
  return cache.get(key, (reading) => readAll(reading, kind, places, state, below), below ? undefined : `${kind}s`);
}

export async function skillsOf(
  kind: Kind,
  places: Places,
  state: string,
  folders: readonly string[],
): Promise<Skill[]> {
  const loaded = await Promise.all(folders.map((folder) => loadSkills(kind, places, state, folder)));
  return loaded.flatMap(({ skills }) => skills);
}

/** Skills and commands alike. */
export function loadBothKinds(places: Places, state: string, folders: readonly string[]): Promise<Skills[]> {
  return Promise.all(
    (['skill', 'command'] as const).flatMap((kind) => folders.map((folder) => loadSkills(kind, places, state, folder))),
  );
}
