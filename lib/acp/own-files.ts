/** What of the person's machine an agent's sandbox shows: its program, and its own settings. */
import { mkdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { isWithin } from '../authority/paths.ts';
import type { Environment } from '../base/environment.ts';
import { lstatOf, statOf } from '../base/stats.ts';
import type { AgentProgram } from '../providers/exchange.ts';
import { existing, expandPaths } from '../sandbox/host.ts';

export interface OwnFiles {
  writable: string[];
  readable: string[];
  /** They say what runs later, outside any sandbox, so the agent can read them and not change them. */
  guarded: string[];
  nests?: boolean;
}

const SETTINGS = /\/\w+\.(json|toml)$/;
const SCRIPT = /\.((ba|z)?sh|py|[cm]?[jt]s|rb|pl)$/;

/** A program of an npm package needs the packages beside it. */
function installationOf(file: string): string {
  return /^.*?\/node_modules(?=\/)/.exec(file)?.[0] ?? file;
}

/**
 * What is missing cannot be mounted read-only, so folders and settings files are made, empty. Any other could hide a file
 * that the agent reads in its absence. The sandbox watches for those, as for any protected path.
 */
function makeEmpty(path: string, named: string): void {
  if (lstatOf(path) || !(named.endsWith('/') || SETTINGS.test(named))) return;
  if (named.endsWith('/')) mkdirSync(path, { recursive: true, mode: 0o700 });
  else writeFileSync(path, named.endsWith('.json') ? '{}\n' : '', { flag: 'a', mode: 0o600 });
}

/** The scripts in its own folders that a settings file names, such as a status line's. One in a subfolder stands for that. */
function scriptsNamedIn(settings: string, folders: string[], env: Environment): string[] {
  if (!statOf(settings)?.isFile()) return [];
  const words = readFileSync(settings, 'utf8')
    .replace(/\\"|[{}]/g, '')
    .split(/[\s"'`;|&()<>=,\\]+/);
  return expandPaths(words, env).flatMap((path) => {
    const stats = folders.some((folder) => isWithin(folder, path)) ? statOf(path) : undefined;
    if (!stats?.isFile() || !(SCRIPT.test(path) || stats.mode & 0o111)) return [];
    return folders.includes(dirname(path)) ? path : dirname(path);
  });
}

/** Makes the agent's folders if they are missing. `command` is its program's path. */
export function ownFiles(program: AgentProgram, command: string, env: Environment): OwnFiles {
  const writable = expandPaths(program.folders, env);
  for (const folder of writable) if (!lstatOf(folder)) mkdirSync(folder, { recursive: true, mode: 0o700 });
  const guarded = (program.guarded ?? []).flatMap((named) =>
    expandPaths([named], env).map((path) => {
      makeEmpty(path, named);
      return path;
    }),
  );
  for (const settings of guarded.filter((path) => SETTINGS.test(path)))
    guarded.push(...scriptsNamedIn(settings, writable, env));
  for (const [named, text] of Object.entries(program.seeds ?? {}))
    for (const path of expandPaths([named], env)) if (!lstatOf(path)) writeFileSync(path, text);
  const scripts = existing(program.args.filter((arg) => arg.startsWith('/'))).filter((path) => lstatOf(path)?.isFile());
  const programs = [realpathSync(command), process.execPath, ...scripts].map(installationOf);
  const beside = guarded.filter((path) => !writable.some((folder) => isWithin(folder, dirname(path))));
  return { writable, readable: [...writable, ...beside, ...programs], guarded, nests: program.nestsSandbox };
}
