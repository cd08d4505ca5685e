// Runs the chunks of a program from V8's code cache. A cache fits one version of Node, so it is written here,
// on the user's machine: beside the chunks if that is allowed, and otherwise under $BROOD_HOME.
const fs = require('node:fs');
const { Script } = require('node:vm');

const folderUrl = require('node:url').pathToFileURL(`${__dirname}/`).href;
const packs = new Map();
const loaded = new Map();
/** Each pack's script, and the size of the cache that it has, by the cache's file. */
const compiled = new Map();
/** The kinds of work that were looked at, so that a cache that cannot be written is not made again after each turn. */
const seen = new Set();
let folder;
let flags;

function attempt(action) {
  try {
    return action();
  } catch {
    return undefined;
  }
}

function cacheFolder(builtAt) {
  const writable = attempt(() => fs.accessSync(__dirname, fs.constants.W_OK) ?? true);
  const home = () => process.env.BROOD_HOME || `${require('node:os').homedir()}/.brood`;
  return `${writable ? __dirname : home()}/cache/${builtAt}-${process.version}-${process.arch}`;
}

/** V8 checks a cache's header and nothing else, so one is never left half written. */
function write(file, bytes) {
  const draft = `${file}.${process.pid}.${Math.random()}`;
  try {
    fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
    fs.writeFileSync(draft, bytes, { mode: 0o600, flush: true });
    fs.renameSync(draft, file);
  } finally {
    fs.rmSync(draft, { force: true });
  }
}

/**
 * A cache holds only the functions that have run. So it is written when there is none, and again the first time that
 * each kind of work has been done. V8 drops the code that has long been idle, so a smaller one replaces nothing.
 */
function keep(kinds) {
  const fresh = kinds.filter((kind) => !seen.has(kind));
  for (const kind of fresh) seen.add(kind);
  const firsts = fresh.map((kind) => `${folder}/${kind}${flags}.done`).filter((file) => !fs.existsSync(file));
  for (const [file, pack] of compiled) {
    if (pack.cached > 0 && firsts.length === 0) continue;
    const bytes = pack.script.createCachedData();
    if (bytes.length <= pack.cached) continue;
    pack.cached = bytes.length;
    write(file, bytes);
  }
  for (const file of firsts) write(file, '');
}

/** The functions of the chunks that a file holds. */
function readPack(name) {
  const filename = `${__dirname}/${name.replace(/\.js$/, '.chunk')}`;
  const cacheFile = `${folder}/${name}${flags}`;
  const cachedData = attempt(() => fs.readFileSync(cacheFile));
  const script = new Script(fs.readFileSync(filename).toString('latin1'), { filename, cachedData });
  compiled.set(cacheFile, { script, cached: cachedData && !script.cachedDataRejected ? cachedData.length : 0 });
  return script.runInThisContext();
}

const requireAny = (id) => (id.startsWith('./') ? load(id.slice(2)) : require(id));

/** `id` is the name of a pack, `#`, and a chunk's position in it. */
function load(id) {
  if (loaded.has(id)) return loaded.get(id).exports;
  const [name, at] = id.split('#');
  if (!packs.has(name)) packs.set(name, readPack(name));
  const chunk = { exports: {} };
  loaded.set(id, chunk);
  packs.get(name)[at](chunk.exports, requireAny, chunk, __dirname, folderUrl + name);
  return chunk.exports;
}

/** A cache fits one set of V8 flags. A program that runs under several names the present one with `flagsNow`. */
module.exports = (name, builtAt, flagsNow) => {
  if (!folder) {
    [folder, flags] = [cacheFolder(builtAt), flagsNow];
    globalThis.keepCompiledCode = (kinds) => attempt(() => keep(kinds));
  }
  return load(name);
};
