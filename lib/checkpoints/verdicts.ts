import { stampOf, statOf } from '../base/stats.ts';
import { generatedAmong, groundsOf } from '../changes/generated.ts';

/** Which of the folders that look generated have been found to be so, and until when that holds. */
export class Verdicts {
  private readonly root: string;
  private readonly latest = new Map<string, { generated: boolean; holds: boolean }>();
  /** The stamps of git's files, from before git was asked. */
  private readonly grounds = new Map<string, string>();
  /** Some verdict does not come from git's present answer. */
  private inDoubt = false;

  constructor(root: string) {
    this.root = root;
  }

  holdsFor(folder: string): boolean {
    return this.latest.get(folder)?.holds ?? false;
  }

  forget(folder: string): void {
    this.latest.delete(folder);
  }

  /** The folder stays left out for now, though it may be another supervisor that judged it. */
  takeOver(folder: string): void {
    if (this.latest.has(folder)) return;
    this.latest.set(folder, { generated: true, holds: false });
    this.inDoubt = true;
  }

  /** Resolves to those that are generated. While git fails, a folder stays on its side. */
  async judge(folders: readonly string[]): Promise<Set<string>> {
    for (const file of groundsOf(this.root, folders))
      if (!this.grounds.has(file)) this.grounds.set(file, stampOf(statOf(file)));
    const { generated, unsure } = await generatedAmong(this.root, folders);
    for (const folder of folders) {
      const former = unsure.has(folder) ? this.latest.get(folder) : undefined;
      this.inDoubt ||= former !== undefined;
      this.latest.set(folder, { generated: former?.generated ?? generated.has(folder), holds: true });
    }
    return new Set(folders.filter((folder) => this.latest.get(folder)?.generated));
  }

  /** The folders to judge again: all of them, if git may now answer otherwise. */
  takeOutdated(): string[] {
    if (!this.inDoubt && [...this.grounds].every(([file, stamp]) => stampOf(statOf(file)) === stamp)) return [];
    this.inDoubt = false;
    this.grounds.clear();
    for (const verdict of this.latest.values()) verdict.holds = false;
    return [...this.latest.keys()];
  }
}
