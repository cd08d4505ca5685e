/** Tells the folders of dependencies and build output, which can be made again, from people's own. */

import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { basename, dirname, join, relative } from 'node:path';
import { isWithin, lineage } from '../authority/paths.ts';
import { gitFolderOf } from '../workspace/branch.ts';
import { attempt } from './failure.ts';
import { fields, fieldToText, runGit } from './git.ts';

/** Names that only tools use. */
const TOOL_FOLDERS = new Set([
  ...['node_modules', 'bower_components', '.pnpm-store', '.next', '.nuxt', '.svelte-kit', '.turbo', '.parcel-cache'],
  ...['__pycache__', 'site-packages', '.tox', '.nox', '.gradle', '.dart_tool', '.stack-work', '.zig-cache'],
]);

/** Files by which a tool marks its folder: a cache (cargo, pytest, ruff), or a CMake build. */
const MARKERS = ['CACHEDIR.TAG', 'CMakeCache.txt'];

/** All that a Python virtual environment holds. Some people keep their own files in one. */
const VENV_ENTRY = /^(pyvenv\.cfg|bin|lib|lib64|include|share|etc|man|CACHEDIR\.TAG|\.gitignore|\.lock)$/;

/** Names that people use too. Such a folder must be ignored by git, and stand beside a manifest. */
export const OUTPUT_FOLDERS = new Set([
  'build',
  '_build',
  '.build',
  'dist',
  'target',
  'vendor',
  'deps',
  'coverage',
  'Pods',
]);

const MANIFESTS = [
  ...['package.json', 'pyproject.toml', 'setup.py', 'Cargo.toml', 'go.mod', 'pom.xml', 'build.gradle'],
  ...['build.gradle.kts', 'build.sbt', 'CMakeLists.txt', 'meson.build', 'composer.json', 'Gemfile', 'mix.exs'],
  ...['Package.swift', 'Podfile', 'pubspec.yaml'],
];

/** git refuses a command line past the system's limit. */
const PATHS_PER_CALL = 500;

function isMarked(folder: string, names: readonly string[]): boolean {
  if (TOOL_FOLDERS.has(basename(folder))) return true;
  if (names.includes('pyvenv.cfg')) return names.every((name) => VENV_ENTRY.test(name));
  // A build may have been made among its sources.
  return MARKERS.some((name) => names.includes(name)) && !MANIFESTS.some((name) => names.includes(name));
}

/** A quick test that most folders fail. `names` are the folder's entries. */
export function mayBeGenerated(folder: string, names: readonly string[]): boolean {
  if (isMarked(folder, names)) return true;
  return OUTPUT_FOLDERS.has(basename(folder)) && MANIFESTS.some((name) => existsSync(join(dirname(folder), name)));
}

function repositoryOf(root: string, folder: string): string | undefined {
  if (existsSync(join(folder, '.git'))) return folder;
  return folder === root || folder === '/' ? undefined : repositoryOf(root, dirname(folder));
}

/** The files of git's on which the verdict on `folders` mostly rests. They need not exist. */
export function groundsOf(root: string, folders: readonly string[]): Set<string> {
  const [repositories, ignoreFiles] = [new Set<string>(), new Set<string>()];
  for (const folder of folders) {
    // The root may yet become one.
    const repository = repositoryOf(root, dirname(folder)) ?? root;
    repositories.add(repository);
    for (const above of OUTPUT_FOLDERS.has(basename(folder)) ? lineage(dirname(folder)) : [])
      if (isWithin(repository, above)) ignoreFiles.add(join(above, '.gitignore'));
  }
  return new Set([...[...repositories].map((repository) => join(gitFolderOf(repository), 'index')), ...ignoreFiles]);
}

/** Which of `folders` hold a tracked file, and which are ignored. Neither command reads a file's content. */
async function askGit(
  repository: string,
  folders: string[],
): Promise<{ tracked: Set<string>; ignored: Set<string>; failed: boolean }> {
  let failed = false;
  const names = folders.map((folder) => relative(repository, folder));
  const paths = async (args: string[], options = {}): Promise<string[]> => {
    const output = await attempt('ask git', () => runGit(repository, args, options));
    failed ||= 'ok' in output;
    return 'ok' in output ? [] : fields(output).map((field) => join(repository, fieldToText(field)));
  };
  const input = Buffer.from(names.map((name) => `./${name}\0`).join(''));
  const lookup = { input, env: { GIT_LITERAL_PATHSPECS: undefined }, accept: (code: number) => code === 1 };
  const [files, ignored] = await Promise.all([
    paths(['ls-files', '-z', '--', ...names]),
    paths(['check-ignore', '-z', '--stdin'], lookup),
  ]);
  const tracked = new Set<string>();
  for (const file of files)
    for (let at = file; at !== repository && !tracked.has(at); at = dirname(at)) tracked.add(at);
  return { tracked, ignored: new Set(ignored), failed };
}

/**
 * Those of `folders`, which passed `mayBeGenerated`, that are generated. A folder with a tracked file never is.
 * The `unsure` were judged without git, which failed.
 */
export async function generatedAmong(
  root: string,
  folders: readonly string[],
): Promise<Record<'generated' | 'unsure', Set<string>>> {
  const groups = new Map<string | undefined, string[]>();
  for (const folder of folders) {
    const repository = repositoryOf(root, dirname(folder));
    const group = groups.get(repository) ?? [];
    groups.set(repository, group);
    group.push(folder);
  }
  const [generated, unsure] = [new Set<string>(), new Set<string>()];
  for (const [repository, group] of groups) {
    for (let at = 0; at < group.length; at += PATHS_PER_CALL) {
      const batch = group.slice(at, at + PATHS_PER_CALL);
      const git = repository ? await askGit(repository, batch) : undefined;
      for (const folder of batch) {
        const marked = isMarked(folder, await readdir(folder).catch(() => []));
        if (!git?.tracked.has(folder) && (marked || git?.ignored.has(folder))) generated.add(folder);
        if (git?.failed) unsure.add(folder);
      }
    }
  }
  return { generated, unsure };
}
