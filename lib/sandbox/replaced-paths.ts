/** How the mounts of a long-running sandbox fall behind the workspace. */

import { dirname } from 'node:path';
import { isWithin } from '../authority/paths.ts';
import { lstatOf } from '../base/stats.ts';
import { ruleFor, type SandboxPolicy } from './policy.ts';
import { survey } from './survey.ts';

/** Dev servers keep the certificates that they make for themselves there. */
const DEPENDENCIES = /\/(node_modules|site-packages)\//;

function identityOf(path: string): string {
  const stats = lstatOf(path);
  return `${stats?.ino} ${stats?.birthtimeMs}`;
}

/**
 * bubblewrap guards a path with a mount, which the kernel drops when the file is replaced or deleted from outside.
 * Gives the function that finds the secrets and protected paths of the workspace to which that has happened since.
 */
export function watchGuardedPaths({ rules }: SandboxPolicy, except: readonly string[] = []): () => string[] {
  const guarded = [...rules].flatMap(([path, access]) =>
    access !== 'write' && ruleFor(rules, dirname(path)) === 'write' && !except.includes(path) ? path : [],
  );
  const before = guarded.map(identityOf);
  return () => guarded.filter((path, at) => identityOf(path) !== before[at]);
}

/** Gives the function that finds the workspace's secret files that are new, and so have no mount. */
export async function watchNewSecrets({ root, home }: SandboxPolicy): Promise<() => Promise<string[]>> {
  const secrets = async (): Promise<string[]> =>
    (await survey(root, home)).secrets.filter(
      (path) => isWithin(root, path) && !DEPENDENCIES.test(path.slice(root.length)),
    );
  const known = new Set(await secrets());
  return async () => (await secrets()).filter((path) => !known.has(path));
}
