/** Tells whether a build would have to fetch, from the project's manifest and the caches that the sandbox shows. */

import { readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { lineage } from '../authority/paths.ts';
import type { Environment } from '../base/environment.ts';
import { lstatOf } from '../base/stats.ts';
import type { FetchingBuild } from '../records/shell-step.ts';
import { cachesFor } from './caches.ts';
import { namesOrNone } from './host.ts';

const MAX_MANIFEST_BYTES = 2 ** 20;

interface BuildTool {
  manifest: RegExp;
  /** The cache's name in `caches.ts`. */
  cache: string;
  /** What the manifest names directly. Whatever is in doubt is left out, since a build that has all must not ask. */
  wanted(manifest: string): string[];
  holds(cache: string, wanted: string): boolean;
}

const isThere = (cache: string, path: string) => lstatOf(join(cache, path)) !== undefined;

const TOOLS: Record<FetchingBuild['tool'], BuildTool> = {
  cargo: {
    manifest: /^Cargo\.toml$/,
    cache: 'crates',
    wanted: (text) =>
      text
        .split(/^(?=\[)/m)
        .filter((table) => /^\[(workspace\.)?dependencies\]/.test(table) && !text.includes('[patch'))
        .flatMap((table) =>
          table.split('\n').filter((line) => !/\b(path|git|workspace|optional|package)\s*=/.test(line)),
        )
        .flatMap((line) => /^([\w-]+)\s*=\s*["{]/.exec(line)?.[1] ?? []),
    holds: (cache, name) =>
      namesOrNone(join(cache, 'cache')).some((registry) =>
        namesOrNone(join(cache, 'cache', registry)).some((file) => file.startsWith(`${name}-`)),
      ),
  },
  go: {
    manifest: /^go\.mod$/,
    cache: 'go-modules',
    // The cache writes a capital letter as `!` and the small one.
    wanted: (text) =>
      [...text.matchAll(/^(?:require)?[ \t]+(\S+) (v\S+)[ \t\r]*$/gm)]
        .filter(([, module]) => !text.split('\n').some((line) => line.includes('=>') && line.includes(`${module} `)))
        .map(([, module, version]) => `${module}/@v/${version}.mod`.replace(/[A-Z]/g, (it) => `!${it.toLowerCase()}`)),
    holds: (cache, path) => isThere(join(cache, 'cache/download'), path),
  },
  mvn: {
    manifest: /^pom\.xml$/,
    cache: 'maven',
    wanted(text) {
      const used = text.replace(/<!--.*?-->|<(dependencyManagement|profiles|build|reporting)>.*?<\/\1>/gs, '');
      const named = [...used.matchAll(/<dependency>\s*<groupId>([\w.-]+)<\/groupId>\s*<artifactId>([\w.-]+)</g)];
      // A module's neighbours are built with it, and are in no cache.
      const outside = named.filter(([, group]) => !used.split('<dependencies>')[0]?.includes(`>${group}<`));
      return [
        'org/apache/maven/plugins',
        ...outside.map(([, group = '', name]) => `${group.replaceAll('.', '/')}/${name}`),
      ];
    },
    holds: isThere,
  },
  gradle: {
    manifest: /^build\.gradle(\.kts)?$/,
    cache: 'gradle',
    wanted: (text) =>
      [...text.matchAll(/^\s*(?:implementation|api)[ (]["']([\w.-]+):([\w.-]+)[:"']/gm)].map(
        ([, group, name]) => `${group}/${name}`,
      ),
    holds: (cache, path) => isThere(join(cache, 'modules-2/files-2.1'), path),
  },
};

/** `state` is the sandbox's own folder, in which the workspace's caches are. */
export function lacksPackages({ tool, folder }: FetchingBuild, env: Environment, state: string): boolean {
  const { manifest, cache, wanted, holds } = TOOLS[tool];
  const file = lineage(folder)
    .flatMap((above) => namesOrNone(above).flatMap((name) => (manifest.test(name) ? join(above, name) : [])))
    .at(-1);
  const stats = file === undefined ? undefined : lstatOf(file);
  if (!file || !stats?.isFile() || stats.size > MAX_MANIFEST_BYTES || isThere(dirname(file), 'vendor')) return false;
  const folders = cachesFor({ command: tool, env, network: false, root: folder, kept: join(state, 'caches') })
    .caches.filter(({ own }) => basename(own) === cache)
    .flatMap(({ path, own }) => [path, own]);
  return wanted(readFileSync(file, 'utf8')).some((name) => !folders.some((each) => holds(each, name)));
}
