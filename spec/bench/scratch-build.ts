import { execFile } from 'node:child_process';
import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';

const checkout = join(import.meta.dirname, '../..');

/** Builds a copy of the checkout in `folder`, and gives its command. Each edit is a file, a piece of it, and what replaces that. */
export async function scratchBuild(folder, edits) {
  for (const name of ['package.json', 'tsconfig.json', '.build', 'lib', 'actors', 'cli', 'spec/bench/floor'])
    cpSync(join(checkout, name), join(folder, name), { recursive: true });
  symlinkSync(join(checkout, 'node_modules'), join(folder, 'node_modules'));
  for (const [name, piece, replacement] of edits) {
    const text = readFileSync(join(folder, name), 'utf8');
    const edited = text.replace(piece, replacement);
    if (edited === text) throw new Error(`${name} no longer holds ${piece}.`);
    writeFileSync(join(folder, name), edited);
  }
  for (const program of ['.build/bundle.mjs', 'dist/make-snapshot.cjs'])
    await promisify(execFile)(process.execPath, [program], { cwd: folder });
  return join(folder, 'dist/brood.cjs');
}
