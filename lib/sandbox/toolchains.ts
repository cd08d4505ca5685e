/** Which folders of the machine a command does not see, and which toolchains inside them it sees all the same. */

import { readdirSync, readFileSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
import { isWithin, lineage } from '../authority/paths.ts';
import type { Environment } from '../base/environment.ts';
import { lstatOf } from '../base/stats.ts';
import { existing, expandPaths, homeFolders, namesOrNone } from './host.ts';

/** Where people keep their own files. WSL mounts those of Windows under `/mnt/c`. */
const HOME_ROOTS = ['/home', '/root', '/Users', '/var/home', '/mnt/c/Users'];
/** Where the host's services and other programs keep their sockets and scratch files. */
const SHARED_FOLDERS = process.platform === 'linux' ? ['/tmp', '/run', '/var/tmp', '/mnt/wsl', '/mnt/wslg'] : [];
/** Programs need these, so they are never hidden, even if one is a home folder or holds the workspace. */
const SYSTEM_FOLDER =
  /^\/(s?bin|lib\w*|usr|etc|dev|proc|sys|nix|gnu|snap|System|Library|Applications|private|opt\/(homebrew|local))(\/|$)|^\/(opt|var|var\/lib|Volumes)?$/;

/** Installed programs and their libraries. A folder is named whole only if its tool keeps no credentials there. */
const TOOLCHAINS = [
  ...['/run/current-system', '/etc/resolv.conf', '/home/linuxbrew/.linuxbrew', '~/.nix-profile', '~/.local/lib'],
  ...['$NVM_DIR', '$FNM_DIR', '~/.fnm', '$VOLTA_HOME', '$PNPM_HOME', '~/.bun/bin', '~/.bun/install/global'],
  ...['$PYENV_ROOT', '$XDG_DATA_HOME/uv/python', '$XDG_DATA_HOME/uv/tools', '$UV_PYTHON_INSTALL_DIR', '$UV_TOOL_DIR'],
  ...['$VIRTUAL_ENV', '$WORKON_HOME', '$XDG_DATA_HOME/virtualenvs', '$XDG_CACHE_HOME/pypoetry/virtualenvs'],
  ...['$XDG_DATA_HOME/pipx', '~/.local/pipx', '$XDG_DATA_HOME/pypoetry'],
  ...['$CONDA_PREFIX', '$MAMBA_ROOT_PREFIX', '~/.conda/envs', '~/miniconda3', '~/anaconda3', '~/miniforge3'],
  ...['$RUSTUP_HOME', '$CARGO_HOME/bin', '$CARGO_HOME/env', '$GOROOT', '$GOPATH/bin', '~/sdk'],
  ...['$JAVA_HOME', '$SDKMAN_DIR', '~/.jdks', '~/.m2/toolchains.xml', '$ANDROID_HOME', '$DOTNET_ROOT'],
  ...['$ASDF_DIR', '$ASDF_DATA_DIR', '$MISE_DATA_DIR', '$XDG_STATE_HOME/mise', '~/.tool-versions', '~/.python-version'],
  ...['$RBENV_ROOT', '~/.rvm', '$GEM_HOME', '~/.ghcup', '~/.opam'],
  ...['$SSL_CERT_FILE', '$SSL_CERT_DIR', '$NODE_EXTRA_CA_CERTS', '$REQUESTS_CA_BUNDLE'],
];

/** Folders on `PATH` that people fill with links to programs kept elsewhere. */
const LINK_FOLDERS = ['~/.local/bin', '~/bin', '/usr/local/bin'];

/** Folders such as `/srv`, `/data` and `/mnt`, where people keep projects too. One with nothing in it is not worth a mount. */
function dataFolders(): string[] {
  if (process.platform !== 'linux') return [];
  return [...namesOrNone('/').map((name) => `/${name}`), '/var/www'].filter(
    (path) =>
      !SYSTEM_FOLDER.test(path) &&
      !SHARED_FOLDERS.includes(path) &&
      lstatOf(path)?.isDirectory() &&
      namesOrNone(path).length > 0,
  );
}

/** The folders to hide: homes, what the host's programs share, and those that may hold other projects. */
export function privateFolders(env: Environment, checkout: string): string[] {
  const around = lineage(dirname(checkout)).find((folder) => !SYSTEM_FOLDER.test(folder));
  const homes = existing([...HOME_ROOTS, ...homeFolders(env)]).filter((folder) => !SYSTEM_FOLDER.test(folder));
  return [...existing(SHARED_FOLDERS), ...homes, ...dataFolders(), ...(around ? [around] : [])];
}

/** A `bin` folder stands for its whole installation if that has a `lib`, and is neither a project nor a home. */
function installationOf(folder: string, env: Environment): string[] {
  const prefix = dirname(folder);
  if (basename(folder) === 'shims' && ['versions', 'installs'].some((name) => lstatOf(join(prefix, name))))
    return [prefix];
  if (basename(folder) !== 'bin' || !lstatOf(join(prefix, 'lib'))) return [folder];
  const mixed = basename(prefix) === '.local' || lstatOf(join(prefix, '.git'));
  const personal = [...homeFolders(env), ...SHARED_FOLDERS].some((home) => isWithin(prefix, home));
  return mixed || personal ? [folder, join(prefix, 'lib')] : [prefix];
}

/** The `bin` folders of the Pythons that virtual environments were made from. A command can edit what says so. */
function basePythons(env: Environment, checkout: string): string[] {
  const configs = expandPaths(['$VIRTUAL_ENV', join(checkout, '.venv'), join(checkout, 'venv')], env).map((folder) =>
    join(folder, 'pyvenv.cfg'),
  );
  const isPython = (lib: string) =>
    namesOrNone(lib).some((name) => /^(python|pypy)\d/.test(name) && lstatOf(join(lib, name, 'os.py')));
  return configs
    .filter((config) => lstatOf(config)?.isFile())
    .flatMap((config) => /^home *= *(\/.*?)\s*$/m.exec(readFileSync(config, 'utf8'))?.[1] ?? [])
    .map((folder) => resolve(folder))
    .filter((folder) => basename(folder) === 'bin' && isPython(join(dirname(folder), 'lib')));
}

const linkTargets = new Map<string, { changedAt: number; links: string[] }>();

function linksIn(folder: string): string[] {
  const stats = lstatOf(folder);
  if (!stats?.isDirectory()) return [];
  const known = linkTargets.get(folder);
  if (known?.changedAt === stats.ctimeMs) return known.links;
  const entries = readdirSync(folder, { withFileTypes: true }).filter((entry) => entry.isSymbolicLink());
  const links = entries.map(({ name }) => join(folder, name));
  linkTargets.set(folder, { changedAt: stats.ctimeMs, links });
  return links;
}

/**
 * The paths that toolchains need, as they are named, some of which do not exist. `follow` gives a path with its links
 * resolved, or nothing if it is missing or not to be trusted.
 */
export function toolchainPaths(
  env: Environment,
  checkout: string,
  follow: (path: string) => string | undefined,
): string[] {
  const onPath = [...new Set((env.PATH ?? '').split(':').filter(isAbsolute))].map((folder) => resolve(folder));
  const libraries = (env.LD_LIBRARY_PATH ?? '').split(':').filter(isAbsolute);
  const linked = expandPaths(LINK_FOLDERS, env)
    .filter((folder) => onPath.includes(folder))
    .flatMap(linksIn)
    .flatMap((link) => follow(link) ?? [])
    .flatMap((program) => (basename(dirname(program)) === 'bin' ? installationOf(dirname(program), env) : [program]));
  const installations = [...onPath, ...basePythons(env, checkout)].flatMap((folder) => {
    const real = follow(folder);
    return real ? [folder, ...installationOf(real, env)] : [];
  });
  return [...new Set([...expandPaths([...TOOLCHAINS, ...libraries], env), ...installations, ...linked])];
}
