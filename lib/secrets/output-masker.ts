import { isSecretName } from '../authority/secret-names.ts';
import type { Environment } from '../base/environment.ts';
import { SecretHistory } from './history.ts';
import { KnownValues } from './known-values.ts';
import { applyMasks, mapStrings, type SecretSpan } from './masks.ts';
import { findInPatch } from './patches.ts';
import { scan } from './scanner.ts';
import { SecretFiles } from './secret-files.ts';
import { findShapes } from './shapes.ts';

/** A git command that can print what a file once held. */
const SHOWS_HISTORY = /\b(log|show|cat-file|diff|grep|blame|annotate|archive|whatchanged|format-patch)\b/;

const MOST_JUDGED = 2000;

const findByForm = (text: string): SecretSpan[] => [...findShapes(text, scan), ...findInPatch(text)];

/** Masks the secrets of one workspace: those whose values are known, and those that have a telling form. */
export class OutputMasker {
  /** Apart, so that a history full of test keys cannot push out the others. */
  private readonly known: Record<'variables' | 'files' | 'history', KnownValues>;
  private readonly formerEntries: KnownValues;
  private readonly files: SecretFiles;
  private readonly history: SecretHistory;
  private readonly judgedForms = new Map<string, boolean>();

  constructor(workspace: string) {
    const none = (): KnownValues => new KnownValues(workspace);
    this.known = { variables: none(), files: none(), history: none() };
    this.formerEntries = none();
    this.files = new SecretFiles(workspace);
    this.history = new SecretHistory(workspace);
  }

  learnVariable(name: string, value: string): void {
    this.known.variables.learnVariable(name, value.trim());
  }

  /**
   * Learns what the workspace's secret files hold now, and what they once held if the command may show that.
   * Resolves to what such a command's output needs besides `mask`: it may be a whole secret file, with no header.
   */
  async learnFor({
    command,
    env,
    proven,
  }: {
    command: string;
    env: Environment;
    proven?: boolean;
  }): Promise<(text: string) => string> {
    this.learnFiles();
    // The proof that a command only reads also shows that it opens no secret file, now or in history.
    if (proven || !/\bgit\b/.test(command) || !SHOWS_HISTORY.test(command)) return (text) => text;
    const added = await this.history.added(env);
    this.known.history.learnFile(added.map(({ text }) => text).join('\n'));
    for (const { file, text } of added) if (isSecretName(file)) this.formerEntries.learnEntries(text);
    return (text) => applyMasks(text, this.formerEntries.find(text));
  }

  /** For the value of a variable. Those come again with every command, so their forms are judged once. */
  holdsSecret(text: string): boolean {
    if (this.judgedForms.size >= MOST_JUDGED) this.judgedForms.clear();
    const telling = this.judgedForms.get(text) ?? findByForm(text).length > 0;
    this.judgedForms.set(text, telling);
    return telling || this.findKnown(text).length > 0;
  }

  mask<T>(value: T, written?: unknown): T {
    this.learnFiles();
    let own: Set<string> | undefined;
    return mapStrings(value, (text) => {
      const spans = this.find(text);
      if (spans.length === 0) return text;
      own ??= this.secretsIn(written);
      const others = spans.filter(({ start, end }) => !own?.has(text.slice(start, end)));
      return applyMasks(text, others);
    });
  }

  private learnFiles(): void {
    for (const text of this.files.changed()) this.known.files.learnFile(text);
  }

  private secretsIn(value: unknown): Set<string> {
    const secrets = new Set<string>();
    mapStrings(value, (text) => {
      for (const { start, end } of this.find(text)) secrets.add(text.slice(start, end));
      return text;
    });
    return secrets;
  }

  private find(text: string): SecretSpan[] {
    return [...this.findKnown(text), ...findByForm(text)];
  }

  private findKnown(text: string): SecretSpan[] {
    return Object.values(this.known).flatMap((values) => values.find(text));
  }
}
