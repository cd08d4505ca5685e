// Builds dist/. Each program is split into chunks, so that it reads only the code that it runs,
// and each chunk is made CommonJS, which is the only kind that Node 20 can start from a code cache.
// With --package it adds the declarations and the licences.
import { chmodSync, copyFileSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build as esbuild, transform } from 'esbuild';
import { writeDeclarations, writeLicences } from './package.mjs';
import { importsFrom, link, packsOf } from './packs.mjs';
import {
  checkPluginsApplied,
  countedCalls,
  leanUndici,
  leanWorker,
  ownZod,
  precomputed,
  quickLibc,
  withoutForge,
  withoutStdin,
} from './plugins.mjs';

const root = fileURLToPath(new URL('..', import.meta.url));
const out = join(root, `dist.${process.pid}`);
const { version } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));

const packaging = process.argv.includes('--package');

const PROGRAMS = {
  brood: 'cli/main.ts',
  supervisor: 'actors/process/main.ts',
  thread: 'actors/threads/entry.ts',
  'make-snapshot': 'actors/process/make-snapshot.ts',
  markdown: 'actors/pipeline/markdown-thread.ts',
  // Piscina starts its threads from a file of this name beside it.
  worker: 'node_modules/piscina/dist/worker.js',
};
/** Further entries, which share the chunks of a program. */
const SIDE_ENTRIES = { supervisor: { host: 'actors/library/host.ts' } };

const common = {
  absWorkingDir: root,
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.20',
  mainFields: ['module', 'main'],
  outdir: out,
  external: ['@vscode/ripgrep', '@keyv/postgres', 'pg', '@libsql/*', '@napi-rs/nice', 'bun:sqlite', 'better-sqlite3'],
  define: { 'process.env.NODE_ENV': '"production"' },
  logLevel: 'warning',
};

/** What load.cjs gives each chunk. */
const PARAMETERS = 'exports,require,module,__dirname,__fileUrl';
/** esbuild leaves regular expressions as they are, and a chunk is read as one byte for each character. */
const ascii = (code) =>
  code.replace(/[\u0080-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);

const LOADER = readFileSync(join(root, '.build/load.cjs'), 'utf8');

const bundled = new Set();

async function build(options) {
  const result = await esbuild({ metafile: packaging, ...options });
  for (const { inputs } of Object.values(result.metafile?.outputs ?? {}))
    for (const path of Object.keys(inputs)) bundled.add(path);
  return result;
}

const toCommonJs = (text) =>
  transform(text, {
    format: 'cjs',
    platform: 'node',
    target: 'node20.20',
    supported: { 'dynamic-import': false },
    define: { 'import.meta.url': '__fileUrl' },
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 400,
  });

async function program(name, entry) {
  const entries = Object.entries({ [name]: entry, ...SIDE_ENTRIES[name] });
  const { outputFiles, metafile } = await build({
    ...common,
    metafile: true,
    entryPoints: entries.map(([each, file]) => ({ in: file, out: `${each}.main` })),
    chunkNames: `${name}.[name]-[hash]`,
    plugins: [leanWorker, quickLibc, ownZod, precomputed, withoutForge, ...leanUndici, withoutStdin, countedCalls],
    write: false,
  });
  const packs = packsOf(name, metafile.outputs);
  const withPackedImports = importsFrom(packs);
  const texts = new Map(outputFiles.map(({ path, text }) => [basename(path), text]));
  for (const pack of packs) {
    const stubs = await link(pack, texts, metafile.outputs);
    const functions = pack.map(async (each) => {
      const { code } = await toCommonJs(withPackedImports(stubs.get(each) ?? texts.get(each)));
      return `(function(${PARAMETERS}){${ascii(code)}\n})`;
    });
    writeFileSync(join(out, pack[0].replace(/\.js$/, '.chunk')), `[${await Promise.all(functions)}]`);
  }
  for (const [each] of entries) writeLauncher(each);
}

function writeLauncher(name) {
  const launcher = join(out, name === 'worker' ? 'worker.js' : `${name}.cjs`);
  // Each file that Node must find and read costs a millisecond, so a program's launcher holds the loader itself.
  const loader = ['brood', 'supervisor'].includes(name) ? LOADER : "module.exports = require('./load.cjs');\n";
  // A supervisor and its threads have other flags with a snapshot than without. The CLI saves loading `v8`.
  const flags = name === 'brood' ? "''" : "'.' + require('node:v8').cachedDataVersionTag()";
  writeFileSync(
    launcher,
    `#!/usr/bin/env node\n${loader}module.exports = module.exports('${name}.main.js#0', ${builtAt}, ${flags});\n`,
  );
  chmodSync(launcher, 0o755);
}

/** An ES module, for other programs to import. */
function library() {
  return build({
    ...common,
    entryPoints: { index: 'actors/index.ts' },
    chunkNames: 'index.[name]-[hash]',
    outExtension: { '.js': '.mjs' },
    plugins: [quickLibc, withoutForge, ...leanUndici],
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 400,
    banner: {
      js: "import{createRequire as __createRequire}from'node:module';import{fileURLToPath as __toPath}from'node:url';const require=__createRequire(import.meta.url),__dirname=__toPath(new URL('.',import.meta.url));",
    },
  });
}

/** The debugger's script and styles, for a browser. */
function page() {
  const entryPoints = ['main.tsx', 'page.css'].map((name) => ({ in: `cli/debugger/page/${name}`, out: 'page' }));
  return build({ ...common, entryPoints, platform: 'browser', target: 'es2023', splitting: false, minify: true });
}

const builtAt = Date.now();
mkdirSync(out);
try {
  await Promise.all([page(), ...Object.entries(PROGRAMS).map(([name, entry]) => program(name, entry)), library()]);
  checkPluginsApplied();
  if (packaging) {
    writeDeclarations(root, out);
    writeLicences(root, out, bundled);
  }
  copyFileSync(join(root, 'node_modules/quickjs-wasi/quickjs.wasm'), join(out, 'quickjs.wasm'));
  copyFileSync(join(root, '.build/load.cjs'), join(out, 'load.cjs'));
  copyFileSync(join(root, '.build/snapshot.cjs'), join(out, 'snapshot.cjs'));
  writeFileSync(join(out, 'package.json'), '{"type":"commonjs"}\n');
  writeFileSync(join(out, 'build.json'), `${JSON.stringify({ version, builtAt })}\n`);
  rmSync(join(root, 'dist'), { recursive: true, force: true });
  renameSync(out, join(root, 'dist'));
} finally {
  rmSync(out, { recursive: true, force: true });
}
