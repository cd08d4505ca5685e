/** Bundles the programs that specs give to brood, with their packages, so that each starts from one file. */
import { existsSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';

/** The spec runner names a folder that all its files share. */
let folder = process.env.SPEC_BUNDLES;

/** The path of the bundle of a program, which is made at the first call. */
export function bundled(source: string): string {
  if (!folder) {
    folder = mkdtempSync(join(tmpdir(), 'brood-bundles-'));
    process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
  }
  const file = join(folder, basename(source).replace(/\.ts$/, '.mjs'));
  if (existsSync(file)) return file;
  // Another spec may be making it, or starting it.
  const outfile = `${file}.${process.pid}`;
  const { buildSync } = createRequire(import.meta.url)('esbuild');
  buildSync({ entryPoints: [source], outfile, bundle: true, format: 'esm', platform: 'node' });
  renameSync(outfile, file);
  return file;
}
