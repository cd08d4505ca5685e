/** A thread's tools. They are not loaded at boot, but with the first call, or while the thread only waits for a model. */
import type { FindTool } from '../session/thread-calls.ts';

const QUIET_MS = 400;

const loadRegistry = () => import('../../lib/tools/registry.ts');
let quiet: NodeJS.Timeout | undefined;
let loaded = false;

/** The names that have been looked up. */
export const toolsUsed = new Set<string>();

export const findTool: FindTool = async (name) => {
  toolsUsed.add(name);
  return (await loadRegistry()).builtInTool(name);
};

/** What fails here fails again with the call. */
function load(): void {
  loaded = true;
  Promise.allSettled([
    loadRegistry(),
    import('../../lib/authority/shell/classify.ts'),
    import('../../lib/authority/shell/steps.ts'),
  ]);
}

/** Loads them, unless this is called again soon. */
export function loadToolsWhenQuiet(): void {
  if (!loaded) quiet = quiet?.refresh() ?? setTimeout(load, QUIET_MS).unref();
}
