import { stampOf, statOf } from '../base/stats.ts';
import { generatedAmong, groundsOf } from '../changes/generated.ts';

/** Which of the folders that look generated have been found to be so, or not to be. */
export class Verdicts {
  private readonly root: string;
  private readonly isGenerated = new Map<string, boolean>();
  /** The stamps of git's files, from before git was asked. */
  private readonly grounds = new Map<string, string>();

  constructor(root: string) {
    this.root = root;
  }

  has(folder: string): boolean {
    return this.isGenerated.has(folder);
  }

  forget(folder: string): void {
    this.isGenerated.delete(folder);
  }

  /** Resolves to those that are generated. */
  async judge(folders: readonly string[]): Promise<Set<string>> {
    for (const file of groundsOf(this.root, folders))
      if (!this.grounds.has(file)) this.grounds.set(file, stampOf(statOf(file)));
    const generated = await generatedAmong(this.root, folders);
    for (const folder of folders) this.isGenerated.set(folder, generated.has(folder));
    return generated;
  }

  /** Forgets and gives the generated folders, if one of them may have become tracked or be ignored no more. */
  takeOutdated(): string[] {
    if ([...this.grounds].every(([file, stamp]) => stampOf(statOf(file)) === stamp)) return [];
    this.grounds.clear();
    const outdated = [...this.isGenerated].flatMap(([folder, generated]) => (generated ? folder : []));
    for (const folder of outdated) this.forget(folder);
    return outdated;
  }
}
