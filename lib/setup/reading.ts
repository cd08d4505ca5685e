/** Reads people's set-up files safely. */
import { closeSync, type Dirent, readdirSync, readFileSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import { judgePath, lineage, resolvePath } from '../authority/paths.ts';
import { stampOf, statOf } from '../base/stats.ts';
import { encodingOf, openFile } from '../workspace/files.ts';
import { FileFault } from './findings.ts';
import { isHeld } from './held-paths.ts';

/** Whose a file is. A repository can ship symlinks, so its files must lie inside it. A person's may lie anywhere but among secrets. */
export interface Owner {
  /** The workspace, or a worktree. */
  root: string;
  /** `$BROOD_HOME`. */
  home: string;
  /** For a person's own file: the file or folder that it was found in, which may lie in `home`. */
  own?: string;
}

export interface Versions {
  stamps: Map<string, string>;
  /** Where paths led. No stamp changes when a folder above them is moved, and linked to from where it was. */
  realPaths: Map<string, string>;
}

/** One pass over some files, which remembers the version of every path that it looked at, missing ones too. */
export class Reading {
  readonly versions: Versions;
  private foundText = false;
  private failed = false;

  constructor(versions: Versions = { stamps: new Map(), realPaths: new Map() }) {
    this.versions = versions;
  }

  /** It had something to parse, and would come to the same result again. */
  get isWorthSaving(): boolean {
    return this.foundText && !this.failed;
  }

  /** For whatever reading a file threw. An error that is no fault of the file may pass, as when descriptors had run out. */
  noteError(error: unknown): void {
    this.failed ||= !(error instanceof FileFault);
  }

  stat(path: string): Stats | undefined {
    const stats = statOf(path);
    // The first look counts, so that a change during the reading is noticed next time.
    if (!this.versions.stamps.has(path)) this.versions.stamps.set(path, stampOf(stats));
    return stats;
  }

  /** A folder's entries by name, without hidden ones. Empty if it is no folder. */
  entries(path: string, owner: Owner): Dirent[] {
    if (!this.stat(path)?.isDirectory()) return [];
    return readdirSync(this.realPath(path, owner), { withFileTypes: true })
      .filter(({ name }) => !name.startsWith('.'))
      .sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  /** As `settingsText`, for a file that takes effect without being trusted. */
  text(path: string, owner: Owner, maxBytes: number): { real: string; text: string } {
    const read = this.settingsText(path, owner, maxBytes);
    for (const each of [path, read.real]) this.checkNotHeld(each, owner);
    return read;
  }

  /** Throws a `FileFault`. */
  checkNotHeld(path: string, { home }: Owner): void {
    if (isHeld(home, path, (folder) => this.stat(folder)))
      throw new FileFault('It appeared while a background process ran. If it is yours, run `brood trust`.');
  }

  /** A file's text, with `\n` line ends and no byte-order mark. Throws a `FileFault`. */
  settingsText(path: string, owner: Owner, maxBytes: number): { real: string; text: string } {
    const stats = this.stat(path);
    if (!stats) throw new FileFault('It cannot be opened, or links to nothing.');
    const real = this.realPath(path, owner);
    if (!stats.isFile()) throw new FileFault('It is not a regular file.');
    if (stats.size > maxBytes) throw new FileFault(`The file is over ${maxBytes / 1024} KiB. Shorten it.`);
    const fd = openFile(real, stats);
    try {
      const bytes = readFileSync(fd);
      this.foundText = true;
      const text = new TextDecoder(encodingOf(bytes)).decode(bytes).replace(/\r\n?/g, '\n');
      const nul = text.indexOf('\0');
      if (nul >= 0)
        throw new FileFault('The file is not UTF-8 text. Save it as UTF-8.', text.slice(0, nul).split('\n').length);
      return { real, text };
    } finally {
      closeSync(fd);
    }
  }

  /** Costs one stat for each path, and a few for each source and link. */
  isCurrent(): boolean {
    const { stamps, realPaths } = this.versions;
    for (const [path, stamp] of stamps) if (stampOf(statOf(path)) !== stamp) return false;
    for (const [path, real] of realPaths) if (resolvePath(path, '/').real !== real) return false;
    return true;
  }

  /** Throws a `FileFault` if the path leads where its owner's files may not. */
  realPath(path: string, { root, home, own }: Owner): string {
    const { real, guard } = judgePath(path, 'read', { root, home, spill: own ?? join(home, 'agents'), outputLimit: 0 });
    this.noteRealPath(path, real);
    if (guard === 'secret') throw new FileFault('It is, or links to, a path that may hold secrets.');
    if (guard && own === undefined) throw new FileFault('It links outside the workspace. Copy it here.');
    return real;
  }

  /** A path that has no link below a folder that is noted already needs no note: a new one would change a folder's stamp. */
  private noteRealPath(path: string, real: string): void {
    const { realPaths } = this.versions;
    const above = lineage(path).findLast((each) => realPaths.has(each));
    const follows = above && realPaths.get(above) + path.slice(above.length) === real;
    if (!follows && above !== path) realPaths.set(path, real);
  }
}
