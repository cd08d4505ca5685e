import { readdirSync, readFileSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute, join, resolve } from 'node:path';
import type { Environment } from '../base/environment.ts';
import { lstatOf } from '../base/stats.ts';

/** Where tools keep credentials, relative to the home folder. */
const CREDENTIAL_STORES = [
  ...['.ssh', '.gnupg', '.password-store', '.netrc', '.git-credentials', '.pgpass', '.my.cnf', '.vault-token'],
  ...['.aws', '.azure', '.kube', '.docker', '.oci', '.terraform.d/credentials.tfrc.json'],
  ...[
    '.npmrc',
    '.pypirc',
    '.gem/credentials',
    '.m2/settings.xml',
    '.m2/settings-security.xml',
    '.gradle/gradle.properties',
  ],
  ...['.brood', '.claude', '.claude.json', '.codex', '.gemini', '.cache/huggingface/token'],
  ...['.bash_history', '.zsh_history', '.local/share/keyrings', '.local/share/kwalletd', '.mozilla'],
  ...['Library/Keychains', 'Library/Cookies', 'Library/Application Support/Google/Chrome'],
  'Library/Application Support/Firefox',
];

/** The same, relative to `$XDG_CONFIG_HOME`. */
const CONFIG_STORES = [
  ...['gh', 'glab-cli', 'hub', 'git/credentials', 'github-copilot', 'gcloud', 'doctl', 'op', 'rclone', 'sops'],
  ...['containers/auth.json', 'google-chrome', 'chromium'],
];

const ON_MAC = process.platform === 'darwin';

/** Where a tool keeps its files when the variable that moves them is not set. */
const USUAL_FOLDERS: Record<string, string> = {
  XDG_CACHE_HOME: '~/.cache',
  XDG_CONFIG_HOME: '~/.config',
  XDG_DATA_HOME: '~/.local/share',
  XDG_STATE_HOME: '~/.local/state',
  ASDF_DATA_DIR: '~/.asdf',
  CARGO_HOME: '~/.cargo',
  CLAUDE_CONFIG_DIR: '~/.claude',
  CODEX_HOME: '~/.codex',
  COREPACK_HOME: '$XDG_CACHE_HOME/node/corepack',
  FNM_DIR: ON_MAC ? '~/Library/Application Support/fnm' : '$XDG_DATA_HOME/fnm',
  GOCACHE: ON_MAC ? '~/Library/Caches/go-build' : '$XDG_CACHE_HOME/go-build',
  GOMODCACHE: '$GOPATH/pkg/mod',
  GOPATH: '~/go',
  GRADLE_USER_HOME: '~/.gradle',
  MISE_DATA_DIR: '$XDG_DATA_HOME/mise',
  NVM_DIR: '~/.nvm',
  PLAYWRIGHT_BROWSERS_PATH: ON_MAC ? '~/Library/Caches/ms-playwright' : '$XDG_CACHE_HOME/ms-playwright',
  PNPM_HOME: ON_MAC ? '~/Library/pnpm' : '$XDG_DATA_HOME/pnpm',
  PYENV_ROOT: '~/.pyenv',
  RBENV_ROOT: '~/.rbenv',
  RUSTUP_HOME: '~/.rustup',
  SDKMAN_DIR: '~/.sdkman',
  UV_CACHE_DIR: '$XDG_CACHE_HOME/uv',
  VOLTA_HOME: '~/.volta',
  WORKON_HOME: '~/.virtualenvs',
  npm_config_cache: '~/.npm',
};

/** Replaces a leading `~` or `$VARIABLE` in each path. Those that give no absolute path are left out. */
export function expandPaths(paths: readonly string[], env: Environment): string[] {
  return paths.flatMap((path) => {
    const [matched, name, rest = ''] = /^(?:~|\$(\w+))(\/.*)?$/.exec(path) ?? [];
    if (!matched) return isAbsolute(path) ? [resolve(path)] : [];
    const given = name ? env[name] : env.HOME || homedir();
    if (given) return isAbsolute(given) ? [resolve(given + rest)] : [];
    const usual = name && USUAL_FOLDERS[name];
    return usual ? expandPaths([usual + rest], env) : [];
  });
}

export function namesOrNone(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

/** Those of `paths` that exist, with links resolved. */
export function existing(paths: readonly string[]): string[] {
  return paths.flatMap((path) => {
    try {
      return lstatOf(path) ? [realpathSync.native(path)] : [];
    } catch {
      return [];
    }
  });
}

export function homeFolders(env: Environment): string[] {
  return [...new Set([env.HOME ?? '', homedir()].filter(isAbsolute))];
}

export function credentialStores(env: Environment): string[] {
  const homes = homeFolders(env);
  const configs = [...homes.map((home) => join(home, '.config')), env.XDG_CONFIG_HOME ?? ''].filter(isAbsolute);
  return existing([
    ...homes.flatMap((home) => CREDENTIAL_STORES.map((name) => join(home, name))),
    ...configs.flatMap((config) => CONFIG_STORES.map((name) => join(config, name))),
    ...expandPaths(['$CARGO_HOME/credentials', '$CARGO_HOME/credentials.toml', '$GEM_HOME/credentials'], env),
    ...['/etc/shadow', '/etc/gshadow', '/etc/ssl/private'],
  ]);
}

/** Linux lets a process connect to a socket on a read-only mount, so each must be covered. */
export function hostSockets(): string[] {
  const bound = readFileSync('/proc/net/unix', 'utf8').matchAll(/^(?:\S+ +){7}(\/.*)$/gm);
  // In a container, the host's sockets are not in that list: they are mounted, from a path that is not a root.
  const mounted = readFileSync('/proc/self/mountinfo', 'utf8').matchAll(/^(?:\S+ ){3}\/\S+ (\S+)/gm);
  const paths = new Set([...bound, ...mounted].map((match) => match[1] ?? ''));
  return existing([...paths]).filter((path) => lstatOf(path)?.isSocket());
}

function pointer(file: string): string | undefined {
  return lstatOf(file)?.isFile() ? readFileSync(file, 'utf8').replace(/^gitdir: |\s+$/g, '') : undefined;
}

/** The git folder of a checkout or worktree, and the one that it shares with the others. */
export interface GitFolders {
  own: string;
  common: string;
}

export function gitFolders(root: string): GitFolders | undefined {
  const [own] = existing([resolve(root, pointer(join(root, '.git')) ?? '.git')]);
  if (!own || !lstatOf(join(own, 'HEAD'))) return undefined;
  const [common = own] = existing([resolve(own, pointer(join(own, 'commondir')) ?? '.')]);
  return { own, common };
}
