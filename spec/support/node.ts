/** How specs start Node. */
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { resolve } from 'node:path';

/**
 * A Node that is built as a shared library, as conda-forge's is, lacks the start-up snapshot that others have built in,
 * and takes twice as long to start. For such a Node this makes an empty one in `folder`, and gives the flag that uses it.
 */
export function makeSnapshot(folder: string): string[] {
  if (process.config.variables.node_use_node_snapshot) return [];
  // The path is a word of its own, since another agent's sandbox shows the files that its arguments name.
  const flags = ['--snapshot-blob', resolve(folder, 'node.snapshot')];
  const script = resolve(folder, 'empty.cjs');
  writeFileSync(script, '');
  execFileSync(process.execPath, [...flags, '--build-snapshot', script], { env: {} });
  return flags;
}

/** That flag, if this spec was started with it. V8 refuses a code cache from another snapshot, so pass it on to brood. */
export const NODE_FLAGS = process.execArgv[0] === '--snapshot-blob' ? process.execArgv.slice(0, 2) : [];

/** The environment in which each Node process first loads this file. */
export const preloading = (file: string) => ({
  NODE_OPTIONS: [...NODE_FLAGS, `--require=${file}`].map((flag) => JSON.stringify(flag)).join(' '),
});
