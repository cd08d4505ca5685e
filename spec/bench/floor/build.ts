/**
 * The floor: the least that a program of brood's shape can do on brood's libraries. It has brood's bundler, code cache,
 * snapshot, thread, store and HTTP client, and no rules, settings, prompt, masking, events or error handling.
 * To run it in another harness: npx tsx spec/bench/floor/build.ts FOLDER
 */
import { resolve } from 'node:path';
import { scratchBuild } from '../scratch-build.ts';

const BUNDLE = '.build/bundle.mjs';

export function buildFloor(folder) {
  return scratchBuild(folder, [
    [BUNDLE, 'cli/main.ts', 'spec/bench/floor/cli.ts'],
    [BUNDLE, 'actors/process/main.ts', 'spec/bench/floor/supervisor.ts'],
    [BUNDLE, 'actors/threads/entry.ts', 'spec/bench/floor/thread.ts'],
    [BUNDLE, '...SIDE_ENTRIES[name]', ''],
    [BUNDLE, 'checkPluginsApplied();', ''],
    ['.build/packs.mjs', 'PACKS[program]', 'undefined'],
  ]);
}

if (process.argv[1] === import.meta.filename) console.log(await buildFloor(resolve(process.argv[2])));
