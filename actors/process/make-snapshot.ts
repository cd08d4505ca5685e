/** The program that makes the supervisor's start-up snapshot, unless one works. If Node cannot make one, it says nothing. */
import { spawnSync } from 'node:child_process';
import {
  accessSync,
  constants,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { locate } from '../../lib/settings/locations.ts';
import { builtFile } from '../installation.ts';
import { optionsFor, snapshotOptions, snapshotPlaces } from '../snapshot.ts';

const LIMIT_MS = 60_000;
/** An older cache is probably of a build or a Node that has gone. If not, it is made again. */
const KEPT_MS = 7 * 24 * 60 * 60 * 1000;
/** Snapshots, the drafts of makers that were killed, and code caches all begin with their build's time and their Node. */
const CACHE_NAME = /^\d{13}-v\d+\.\d+\.\d+-/;
const LOAD = "for (const name of ['v8', 'net', 'https', 'crypto', 'child_process']) require('node:' + name);";
/** A snapshot can be made without a word and still abort Node, when a thread loads a native module. */
const TRIAL = `${LOAD} new (require('node:worker_threads').Worker)("${LOAD}", { eval: true });`;

/** A snapshot is a heap on disk, so Node is given none of the person's variables. */
function succeeds(args: string[], cwd = '/'): boolean {
  return spawnSync(process.execPath, args, { cwd, env: {}, stdio: 'ignore', timeout: LIMIT_MS }).status === 0;
}

function starts(options: string[]): boolean {
  return options.length > 0 && succeeds([...options, '--eval', TRIAL]);
}

function isWritable(place: string): boolean {
  try {
    mkdirSync(dirname(place), { recursive: true, mode: 0o700 });
    accessSync(dirname(place), constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

function removeOld(folder: string): void {
  for (const name of readdirSync(folder).filter((each) => CACHE_NAME.test(each))) {
    const file = join(folder, name);
    const madeAt = statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    try {
      if (Date.now() - madeAt > KEPT_MS) rmSync(file, { force: true, recursive: true });
    } catch {
      // It is another user's, as after a run with sudo.
    }
  }
}

function make(place: string): void {
  const draft = `${place}.${process.pid}`;
  const scratch = `${draft}.files`;
  const options = optionsFor(draft);
  try {
    mkdirSync(scratch, { recursive: true });
    if (!succeeds([...options, '--build-snapshot', builtFile('snapshot.cjs')], scratch) || !starts(options)) return;
    writeFileSync(draft, readFileSync(draft), { flush: true });
    renameSync(draft, place);
    removeOld(dirname(place));
  } finally {
    for (const path of [draft, scratch]) rmSync(path, { force: true, recursive: true });
  }
}

const { home } = locate(process.cwd(), process.env);
if (!starts(snapshotOptions(home, process.env))) {
  const places = snapshotPlaces(home, process.env);
  // One under `home` comes before any other, so a broken one must go.
  if (places[1] && existsSync(places[1])) rmSync(places[1], { force: true });
  const place = places.find(isWritable);
  if (place) make(place);
}
