import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import type { Build } from '../lib/protocol/wire.ts';

/** A built file. This module and the bundles both lie one folder below the package. */
export function builtFile(name: string): string {
  return fileURLToPath(new URL(`../dist/${name}`, import.meta.url));
}

/** A file or folder of the manual, which ships in the package. */
export function docsFile(name: string): string {
  return builtFile(`../docs/${name}`);
}

/** The folder of the example workflows that ship in the package. */
export function examplesFolder(): string {
  return docsFile('examples');
}

export function thisBuild(): Build {
  return JSON.parse(readFileSync(builtFile('build.json'), 'utf8')) as Build;
}

export function isNewer(a: Build, b: Build): boolean {
  if (a.version === b.version) return a.builtAt > b.builtAt;
  return a.version.localeCompare(b.version, 'en', { numeric: true }) > 0;
}

/** Tells the launcher that work is done, so that the code compiled so far is worth caching. `kinds` name that work. */
export function warmedUp(kinds: readonly string[] = []): void {
  (globalThis as { keepCompiledCode?: (kinds: readonly string[]) => void }).keepCompiledCode?.(kinds);
}
