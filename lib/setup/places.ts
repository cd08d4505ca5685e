/** The folders that each tool keeps its files under, as absolute paths. */
import { join, resolve } from 'node:path';
import type { Environment } from '../base/environment.ts';
import type { Owner } from './reading.ts';

export interface Places {
  workspace: string;
  /** `$BROOD_HOME`. */
  brood: string;
  /** The person's home folder. It and the rest are absent in an environment that names none. */
  user?: string;
  claude?: string;
  codex?: string;
  opencode?: string;
  /** Where an administrator puts Claude Code's settings for everyone on the machine. */
  managed?: string;
}

/** A file or folder that a tool reads. Any base but the workspace makes it the person's own. */
export interface Place {
  base: keyof Places;
  path: string;
}

export const CLAUDE_SETTINGS: readonly Place[] = [
  { base: 'managed', path: 'managed-settings.json' },
  { base: 'claude', path: 'settings.json' },
  { base: 'workspace', path: '.claude/settings.json' },
  { base: 'workspace', path: '.claude/settings.local.json' },
];

/** Every step asks, with the same environment. */
const known = new WeakMap<Environment, Places>();

export function placesOf({ workspace, home }: { workspace: string; home: string }, env: Environment): Places {
  const before = known.get(env);
  if (before?.workspace === workspace && before.brood === home) return before;
  const folderIn = (variable: string): string | undefined =>
    env[variable] ? resolve(workspace, env[variable]) : undefined;
  const user = folderIn('HOME');
  const config = folderIn('XDG_CONFIG_HOME') ?? (user && join(user, '.config'));
  const places = {
    workspace,
    brood: home,
    user,
    claude: folderIn('CLAUDE_CONFIG_DIR') ?? (user && join(user, '.claude')),
    codex: folderIn('CODEX_HOME') ?? (user && join(user, '.codex')),
    opencode: config && join(config, 'opencode'),
    managed: process.platform === 'darwin' ? '/Library/Application Support/ClaudeCode' : '/etc/claude-code',
  };
  known.set(env, places);
  return places;
}

export const keyOf = (places: Places): string => Object.values(places).join('\0');

/** Each place with its absolute path and its owner. In the home folder two places can be one, which is given once. */
export function locatePlaces<P extends Place>(list: readonly P[], places: Places): (P & { owner: Owner })[] {
  const { workspace: root, brood: home } = places;
  const located = list.flatMap((place) => {
    const base = places[place.base];
    // Only in brood's own folder does `own` let anything be read that would otherwise count as a secret.
    const own = place.base === 'workspace' ? undefined : join(home, place.base === 'brood' ? place.path : 'agents');
    return base ? { ...place, path: join(base, place.path), owner: { root, home, own } } : [];
  });
  return located.filter((place) => !located.some((it) => it !== place && it.path === place.path && it.owner.own));
}
