// Runs every spec file in a process of its own, a few at a time. Arguments keep only the paths that hold one of them.
// With none, it runs all but the long specs, and `--long` runs just those.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, rmSync, statSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join, resolve } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { compileSpecs, withSourcePositions } from './support/compile.ts';
import { makeSnapshot } from './support/node.ts';

const FILE_LIMIT_MS = 240_000;
/** With these, a run would take over five minutes on a slow machine with two cores. */
const LONG = ['spec/soak/', 'spec/cli/debugger/', 'spec/cli/package.spec.ts', 'spec/cli/threads.spec.ts'];
const filters = process.argv.slice(2).flatMap((word) => (word === '--long' ? LONG : word));
const holdsAny = (path, parts) => parts.some((part) => path.includes(part));
// Specs never skip themselves. A few of them may need none of the programs, so a choice by path does not insist.
const chosenByPath = process.argv.slice(2).some((word) => word !== '--long');
if (!chosenByPath && spawnSync('.ci/programs', { stdio: 'inherit' }).status !== 0) process.exit(1);
const files = readdirSync('spec', { recursive: true, encoding: 'utf8' })
  .map((name) => join('spec', name))
  .filter(
    (path) => /\.spec\.tsx?$/.test(path) && (filters.length > 0 ? holdsAny(path, filters) : !holdsAny(path, LONG)),
  )
  // Those that start processes take longest, so they go first.
  .sort(
    (a, b) =>
      Number(a.startsWith('spec/lib')) - Number(b.startsWith('spec/lib')) || statSync(b).size - statSync(a).size,
  );
// Specs reach only loopback, and reading a bundle of certificates doubles the time that Node takes to start.
const { NODE_EXTRA_CA_CERTS: _, ...env } = process.env;
mkdirSync('node_modules/.cache', { recursive: true });
const outdir = mkdtempSync('node_modules/.cache/specs-');
const compiledFile = await compileSpecs(files, outdir);
const flags = makeSnapshot(outdir);
let passed = 0;
let failed = 0;

async function runFile(path) {
  const began = Date.now();
  const child = spawn(process.execPath, [...flags, compiledFile(path)], {
    env: { ...env, SPEC_BUNDLES: resolve(outdir), NODE_COMPILE_CACHE: resolve(outdir, 'code') },
    stdio: ['ignore', 'pipe', 'pipe'],
    timeout: FILE_LIMIT_MS,
  });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (output += chunk));
  const [code, signal] = await once(child, 'close');
  const figure = (name) =>
    Number(new RegExp(`^  ${name}: +(\\d+)$`, 'm').exec(stripVTControlCharacters(output))?.[1] ?? 0);
  // A file that crashes, hangs or runs nothing has failed, whatever it printed.
  const failures = Math.max(
    figure('Total') - figure('Passed') + figure('Skipped'),
    code === 0 && figure('Total') > 0 ? 0 : 1,
  );
  passed += figure('Passed');
  failed += failures;
  console.log(
    `${failures ? 'FAIL' : 'ok  '} ${path} (${figure('Passed')}, ${((Date.now() - began) / 1000).toFixed(1)} s)`,
  );
  if (failures) console.log(`${withSourcePositions(output)}${signal ? `\nKilled by ${signal}.` : ''}`);
}

const queue = files.values();
const lanes = Array.from({ length: Math.min(8, availableParallelism() + 1) }, async () => {
  for (const path of queue) await runFile(path);
});
await Promise.all(lanes);
rmSync(outdir, { recursive: true });
console.log(`${passed} passed, ${failed} failed`);
process.exitCode = failed > 0 || passed === 0 ? 1 : 0;
