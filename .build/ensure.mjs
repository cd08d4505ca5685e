// Installs and builds whatever is missing or out of date, so that `npm start` and `npm test` work in a fresh clone.
// With --package, which is how npm prepares the package, it always builds, and builds everything.
import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { undoGlobalLink } from './global-link.mjs';

const root = fileURLToPath(new URL('..', import.meta.url));
const packaging = process.argv.includes('--package');
const changedAt = (path) => statSync(join(root, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;

function run(command, ...args) {
  const { status, error } = spawnSync(command, args, { cwd: root, stdio: ['ignore', 2, 2] });
  if (error) console.error(`${command} could not be run: ${error.message}`);
  if (status !== 0) process.exit(status ?? 1);
}

if (packaging) undoGlobalLink(root);
// `prepare` also runs inside an install, which must be left alone. But `npm pack` installs nothing first,
// and `npm install -g` of a git URL passes its flags on, so that the clone gets no packages of its own.
const stale = !packaging && changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json');
const { devDependencies } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
if (stale || Object.keys(devDependencies).some((name) => !changedAt(`node_modules/${name}`))) {
  const here = ['--global=false', '--location=project', `--prefix=${root}`, '--dry-run=false'];
  run('npm', 'ci', ...here, '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error');
}
const sources = ['lib', 'actors', 'cli', '.build'].flatMap((folder) =>
  readdirSync(join(root, folder), { recursive: true }).map((name) => join(folder, name)),
);
const builtAt = changedAt('dist/build.json');
if (packaging || [...sources, 'package-lock.json'].some((path) => changedAt(path) >= builtAt))
  run(process.execPath, '.build/bundle.mjs', ...process.argv.slice(2));
// brood runs without a snapshot too, so a failure here stops nothing.
spawnSync(process.execPath, ['dist/make-snapshot.cjs'], { cwd: root, stdio: 'ignore' });
