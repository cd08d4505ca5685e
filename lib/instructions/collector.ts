/** Gathers the instruction files of one folder, with all that they import, each once. */
import { dirname, join, relative, resolve } from 'node:path';
import { isWithin, resolvePath } from '../authority/paths.ts';
import { digest } from '../base/digest.ts';
import type { Guidance } from '../records/invocation.ts';
import { FileFault, type Finding, faultyFile } from '../setup/findings.ts';
import { fencedLines, markdownMentions } from '../setup/mentions.ts';
import type { Places } from '../setup/places.ts';
import type { Owner, Reading } from '../setup/reading.ts';
import { type Trustable, trustable } from '../setup/trusted-files.ts';
import { type Exclusion, exclusionOf } from './exclusions.ts';
import { isProse } from './sources.ts';

export interface InstructionFile extends Guidance {
  path: string;
  text: string;
  personal: boolean;
  imported: boolean;
  /** It was imported, and is not prose. */
  data: boolean;
  /** It applies only to the paths that match, relative to its folder. */
  only?: Condition;
}

export interface Condition {
  globs: string[];
  patterns: RegExp[];
}

export interface Instructions {
  files: InstructionFile[];
  findings: Finding[];
  /** The paths in the workspace, relative to it, whose text is or would be instructions. */
  sources: string[];
  /** Imports from outside the workspace. */
  outside: Trustable[];
}

export interface Where {
  places: Places;
  /** The workspace, or a worktree. */
  root: string;
  state: string;
}

export interface Origin {
  owner: Owner;
  personal?: boolean;
  only?: Condition;
  /** How many imports led here. */
  hops?: number;
}

export const KIND = 'instructions';
export const MAX_FILE_BYTES = 2 ** 20;
/** As in Claude Code. */
const MAX_HOPS = 4;
const MAX_FILES = 500;

/** Comments on lines of their own are for people. Lines keep their numbers. */
function withoutComments(text: string): string {
  if (!text.includes('<!--')) return text;
  const lines = fencedLines(text);
  const lastEnd = lines.findLastIndex(({ line }) => line.includes('-->'));
  let open = false;
  return lines
    .map(({ line, fenced }, at) => {
      open ||= !fenced && at <= lastEnd && /^ {0,3}<!--/.test(line);
      if (!open) return line;
      open = !line.includes('-->');
      return open ? '' : line.slice(line.indexOf('-->') + 3);
    })
    .join('\n');
}

export class Collector {
  readonly found: Instructions = { files: [], findings: [], sources: [], outside: [] };
  readonly reading: Reading;
  readonly where: Where;
  /** Read when the first of Claude Code's files is found. */
  exclusions?: Exclusion[];

  constructor(reading: Reading, where: Where) {
    this.reading = reading;
    this.where = where;
  }

  /** A path of the workspace. A worktree lacks what git ignores, such as CLAUDE.local.md, so the checkout's stands in. */
  locate(name: string): { path: string; owner: Owner } {
    const { root: own, places } = this.where;
    const lacks = own !== places.workspace && !this.reading.stat(join(own, name));
    const root = lacks ? places.workspace : own;
    return { path: join(root, name), owner: { root, home: places.brood } };
  }

  ignore(path: string, reason: string, more?: Pick<Finding, 'field' | 'line'>): void {
    this.found.findings.push({ kind: KIND, path, status: 'ignored', reason, ...more });
  }

  fault(path: string, error: unknown): void {
    this.found.findings.push(faultyFile(KIND, path, error));
  }

  /** Reads a file, and notes where a link has led. Throws a `FileFault`. */
  read(path: string, { owner }: Origin): { real: string; text: string } {
    const read = this.reading.text(path, owner, MAX_FILE_BYTES);
    const inside = this.inWorkspace(read.real);
    if (inside !== undefined && /(^|\/)\.git(\/|$)|^\.brood\/config\.json$/i.test(inside))
      throw new FileFault('It is, or links to, a path that may hold secrets.');
    // A worktree has copies of the checkout's files.
    for (const name of [this.inWorkspace(path), inside])
      if (name !== undefined) this.reading.checkNotHeld(join(this.where.places.workspace, name), owner);
    return read;
  }

