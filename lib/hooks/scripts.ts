/** Finds the files of the workspace that a hook's command would run, so that trust can cover what they hold. */
import { hash } from 'node:crypto';
import { readFileSync, type Stats } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { expandTilde, isWithin, resolvePath } from '../authority/paths.ts';
import { fieldsOf } from '../base/forgiving.ts';
import { stampOf } from '../base/stats.ts';
import type { Reading } from '../setup/reading.ts';
import { commandLineOf, type Hook } from './hook.ts';
import { runsInlinePython, shadowingModules } from './python-modules.ts';

const MAX_SCRIPTS = 200;
/** A larger file is a program, and is hashed but not searched. */
const MAX_SEARCHED_BYTES = 256 * 1024;
/** A longer line is minified code or data. */
const MAX_LINE_CHARS = 2000;
const MAX_HASHED_BYTES = 16 * 2 ** 20;
const SCRIPT = /\.((ba|z)?sh|py|[cm]?[jt]s|rb|pl|php|lua|go|awk|jq)$/;
const INTERPRETER = /(^|\/)((ba|z|da)?sh|source|\.|python[\d.]*|node|deno|bun|tsx|ruby|perl|php|run|exec)$/;
const LOADS =
  /\b(source|import|from|require\w*|exec\w*|spawn\w*|run|bash|sh|python3?|node|tsx|ruby)\b|^\s*\.\s|^\s*["']?[$./\0]/;
/** Stands for the workspace within a word, since its own path may hold spaces. */
const ROOT = '\0';
const PROJECT_DIR = /\$\{?CLAUDE_PROJECT_DIR(:?-[^}]*)?\}?/g;
const SKILL_DIR = /\$\{?CLAUDE_SKILL_DIR\}?/g;
const HOME = /^(~|\$HOME|\$\{HOME\})(?=\/)/;
const TOP_LEVEL = /\$\(git rev-parse --show-toplevel[^)]*\)|\$\{?PWD\}?|\$\(pwd\)/g;
/** Programs that run what a file of the project says. */
const TASK_FILES: [RegExp, string[]][] = [
  [/(?:^|[;&|(]|then|else|do|if|exec)[ \t]{0,40}((npm|bun) +(run|test|start)|(pnpm|yarn) +\w)/m, ['package.json']],
  [/(?:^|[;&|(]|then|else|do|if|exec)[ \t]{0,40}make\b/m, ['GNUmakefile', 'makefile', 'Makefile']],
  [/(?:^|[;&|(]|then|else|do|if|exec)[ \t]{0,40}just\b/m, ['justfile', 'Justfile']],
];

export interface ScriptFolders {
  workspace: string;
  /** Where the hook runs: the workspace, or a worktree. */
  cwd: string;
  /** The person's own folders, which may lie in the workspace. */
  own: readonly string[];
  /** The person's home folder. */
  user?: string;
}

/** A line's words, without those that it redirects to. Quoted text is given whole too, for a name with spaces. */
function wordsOf(line: string): string[] {
  const text = line.replace(PROJECT_DIR, ROOT).replace(TOP_LEVEL, '.');
  const bare = text.replace(/["']/g, '').replace(/>>?\s*[^\s;&|]+/g, ' ');
  const quoted = [...text.matchAll(/"([^"]* [^"]*)"|'([^']* [^']*)'/g)].map(
    ([, double, single]) => double ?? single ?? '',
  );
  return [...(bare.match(/[^\s;&|()<>=,`]+/g) ?? []), ...quoted];
}

/** The files that a word of an import may mean. */
function moduleFiles(word: string, line: string): string[] {
  if (word.startsWith('.') && word.includes('/'))
    return [
      word,
      ...['.js', '.ts', '.cjs', '.mjs', '.rb', '/index.js', '/index.ts'].map((end) => word.replace(/\.js$/, '') + end),
    ];
  if (!/^\s*(import|from)\s[^'"]*$|\s-m\s/.test(line) || !/^[\w.]+$/.test(word)) return [word];
  const path = word.replace(/^\.+/, '').replaceAll('.', '/');
  const from = /^\s*from\s+\.*([\w.]*)/.exec(line)?.[1]?.replaceAll('.', '/');
  return [word, `${path}.py`, `${path}/__init__.py`, `${path}/__main__.py`, ...(from ? [`${from}/${path}.py`] : [])];
}

/** A file that is huge or cannot be read is known by its stamp, which any change to it alters. */
function contentOf(path: string, stats: Stats): Buffer {
  const stamp = Buffer.from(stampOf(stats));
  try {
    return stats.size > MAX_HASHED_BYTES ? stamp : readFileSync(path);
  } catch {
    return stamp;
  }
}

/** By name within the workspace: a digest of each script that the command names, and of those that they name in turn. */
export function scriptsOf(
  hook: Hook,
  { workspace, cwd, own, user = '' }: ScriptFolders,
  reading: Reading,
): Map<string, string> {
  const found = new Map<string, string>();
  const queue: { text: string; folder: string }[] = [];
  const rootOf = (path: string): string | undefined => [cwd, workspace].find((root) => isWithin(root, path));

  function take(path: string, isScript: (mode: number) => boolean): void {
    const root = rootOf(path);
    if (!root || found.size >= MAX_SCRIPTS || found.has(relative(root, path))) return;
    const stats = own.some((folder) => isWithin(folder, path)) ? undefined : reading.stat(path);
    if (!stats?.isFile() || !isScript(stats.mode)) return;
    const bytes = contentOf(path, stats);
    // Adding a dependency changes no script.
    const tasks = path.endsWith('/package.json') && JSON.stringify(fieldsOf(bytes.toString())?.scripts ?? {});
    found.set(relative(root, path), hash('sha256', tasks || bytes));
    if (SCRIPT.test(path) || bytes.subarray(0, 2).toString() === '#!') {
      const searched = bytes.length <= MAX_SEARCHED_BYTES && !path.includes('/node_modules/');
      if (searched) queue.push({ text: bytes.toString(), folder: dirname(resolvePath(path, '/').real) });
    }
  }
  const resolveIn = (word: string, folders: readonly string[]): string[] =>
    word.startsWith(ROOT)
      ? [join(workspace, word.slice(1))]
      : folders.map((folder) => resolve(folder, expandTilde(word.replaceAll(ROOT, ''))));
  function takeTaskFiles(text: string, folders: readonly string[]): void {
    const names = TASK_FILES.flatMap(([runs, files]) => (runs.test(text) ? files : []));
    for (const name of names) for (const path of resolveIn(name, folders)) take(path, () => true);
  }

  const skill = `$CLAUDE_PROJECT_DIR/${relative(workspace, hook.env.CLAUDE_SKILL_DIR ?? workspace)}`;
  const line = commandLineOf(hook).replace(SKILL_DIR, () => skill);
  const words = [
    ...wordsOf(line),
    ...(hook.args ?? []).map((arg) => arg.replace(SKILL_DIR, () => skill).replace(PROJECT_DIR, ROOT)),
  ];
  const folders = [cwd, ...words.flatMap((word, at) => (words[at - 1] === 'cd' ? resolveIn(word, [cwd]) : []))];
  for (const [at, word] of words.entries()) {
    for (const path of moduleFiles(word, line).flatMap((name) => resolveIn(name, folders))) {
      const isRun = (mode: number): boolean => word.includes('/') && (mode & 0o111) !== 0;
      take(path, (mode) => SCRIPT.test(path) || isRun(mode) || INTERPRETER.test(words[at - 1] ?? ''));
    }
  }
  takeTaskFiles(line, folders);

  for (const { text, folder } of queue) {
    // A script also names files that it only guards or formats. Those lie elsewhere, on lines that load nothing.
    const isBeside = (path: string): boolean => rootOf(folder) !== folder && isWithin(folder, path);
    for (const each of text.split('\n').filter((some) => some.length <= MAX_LINE_CHARS && !/^\s*(#|\/\/)/.test(some))) {
      const loads = LOADS.test(each);
      const names = wordsOf(each).flatMap((word) => moduleFiles(word.replace(/^(\$\{?\w+\}?)?\/(?=.)/, ''), each));
      for (const path of names.filter((name) => SCRIPT.test(name)).flatMap((name) => resolveIn(name, [folder, cwd])))
        if (loads || isBeside(path)) take(path, () => true);
    }
    takeTaskFiles(text, [cwd]);
  }

  const named = words
    .filter((word) => word.includes('/'))
    .flatMap((word) =>
      resolveIn(
        word.replace(HOME, () => user),
        [cwd],
      ),
    );
  const outer = named
    .filter((path) => !rootOf(path) || own.some((folder) => isWithin(folder, path)))
    .flatMap((path) => {
      const stats = reading.stat(path);
      const isScript = stats?.isFile() && (SCRIPT.test(path) || (stats.mode & 0o111) !== 0);
      return stats && isScript && stats.size <= MAX_SEARCHED_BYTES ? contentOf(path, stats).toString() : [];
    });
  if ([line, ...outer, ...queue.map(({ text }) => text)].some(runsInlinePython) && reading.stat(cwd)) {
    for (const name of shadowingModules(cwd)) take(join(cwd, name), () => true);
  }
  return found;
}
