// The package is packed from a copy of the checkout, so the dist/ that other specs use is left alone.
import { execFile } from 'node:child_process';
import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { test } from 'uvu';
import * as assert from 'uvu/assert';
import { inWorkspace, outputsOf, stepOf, subagent, taskOf } from '../support/workspace.ts';

const checkout = join(import.meta.dirname, '../..');
const base = realpathSync(mkdtempSync(join(tmpdir(), 'brood-package-')));
const [source, app] = [join(base, 'source'), join(base, 'app')];
const installed = join(app, 'node_modules/brood');
const text = (...path) => readFileSync(join(...path), 'utf8');
const manifest = JSON.parse(text(checkout, 'package.json'));
let packed;

const run = (command, args, options) =>
  promisify(execFile)(command, args, { timeout: 90_000, ...options }).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });

test.before(async () => {
  for (const name of ['package.json', 'tsconfig.json', '.build', 'lib', 'actors', 'cli', 'docs'])
    cpSync(join(checkout, name), join(source, name), { recursive: true });
  symlinkSync(join(checkout, 'node_modules'), join(source, 'node_modules'));
  // GOGC has esbuild collect its garbage less often.
  const env = { PATH: process.env.PATH, HOME: base, GOGC: '800' };
  const { stdout } = await run('npm', ['pack', '--json', '--offline', '--no-update-notifier'], { cwd: source, env });
  [packed] = Object.values(JSON.parse(stdout));
  mkdirSync(installed, { recursive: true });
  await run('tar', ['-xzf', join(source, packed.filename), '-C', installed, '--strip-components=1']);
  // What npm would install, without a registry: the dependencies, and the scope of libsql's binaries.
  for (const name of [...Object.keys(manifest.dependencies), '@libsql']) {
    mkdirSync(dirname(join(app, 'node_modules', name)), { recursive: true });
    symlinkSync(join(checkout, 'node_modules', name), join(app, 'node_modules', name));
  }
});
test.after(() => rmSync(base, { recursive: true, force: true }));

function warehouse(request) {
  if (stepOf(request) > 0) return { text: outputsOf(request).map((output) => JSON.parse(output).result ?? output)[0] };
  const count = { name: 'count_stock', args: { item: 'Bolts' } };
  return { calls: [taskOf(request) === 'count' ? count : subagent({ create: { name: 'clerk', prompt: 'count' } })] };
}

test(
  'the program in the docs compiles strictly and runs against the packed package',
  inWorkspace({ script: warehouse }, async (w) => {
    const [program, ...fragments] = [...text(checkout, 'docs/library.md').matchAll(/```ts\n(.*?)```/gs)].map(
      (m) => m[1],
    );
    writeFileSync(join(app, 'program.mts'), program);
    writeFileSync(
      join(app, 'typed.mts'),
      `import type { Brood } from 'brood';
      import { z } from 'zod';
      declare const brood: Brood;
      let savedCursor = 0;
      ${fragments.join('')}
      // @ts-expect-error
      await brood.lifecycle({ id: 'a', action: 'explode' });
      // @ts-expect-error
      await brood.serveTool({ name: 'a', description: 'a', reads: true, schema: z.object({ n: z.number() }), run: ({ n }) => n.length });`,
    );
    const strict = ['--strict', '--exactOptionalPropertyTypes', '--module', 'nodenext', '--target', 'es2022'];
    const tsc = join(checkout, 'node_modules/typescript/bin/tsc');
    await run(process.execPath, [tsc, ...strict, 'program.mts', 'typed.mts'], { cwd: app });

    const { stdout } = await run(process.execPath, [join(app, 'program.mjs')], { cwd: w.root, env: w.env });
    assert.is(stdout, '12\nroot idle\nclerk completed\n');
    assert.not(await w.pid());
  }),
);

test(
  'the packed command runs the demo, and names the packages that PostgreSQL needs',
  inWorkspace({ files: { 'a/one.js': '// TODO: one\n', 'b/two.js': 'two();\n' } }, async (w) => {
    const brood = (...args) => run(join(installed, manifest.bin.brood), args, { cwd: w.root, env: w.env });
    assert.is(JSON.parse((await brood('demo', '--json')).stdout).ok, true);
    assert.match(await brood('run', 'migrate').catch((error) => error.message), 'args needs "files"');
    assert.ok(text(installed, manifest.exports['./workflow'].types));
    assert.match((await brood('chart', '--format', 'svg')).stdout, 'data-state="turn.requesting.asking"');
    // The supervisor that `run` started still has the old store.
    await brood('stop');
    w.configure({ store: `postgres://spec@${new URL(w.server.url).host}/none` });
    assert.match(await brood('tree').catch((error) => error.message), 'npm install @keyv/postgres pg');
  }),
);

test('the package holds the licences of what is bundled, and no source or cache', () => {
  const licences = text(installed, 'dist/THIRD-PARTY-LICENCES.txt').split(/^={80}\n/m);
  for (const name of ['xstate', 'piscina', 'comlink', 'keyv', '@keyv/sqlite', 'clipanion', 'zod'])
    assert.match(licences.find((section) => section.startsWith(`${name} `)) ?? '', /copyright/i, name);
  const unwanted = /^(?!dist\/|docs\/|package\.json$)|^dist\/cache|(?<!\.d)\.tsx?$/;
  assert.equal(
    packed.files.filter(({ path }) => unwanted.test(path)),
    [],
  );
});

test.run();
