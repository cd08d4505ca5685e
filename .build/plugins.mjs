import { readFile } from 'node:fs/promises';

/** The plugins that have changed no file yet, in any bundle. */
const idle = new Set();

/** Fails the build if a file that a plugin changes has moved, which would otherwise only make brood slower. */
export function checkPluginsApplied() {
  if (idle.size > 0)
    throw new Error(`No bundled file matches ${[...idle].join(', ')} in .build/plugins.mjs. Correct or remove it.`);
}

/** A plugin that gives each file that `filter` matches the contents that `load` returns. */
function replacing(name, filter, load) {
  idle.add(name);
  return {
    name,
    setup(build) {
      build.onLoad({ filter }, async ({ path }) => {
        idle.delete(name);
        return { contents: await load(path, build) };
      });
    },
  };
}

/** A plugin that replaces pieces of text in a file, and fails the build if one is no longer there. */
function patching(name, filter, replacements) {
  return replacing(name, filter, async (path) => {
    let source = await readFile(path, 'utf8');
    for (const [piece, replacement] of Object.entries(replacements)) {
      if (!source.includes(piece)) throw new Error(`${path} no longer holds ${piece}. Correct ${name}, or remove it.`);
      source = source.replace(piece, replacement);
    }
    return source;
  });
}

/** libsql's loader tells glibc from musl by a full diagnostic report, which takes 8 ms. Its other dependency reads one file. */
export const quickLibc = patching('quickLibc', /@neon-rs[\\/]load[\\/]dist[\\/]index\.js$/, {
  'return isGlibc()': "return require('detect-libc').familySync() === 'glibc'",
});

/** Piscina's worker loads Node's performance modules into every thread, for timings that brood turns off. */
export const leanWorker = patching('leanWorker', /piscina[\\/]dist[\\/]worker\.js$/, {
  'require("node:perf_hooks")': 'globalThis',
});

/** undici's client loads `node:http` for one constant, and HTTP/2 and forms, which brood does not use. That takes 5 ms. */
export const leanUndici = [
  replacing('leanUndici (h2)', /undici[\\/]lib[\\/]dispatcher[\\/]client-h2\.js$/, () => ''),
  patching('leanUndici (h1)', /undici[\\/]lib[\\/]dispatcher[\\/]client-h1\.js$/, {
    "require('../web/fetch/body.js')": '{}',
    // It also hangs up on a `100 Continue` that it did not ask for, which RFC 9110 has a client accept.
    'if (statusCode === 100) {': 'if (false) {',
  }),
  patching('leanUndici (client)', /undici[\\/]lib[\\/]dispatcher[\\/]client\.js$/, {
    "require('node:http')": '{ maxHeaderSize: 16384 }',
  }),
  patching('leanUndici (util)', /undici[\\/]lib[\\/]core[\\/]util\.js$/, { "require('node:http')": '{}' }),
];

/** clipanion opens stdin as it loads, which takes a millisecond. No command reads it from there. */
export const withoutStdin = patching('withoutStdin', /clipanion[\\/]lib[\\/]advanced[\\/]Cli\.js$/, {
  'stdin: process.stdin,': '',
});

/** comlink writes four random numbers in hex for each call's id, which need only differ from the others on its port. */
export const countedCalls = patching('countedCalls', /comlink[\\/]dist[\\/]esm[\\/]comlink\.m?js$/, {
  'function generateUUID() {': 'let calls = 0; const generateUUID = () => ++calls; function randomId() {',
});

/** secretlint's preset holds a large cryptography library, in a chunk of its own, for a rule that brood does not run. */
export const withoutForge = replacing(
  'withoutForge',
  /secretlint-rule-preset-recommend[\\/]module[\\/]index-BDnqZat0\.js$/,
  () => 'export const i = {};',
);

/** A chart needs the supervisor's machine, and none of the code that the machine's actors would call. */
const withoutRuntime = replacing(
  'withoutRuntime',
  /supervisor[\\/]runtime\.ts$/,
  () => 'export const Runtime = undefined;',
);

idle.add('ownZod');
/** Gives brood's own schemas a copy of zod with only what they use. Otherwise they share one with the MCP SDK, which uses it all. */
export const ownZod = {
  name: 'ownZod',
  setup(build) {
    const suffix = '?own';
    build.onResolve(
      { filter: /^(zod\/mini|zod\/v4\/locales\/en\.js|\..*)$/ },
      async ({ path, importer, resolveDir, kind, pluginData }) => {
        const ours = path.startsWith('zod') ? !importer.includes('node_modules') : pluginData === suffix;
        if (!ours) return undefined;
        idle.delete('ownZod');
        const found = await build.resolve(path, { resolveDir, kind, importer: 'node_modules' });
        return { path: found.path, suffix, sideEffects: false };
      },
    );
    build.onLoad({ filter: /[\\/]zod[\\/]/ }, async (file) =>
      file.suffix === suffix ? { contents: await readFile(file.path), pluginData: suffix } : undefined,
    );
  },
};

/** Runs the modules whose exports are plain data, and bundles the data in their place. */
export const precomputed = replacing(
  'precomputed',
  /(built-in-tools|current-limits|cli[\\/]drawings)\.ts$/,
  async (path, build) => {
    const options = { bundle: true, format: 'esm', platform: 'node', external: ['web-worker'], write: false };
    const [{ text }] = (await build.esbuild.build({ ...options, entryPoints: [path], plugins: [withoutRuntime] }))
      .outputFiles;
    const values = await import(`data:text/javascript,${encodeURIComponent(text)}`);
    return Object.entries(values)
      .map(([name, value]) => `export const ${name} = ${JSON.stringify(value)};`)
      .join('\n');
  },
);