  /** Adds a file's text, and what it imports. `skipped` lines came before the text. False if it says nothing. */
  add(path: string, { real, text: whole }: { real: string; text: string }, origin: Origin, skipped = 0): boolean {
    const { files, findings, sources } = this.found;
    const { only, personal = false, hops = 0 } = origin;
    const exclusion = hops === 0 && exclusionOf(this, [path, real], origin.owner);
    if (exclusion) {
      this.ignore(path, `The claudeMdExcludes of ${exclusion.source} leaves it out.`);
      return false;
    }
    const data = hops > 0 && !isProse(path);
    const inside = this.inWorkspace(real);
    if (inside !== undefined && !data) sources.push(inside);
    const stripped = data ? whole : withoutComments(whole);
    const text = stripped.replace(/^\n+/, '').trimEnd();
    const own = { file: inside ?? real, digest: digest(text) };
    const same = files.find(
      (it) => (it.file === own.file || it.digest === own.digest) && (!it.only || it.only === only),
    );
    if (!text) this.ignore(path, 'It is empty.');
    else if (same && same.path !== path) this.ignore(path, `Its text is given already, as ${same.file}.`);
    if (!text || same) return Boolean(text);
    if (files.length === MAX_FILES) throw new FileFault(`Only the first ${MAX_FILES} files are read.`);
    files.push({ ...own, path, text, personal, imported: hops > 0, data, only });
    findings.push({
      kind: KIND,
      path,
      status: 'loaded',
      ...(only && { reason: `For work on ${only.globs.join(', ')}.` }),
    });
    for (const mention of data ? [] : markdownMentions(stripped).slice(0, MAX_FILES))
      this.follow(path, mention.path, [dirname(real), dirname(path)], origin, mention.line + skipped);
    return true;
  }

  /** Imports what a file names. `@name` is also how people write of packages and each other, so not all are files. */
  follow(importer: string, written: string, from: string[], origin: Origin, line?: number): void {
    const { user } = this.where.places;
    const expanded = user && written.startsWith('~/') ? join(user, written.slice(2)) : written;
    const choices = from.map((folder) => {
      const path = resolve(folder, expanded);
      const inside = this.inWorkspace(path);
      return inside === undefined || origin.owner.own ? { path, owner: origin.owner } : this.locate(inside);
    });
    const target = choices.find(({ path }) => this.reading.stat(path));
    const place = { field: `@${written}`, line };
    try {
      if (!target || !this.reading.stat(target.path)?.isFile()) {
        const inside = this.inWorkspace(choices[0]?.path ?? '');
        if (!target && inside && isProse(inside)) this.found.sources.push(inside);
        if (target) this.ignore(importer, 'It is a folder, and only files are imported.', place);
        else if (isProse(written) || /^(~|\.\.?)\//.test(written))
          this.ignore(importer, 'There is no such file.', place);
        return;
      }
      const { hops = 0 } = origin;
      if (hops === MAX_HOPS) throw new FileFault(`Imports go at most ${MAX_HOPS} files deep.`);
      const owner = this.ownerOf(target, importer, place);
      const next = owner && { ...origin, owner, hops: hops + 1 };
      if (next)
        this.add(target.path, this.read(target.path, next), origin.owner.own ? next : { ...next, owner: origin.owner });
    } catch (error) {
      this.found.findings.push({ ...faultyFile(KIND, importer, error), ...place });
    }
  }

  /** Whose an imported file counts as. Undefined while a repository's import from outside is not trusted. */
  private ownerOf(
    { path, owner }: { path: string; owner: Owner },
    importer: string,
    place: Pick<Finding, 'field' | 'line'>,
  ): Owner | undefined {
    const { real } = resolvePath(path, '/');
    const { home } = owner;
    const isOwnNote = isProse(real) && isWithin(home, real) && !isWithin(join(home, 'workspaces'), real);
    if (owner.own) return isOwnNote ? { ...owner, own: real } : owner;
    if (isWithin(owner.root, real)) return owner;
    const personal = { ...owner, own: join(home, 'agents') };
    this.reading.realPath(path, personal);
    if (!isProse(real)) throw new FileFault('From outside the workspace, only Markdown and text files are imported.');
    const trust = trustable(
      this.reading,
      this.where.state,
      { path: importer, text: `imports ${real}` },
      `import\0${real}`,
    );
    this.found.outside.push(trust);
    if (!trust.trusted)
      this.ignore(importer, 'It lies outside the workspace, and is not read until `brood trust`.', place);
    return trust.trusted ? personal : undefined;
  }

  private inWorkspace(path: string): string | undefined {
    const root = [this.where.root, this.where.places.workspace].find((folder) => isWithin(folder, path));
    return root && relative(root, path);
  }
}
