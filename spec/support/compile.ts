/** Compiles spec files ahead, in one go. A loader in each of their processes would cost a fifth of the suite's time. */
import { existsSync, readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { SourceMap } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build } from 'esbuild';

/** Each module still finds the files that lie beside its source. */
const ownPlace = {
  name: 'import.meta',
  setup(bundler) {
    bundler.onLoad({ filter: /\.tsx?$/ }, async ({ path }) => {
      const place = { url: pathToFileURL(path).href, dirname: dirname(path), filename: path };
      const source = await readFile(path, 'utf8');
      const contents = source.replace(/import\.meta\.(url|dirname|filename)\b/g, (_, key) =>
        JSON.stringify(place[key]),
      );
      return { contents, loader: 'default' };
    });
  },
};

/** Resolves to a function that gives a spec's compiled file. `outdir` must lie where the packages can be found. */
export async function compileSpecs(files: string[], outdir: string) {
  await build({
    entryPoints: files,
    outbase: 'spec',
    outdir,
    outExtension: { '.js': '.mjs' },
    bundle: true,
    // What the product imports late then stays unloaded, with its packages.
    splitting: true,
    packages: 'external',
    platform: 'node',
    format: 'esm',
    sourcemap: 'linked',
    sourcesContent: false,
    plugins: [ownPlace],
    logLevel: 'error',
  });
  return (file: string) => join(outdir, file.replace(/^spec\/(.*)\.tsx?$/, '$1.mjs'));
}

/** Turns the compiled files' positions in stack traces into those of the source, so that only a failure pays for source maps. */
export function withSourcePositions(output: string): string {
  return output.replace(/(file:\/\/\S+\.mjs):(\d+):(\d+)/g, (position, url, line, column) => {
    const file = fileURLToPath(`${url}.map`);
    if (!existsSync(file)) return position;
    const map = new SourceMap(JSON.parse(readFileSync(file, 'utf8')));
    const { fileName, lineNumber, columnNumber } = map.findOrigin(Number(line), Number(column));
    return fileName ? `${fileURLToPath(new URL(fileName, url))}:${lineNumber}:${columnNumber}` : position;
  });
}
