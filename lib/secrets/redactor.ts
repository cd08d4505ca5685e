import type { Environment } from '../base/environment.ts';
import { keyVariables, type Logins } from '../providers/access.ts';
import { loginsIn } from '../settings/credentials.ts';
import type { Settings, SettingsSource } from '../settings/settings.ts';
import { mapStrings } from './masks.ts';
import type { OutputMasker } from './output-masker.ts';
import { ownKeys } from './own-keys.ts';

/**
 * Keeps secrets from models and from the store. Text enters a supervisor in three places:
 *
 * - From clients (`Connection.perform`), and to and from models (`redactedModel`). What a person or a model
 *   says is theirs, so it loses only brood's own keys, through `redact`.
 * - From tools (`Pipeline`). Results, diffs and approvals lose every secret, through `mask`.
 *
 * What brood reads from the workspace by itself, outside any tool, is redacted where it is read.
 */
export class Redactor {
  private readonly settings: SettingsSource;
  private readonly workspace: string;
  /** From each of brood's own keys to its mask. */
  private readonly keys = new Map<string, string>();
  /** Each `NAME=value` that was seen before the masker was loaded. */
  private readonly waiting = new Set<string>();
  /** What else was in force when each environment was last looked at. */
  private readonly learned = new WeakMap<Environment, { settings: Settings; logins: Logins }>();
  private masker?: OutputMasker;

  constructor(settings: SettingsSource, workspace: string, masker?: OutputMasker) {
    this.settings = settings;
    this.workspace = workspace;
    this.masker = masker;
  }

  /** Remembers the secrets in an environment, in settings and from `brood login`. */
  learn(env: Environment): void {
    const settings = this.settings.current;
    const logins = loginsIn(settings.home);
    const last = this.learned.get(env);
    if (last?.settings === settings && last.logins === logins) return;
    this.learned.set(env, { settings, logins });
    for (const [key, mask] of ownKeys(settings, env)) this.keys.set(key, mask);
    if (last) return;
    for (const [name, value] of Object.entries(env)) if (value) this.waiting.add(`${name}=${value}`);
  }

  /** The same value, with brood's own keys taken out of every string in it. */
  redact<T>(value: T): T {
    return this.keys.size === 0 ? value : mapStrings(value, (text) => this.withoutKeys(text));
  }

  holdsKey(text: string): boolean {
    return this.withoutKeys(text) !== text;
  }

  /** For programs that brood starts: none of its own keys, under any name. */
  environmentWithoutKeys(env: Environment): Environment {
    this.learn(env);
    const names = keyVariables(this.settings.current.providers);
    return Object.fromEntries(
      Object.entries(env).filter(([name, value = '']) => !names.includes(name) && !this.holdsKey(value)),
    );
  }

  /** Loads the rules and finds the secret files ahead of their first use. */
  async prepare(): Promise<void> {
    if (!this.masker) (await this.load()).mask('');
  }

  /** Must have resolved once before `mask` is called. The rules are not loaded at start-up. */
  async load(): Promise<OutputMasker> {
    if (!this.masker) {
      const { OutputMasker } = await import('./output-masker.ts');
      this.masker ??= new OutputMasker(this.workspace);
    }
    return this.current();
  }

  /** The same value with every secret masked, except those that stand in `written`: the model's own call. */
  mask<T>(value: T, written?: unknown): T {
    return this.current().mask(this.redact(value), written);
  }

  private current(): OutputMasker {
    if (!this.masker) throw new Error('Output was masked before the rules were loaded.');
    for (const variable of this.waiting) {
      const at = variable.indexOf('=');
      this.masker.learnVariable(variable.slice(0, at), variable.slice(at + 1));
    }
    this.waiting.clear();
    return this.masker;
  }

  private withoutKeys(text: string): string {
    let safe = text;
    for (const [key, mask] of this.keys) safe = safe.replaceAll(key, mask);
    return safe;
  }
}
