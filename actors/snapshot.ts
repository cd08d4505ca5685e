/**
 * Lets a supervisor run under V8 flags. Node keeps its own modules compiled for V8's defaults, so a flag alone would cost
 * 10 ms at each start and again for each thread. A start-up snapshot holds them compiled under the flags. It fits one Node
 * binary, so it is made on the user's machine, and a supervisor that has none runs without the flags.
 */
import { existsSync, statSync } from 'node:fs';
import type { Environment } from '../lib/base/environment.ts';
import { builtFile, thisBuild } from './installation.ts';

const V8_FLAGS = [
  // By default a function learns the shapes of its objects only once it is hot, which most of a supervisor's never are.
  '--no-lazy-feedback-allocation',
  // Fresh memory costs more than collecting, so new objects get a small space, which is used again and again.
  '--min-semi-space-size=2',
  '--max-semi-space-size=2',
  '--no-parallel-scavenge',
  // What a start keeps would otherwise bring on a full collection in the middle of the first burst.
  '--initial-old-space-size=32',
  // By default a regular expression is compiled twice: for an interpreter, and at its next use to machine code.
  '--no-regexp-tier-up',
  // Optimizing undici's HTTP parser, which is WebAssembly, takes a core for 100 ms and 25 MiB, and gains next to nothing.
  '--no-wasm-tier-up',
  '--no-wasm-dynamic-tiering',
  // Node 20 optimizes a function after a few hundred calls, which takes a core in the middle of a burst. Later ones wait.
  ...(process.version.startsWith('v20.') ? ['--interrupt-budget=250000'] : []),
];

/**
 * Where the snapshot of this build and this Node may be: beside the build, or under `home` if that cannot be written.
 * There is no place with NODE_OPTIONS, since Node refuses a snapshot under other V8 flags.
 */
export function snapshotPlaces(home: string, env: Environment): string[] {
  const node = statSync(process.execPath, { throwIfNoEntry: false });
  if (!node || env.NODE_OPTIONS) return [];
  const name = `cache/${thisBuild().builtAt}-${process.version}-${node.size}-${node.mtimeMs}.snapshot`;
  return [builtFile(name), `${home}/${name}`];
}

/** Node's options, both to make a snapshot and to start from it. */
export function optionsFor(snapshot: string): string[] {
  return [...V8_FLAGS, `--snapshot-blob=${snapshot}`];
}

/** Node's options for a supervisor: none, if there is no snapshot. */
export function snapshotOptions(home: string, env: Environment): string[] {
  const snapshot = snapshotPlaces(home, env).findLast((place) => existsSync(place));
  return snapshot ? optionsFor(snapshot) : [];
}

/** This process started from no snapshot, and could have. */
export function lacksSnapshot(home: string): boolean {
  return !V8_FLAGS.every((flag) => process.execArgv.includes(flag)) && snapshotPlaces(home, process.env).length > 0;
}
