// esbuild makes a chunk for each set of entries that share code, so a program's start would read over a hundred small
// files, each with its code cache. A pack is one file that holds several chunks. Each still runs only when it is required.
import { basename } from 'node:path';
import { build } from 'esbuild';

/** For each program, its packs in the order of loading: the modules that load together, with all that they import. */
const PACKS = {
  brood: [['cli/main.ts', 'actors/client/starter.ts'], ['cli/dispatch.ts'], ['cli/commands/ask.ts']],
  supervisor: [
    ['actors/process/main.ts'],
    ['actors/process/start.ts'],
    ['lib/providers/openai-chat.ts'],
    ['lib/secrets/output-masker.ts'],
    ['lib/checkpoints/file-tree.ts', 'lib/checkpoints/contents.ts', 'lib/checkpoints/cipher.ts'],
  ],
  thread: [['actors/threads/entry.ts'], ['lib/tools/registry.ts']],
};

/** The packs that begin with these always run whole, so their chunks are linked into one scope. */
const LINKED = ['actors/process/start.ts', 'lib/tools/registry.ts'];

/** Divides a program's chunks into packs, given esbuild's `outputs`. A pack is a list of names, and is named for the first. */
export function packsOf(program, outputs) {
  const left = new Set(Object.keys(outputs));
  const take = (path) => {
    if (!left.delete(path)) return [];
    const imported = outputs[path].imports.filter(({ kind }) => kind === 'import-statement');
    return [basename(path), ...imported.flatMap((each) => take(each.path))];
  };
  const chunkOf = (entry) => {
    const path = Object.keys(outputs).find((each) => outputs[each].entryPoint === entry);
    if (!path) throw new Error(`${entry} begins no chunk of ${program}. Correct .build/packs.mjs.`);
    return path;
  };
  const packs = (PACKS[program] ?? []).map((entries) => entries.map(chunkOf).flatMap(take));
  return [...packs, ...[...left].map((path) => [basename(path)])];
}

/** Gives a function that rewrites a chunk's imports of other chunks as `./PACK#POSITION`, which load.cjs reads. */
export function importsFrom(packs) {
  const places = new Map(packs.flatMap((pack) => pack.map((name, at) => [name, `${pack[0]}#${at}`])));
  return (code) =>
    code.replace(/"\.\/([^"/]+\.js)"/g, (whole, name) => (places.has(name) ? `"./${places.get(name)}"` : whole));
}

/**
 * Moves the code of a pack that runs whole into its first chunk, since a call between chunks goes through a getter.
 * `texts` holds each chunk as an ES module, by name. Gives CommonJS for the others, which only pass its exports on.
 */
export async function link(pack, texts, outputs) {
  const outputOf = (name) => Object.entries(outputs).find(([path]) => basename(path) === name)[1];
  if (!LINKED.includes(outputOf(pack[0]).entryPoint) || pack.length === 1) return new Map();
  const inPack = ({ path, kind }) => kind === 'import-statement' && pack.includes(basename(path));
  const fromMemory = {
    name: 'fromMemory',
    setup(plugin) {
      plugin.onResolve({ filter: /./ }, (found) =>
        inPack(found) ? { path: basename(found.path), namespace: 'chunk' } : { external: true },
      );
      plugin.onLoad({ filter: /./ }, ({ path }) => ({ contents: texts.get(path) }));
    },
  };
  const others = pack.slice(1).map((name, at) => [name, `chunk${at}`]);
  // Few of them are ever asked for by a later chunk, so each one's exports are gathered only then.
  const passOn = ([name, as]) => {
    const getters = outputOf(name).exports.map((each) => `get ${each}() { return ${as}_.${each} }`);
    return `import * as ${as}_ from "./${name}"; export const ${as} = () => ({ ${getters} })`;
  };
  const contents = [`export * from "./${pack[0]}"`, ...others.map(passOn)];
  const { outputFiles } = await build({
    stdin: { contents: contents.join('\n') },
    bundle: true,
    format: 'esm',
    platform: 'node',
    plugins: [fromMemory],
    write: false,
  });
  texts.set(pack[0], outputFiles[0].text);
  return new Map(others.map(([name, as]) => [name, `module.exports=require("./${pack[0]}").${as}()`]));
}
