/** What lets a command commit, branch and stash without leaving anything that git would run later. */

import { hash } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import type { Environment } from '../base/environment.ts';
import { lstatOf } from '../base/stats.ts';
import { runGit } from '../changes/git.ts';
import { type GitFolders, namesOrNone } from './host.ts';
import type { StandIn } from './stand-ins.ts';

const GUARDED_FOLDERS = ['hooks', 'info', 'modules', 'worktrees', 'objects/info'];
/** Each of these is config, or says where git finds it. */
const GUARDED_FILES = ['config', 'config.worktree', 'commondir', 'gitdir'];
const MAX_COMPARED_FILES = 200;
const MAX_COMPARED_BYTES = 2 ** 20;

/** The paths in a writable git folder that stay protected. The folders are made, since only what exists can be mounted. */
export function guardedGitPaths({ own, common }: GitFolders): string[] {
  const folders = GUARDED_FOLDERS.map((name) => join(common, name));
  for (const folder of folders) if (!lstatOf(folder)) mkdirSync(folder, { recursive: true });
  const files = [...new Set([own, common])].flatMap((folder) => GUARDED_FILES.map((name) => join(folder, name)));
  // brood's refs keep the starting points of worktrees.
  return [...folders, ...files, ...[join(common, 'refs/brood')].filter(lstatOf)];
}

/** The list of steps of a rebase that has stopped, if `git rebase --continue` would run a program for it. */
export function rebaseCommands(own: string): { path: string; text: string } | undefined {
  const path = join(own, 'rebase-merge/git-rebase-todo');
  const stats = lstatOf(path);
  const text = stats?.isFile() ? readFileSync(path, 'utf8') : '';
  return stats && (!stats.isFile() || /^\s*(x|exec)\s/m.test(text)) ? { path, text } : undefined;
}

/**
 * Housekeeping would outlive the command, and would take hidden worktrees for deleted ones. A new branch gets no
 * upstream, since that is written to the config.
 */
export function withoutHousekeeping(env: Environment): Environment {
  const at = Number(env.GIT_CONFIG_COUNT) || 0;
  const settings = Object.entries({ 'gc.auto': '0', 'maintenance.auto': 'false', 'branch.autoSetupMerge': 'false' });
  const variables = settings.flatMap(([key, value], offset) => [
    [`GIT_CONFIG_KEY_${at + offset}`, key],
    [`GIT_CONFIG_VALUE_${at + offset}`, value],
  ]);
  return { ...env, ...Object.fromEntries(variables), GIT_CONFIG_COUNT: String(at + settings.length) };
}

/**
 * Keeps git from committing the blank that hides a secret. A tracked secret is shown as the index has it, which
 * `git show` would print anyway, and the others are ignored.
 */
export async function secretsForGit(root: string, git: GitFolders, secrets: string[]): Promise<Map<string, StandIn>> {
  const standIns = new Map<string, StandIn>();
  if (secrets.length === 0) return standIns;
  const names = secrets.map((path) => relative(root, path));
  const { text } = await runGit(root, ['ls-files', '--stage', '-z', '--', ...names]);
  for (const [, mode, id = '', name = ''] of text.matchAll(/(?:^|\0)(100\d{3}) (\w+) \d\t([^\0]+)/g)) {
    const { bytes } = await runGit(root, ['cat-file', 'blob', id]);
    standIns.set(join(root, name), { content: bytes, executable: mode === '100755' });
  }
  const exclude = join(git.common, 'info/exclude');
  const patterns = names.map((name) => `/${name.replace(/[\\*?[ ]/g, '\\$&').replaceAll('\n', '?')}\n`);
  if (!lstatOf(exclude)) writeFileSync(exclude, '');
  standIns.set(exclude, { content: `${readFileSync(exclude, 'utf8')}\n${patterns.join('')}` });
  return standIns;
}

/** The commits that `HEAD` and the refs name now. */
export async function tipsOf(root: string): Promise<string[]> {
  const { text } = await runGit(root, ['show-ref', '--head'], { accept: (code) => code === 1 });
  const lines = text.split('\n').filter((line) => line && !line.includes(' refs/brood/'));
  return [...new Set(lines.map((line) => line.slice(0, line.indexOf(' '))))];
}

/** Whether each of the files is just as one of these commits has it, as after switching branches. */
export async function isCommitted(root: string, files: string[], tips: string[]): Promise<boolean> {
  if (files.length > MAX_COMPARED_FILES || tips.length === 0) return false;
  for (const file of files) {
    const stats = lstatOf(file);
    if (!stats || file.includes('\n') || stats.size > MAX_COMPARED_BYTES) return false;
    if (!stats.isFile() && !stats.isSymbolicLink()) return false;
    const bytes = stats.isFile() ? readFileSync(file) : readlinkSync(file, 'buffer');
    const id = hash(
      tips[0]?.length === 64 ? 'sha256' : 'sha1',
      Buffer.concat([Buffer.from(`blob ${bytes.length}\0`), bytes]),
    );
    const input = Buffer.from(tips.map((tip) => `${tip}:${relative(root, file)}\n`).join(''));
    const { text } = await runGit(root, ['cat-file', '--batch-check=%(objectname)'], { input });
    if (!text.split('\n').includes(id)) return false;
  }
  return true;
}

const PLAIN_SECTION = /^\[(core|user|extensions|(remote|branch) "[\w./-]+")\]$/;
const PLAIN_SETTING =
  /^(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|objectformat|name|email|url|fetch|remote|merge) = (?!.*::)[^\\[\r]*$/;

/** Whether a `.git` folder is as `git init` and `git clone` make it: no hooks, and no setting that names a program. */
export function isPlainRepository(folder: string): boolean {
  const [config, hooks] = [join(folder, 'config'), join(folder, 'hooks')];
  if (!lstatOf(folder)?.isDirectory() || !lstatOf(config)?.isFile()) return false;
  if (namesOrNone(folder).some((name) => lstatOf(join(folder, name))?.isSymbolicLink())) return false;
  const lines = readFileSync(config, 'utf8')
    .split('\n')
    .map((line) => line.trim());
  return (
    lines.every((line) => line === '' || PLAIN_SECTION.test(line) || PLAIN_SETTING.test(line)) &&
    (!lstatOf(hooks) || readdirSync(hooks).every((name) => name.endsWith('.sample'))) &&
    ['commondir', 'config.worktree', 'modules', 'worktrees', 'rebase-merge'].every(
      (name) => !lstatOf(join(folder, name)),
    )
  );
}
