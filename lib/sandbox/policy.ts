/** Works out what one command may touch. `bubblewrap.ts` and `seatbelt.ts` each enforce that in their own way. */

import { mkdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { ToolContext } from '../authority/paths.ts';
import { isWithin, lineage, PROTECTED_PATHS, resolvePath, shorten } from '../authority/paths.ts';
import type { Environment } from '../base/environment.ts';
import { lstatOf } from '../base/stats.ts';
import { ChangeError, listNames } from '../changes/failure.ts';
import { type Cache, cachesFor } from './caches.ts';
import { guardedGitPaths, secretsForGit, withoutHousekeeping } from './git-access.ts';
import { credentialStores, existing, expandPaths, type GitFolders, gitFolders } from './host.ts';
import type { SandboxRequest, TreeLoopback } from './request.ts';
import { type StandIn, toolSettings } from './stand-ins.ts';
import { survey } from './survey.ts';
import { privateFolders, toolchainPaths } from './toolchains.ts';

export interface SandboxJob extends SandboxRequest {
  command: string;
  /** The classifier proved that it only reads. */
  proven?: boolean;
  /** Set if it runs in the background. */
  background?: object;
  /** It makes a sandbox of its own inside this one. */
  nests?: boolean;
  loopback?: TreeLoopback;
  context: ToolContext;
  env: Environment;
  /** The `sandbox` settings. Paths may start with `~`, or be relative to the root. */
  settings: { writable?: readonly string[]; readable?: readonly string[]; network?: boolean };
  /** Further paths to hide, such as the folder of the supervisor's socket. */
  hidden: readonly string[];
  /** The session's temporary folder, which lasts between commands. It is made if missing. */
  temp: string;
  /** The sandbox's own folder for this workspace, which commands cannot reach. */
  state: string;
  /** Holds a record of each running command, for `finishInterrupted`. */
  journals: string;
  /** Further paths to protect, given those that are protected by their names. */
  alsoProtected?(byName: readonly string[]): Promise<string[]>;
  /** Tells the person that protected paths were renamed or held, since they may be the person's own. */
  warn?(text: string, kind: 'renamed_path' | 'held_path'): void;
}

export type SandboxAccess = 'write' | 'read' | 'none';

/** Paths are absolute, with links resolved, as they are outside the sandbox. */
export interface SandboxPolicy {
  root: string;
  /** brood's own. */
  home: string;
  temp: string;
  /** The deepest rule on a path holds. With none, it can be read. */
  rules: Map<string, SandboxAccess>;
  /** Links in hidden folders by which toolchains are reached, and their targets. */
  shortcuts: Map<string, string>;
  standIns: Map<string, StandIn>;
  caches: Cache[];
  /** Folders that can be written but not renamed, because they hold something protected. */
  pinned: string[];
  /** The paths in the workspace that are protected by their names. */
  present: string[];
  /** Paths that are protected by their place, and do not exist. */
  absent: string[];
  /** The links that lead to protected paths or secrets. */
  links: string[];
  /** The secrets found in the workspace. */
  secrets: string[];
  git?: GitFolders;
  writesGit: boolean;
  network: boolean;
  env: Environment;
}

/** Package managers would retry for a minute or more before they admit that there is no network. */
const NO_RETRIES = {
  npm_config_fetch_retries: '0',
  pnpm_config_fetch_retries: '0',
  PIP_RETRIES: '0',
  UV_HTTP_RETRIES: '0',
  CARGO_NET_RETRY: '0',
  CONDA_REMOTE_MAX_RETRIES: '0',
  BUNDLE_RETRY: '0',
};

export function ruleFor<T>(rules: ReadonlyMap<string, T>, path: string): T | undefined {
  return rules.get(path) ?? (path === '/' ? undefined : ruleFor(rules, dirname(path)));
}

export function outermostFirst<T>(rules: ReadonlyMap<string, T>): [string, T][] {
  return [...rules].sort(([a], [b]) => a.length - b.length);
}

/** The checkout that a worktree came from. */
function checkoutOf(git: GitFolders | undefined): string | undefined {
  return git && git.own !== git.common && basename(git.common) === '.git' ? dirname(git.common) : undefined;
}

/** Node looks for packages in the folders above a project too, and people share one folder of them through a link. */
function sharedPackages(checkout: string): string[] {
  const folders = lineage(checkout).map((folder) => join(folder, 'node_modules'));
  return existing(folders).filter((real) => basename(real) === 'node_modules' && !isWithin(real, checkout));
}

export async function policyFor(job: SandboxJob): Promise<SandboxPolicy> {
  const { context, env, settings, discard = false } = job;
  const { root, home } = context;
  mkdirSync(job.temp, { recursive: true, mode: 0o700 });
  const temp = resolvePath(job.temp, '/').real;
  const git = gitFolders(root);
  const checkout = job.worktree?.at ?? checkoutOf(git) ?? root;
  const network = !discard && (job.network === true || settings.network === true);
  const writesGit = !discard && job.git === true && git !== undefined;

  const resolve = (path: string) =>
    resolvePath(path.startsWith('~') ? (expandPaths([path], env)[0] ?? path) : path, root);
  const editable = [root, checkout, temp, ...(settings.writable ?? []).map((path) => resolve(path).real)];
  /** A link that an earlier command could have made must not widen what the next one may do. */
  const follow = (path: string): string | undefined => {
    if (path.startsWith('/') && !lstatOf(path)) return undefined;
    const { real, links } = resolve(path);
    const planted = links.some((link) => editable.some((folder) => isWithin(folder, link)));
    return planted || !lstatOf(real) ? undefined : real;
  };
  const granted = (paths: readonly string[] = []) => paths.flatMap((path) => follow(path) ?? []);

  // The checkout holds the secrets that were kept out of its worktree.
  // Each folder costs a search for secrets, so a skill's is shown only to a command that may name it.
  const skills = context.skillFolders?.filter((at) => /skill/i.test(job.command) || job.command.includes(basename(at)));
  const others = [...new Set([checkout, ...granted(job.readable), ...granted(skills)])].filter(
    (folder) => folder !== root,
  );
  const [here, ...elsewhere] = await Promise.all([survey(root, home), ...others.map((folder) => survey(folder, home))]);
  const unnameable = [here, ...elsewhere].flatMap((found) => found.unnameable);
  if (unnameable.length > 0) {
    const names = listNames(unnameable.map((path) => shorten(path, context).toWellFormed()));
    throw new ChangeError(`it cannot hide or protect ${names}, whose path is not UTF-8. Rename it.`);
  }

  const rules = new Map<string, SandboxAccess>();
  const set = (access: SandboxAccess, paths: readonly string[]) => {
    for (const path of paths) rules.set(path, access);
  };
  const open = (path: string) => ruleFor(rules, path) === 'write';
  const unseen = (path: string) => ruleFor(rules, path) === 'none';
  const chosen = granted(settings.readable);
  const writable = [...(discard ? [] : granted(settings.writable)), root, temp];
  const outside = (folders: string[]) => (path: string) => !folders.some((folder) => isWithin(folder, path));
  set(
    'none',
    privateFolders(env, checkout).filter(outside([...writable, ...chosen].filter((path) => path !== '/tmp'))),
  );
  set('read', [...granted([context.spill]), ...others, ...chosen.filter(outside(writable))]);
  set('write', writable);

  const own = existing([home, ...job.hidden]);
  const shortcuts = new Map<string, string>();
  const { caches, env: cacheEnv } = cachesFor({
    command: job.command,
    env,
    network,
    root,
    kept: join(job.state, 'caches'),
  });
  const shown = [...toolchainPaths(env, checkout, follow), ...sharedPackages(checkout)];
  const keptCaches = caches.filter(({ path }) => !open(path) && !(lstatOf(path) && open(resolve(path).real)));
  for (const path of [...shown, ...keptCaches.flatMap((cache) => (cache.movedBy ? [] : [cache.path]))]) {
    const real = follow(path);
    if (!real || !outside(own)(real)) continue;
    if (unseen(real) && !rules.has(real)) rules.set(real, 'read');
    if (real !== path) shortcuts.set(path, real);
  }

  const stores = credentialStores(env).filter((path) => path !== root);
  const hiddenByName = (paths: string[]) => paths.filter((path) => !chosen.includes(path));
  const secrets = hiddenByName(here.secrets);
  set('none', [...own, ...hiddenByName([...stores, ...elsewhere.flatMap((found) => found.secrets)]), ...secrets]);
  const standIns = toolSettings(env, (path) => {
    const real = follow(path);
    return real && !chosen.includes(real) && (unseen(real) || unseen(path)) && outside(own)(real) ? real : undefined;
  });

  const gitPaths = git ? [git.common, git.own] : [];
  const gitGuards = writesGit ? guardedGitPaths(git) : [];
  const mayWrite = (path: string) => writesGit && gitPaths.includes(path);
  set(writesGit ? 'write' : 'read', gitPaths);
  const byName = here.protected.filter((path) => !lstatOf(path)?.isSymbolicLink());
  const further = (await job.alsoProtected?.(here.protected)) ?? [];
  const byPlace = [...PROTECTED_PATHS, ...further, ...gitGuards, ...(job.readOnly ?? [])].map((path) =>
    resolvePath(path, root),
  );
  const fixed = byPlace.map(({ real }) => real).filter(lstatOf);
  set(
    'read',
    [...byName, ...fixed].filter((path) => open(path) && !mayWrite(path)),
  );
  const exposed = (path: string) => path !== '/' && open(dirname(path));
  const links = [...new Set([...byPlace.flatMap((path) => path.links), ...here.aliases])].filter(exposed);
  const absent = byPlace
    .filter(
      ({ real, links }) =>
        (links.length > 0 || gitGuards.includes(real) || further.includes(real)) && open(real) && !lstatOf(real),
    )
    .map(({ real }) => real);
  const anchors = [...fixed, ...own, ...stores, ...gitPaths, ...links, ...absent];
  const pinned = new Set(
    anchors.flatMap((path) => lineage(dirname(path))).filter((path) => exposed(path) && lstatOf(path)),
  );

  const inside = secrets.filter((path) => isWithin(root, path));
  if (writesGit) {
    for (const path of gitPaths) pinned.add(path);
    for (const [path, standIn] of await secretsForGit(root, git, inside)) standIns.set(path, standIn);
  }
  const commandEnv = { ...cacheEnv, ...env, ...(network ? {} : NO_RETRIES) };
  return {
    ...{ root, home, temp, rules, shortcuts, standIns, caches: keptCaches, pinned: [...pinned] },
    ...{ present: here.protected, absent, links, secrets: inside, git, writesGit, network },
    env: writesGit ? withoutHousekeeping(commandEnv) : commandEnv,
  };
}
