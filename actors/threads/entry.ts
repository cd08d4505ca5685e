import { type MessagePort, threadId } from 'node:worker_threads';
import { expose } from 'comlink';
import { warmedUp } from '../installation.ts';
import type { FindTool } from '../session/thread-calls.ts';
import { endpointOf } from './endpoint.ts';
import { hostSessions } from './host.ts';

/** The tools are not loaded at boot, but with the first call, or once the thread has been quiet for this long after a request. */
const QUIET_MS = 400;

const loadRegistry = () => import('../../lib/tools/registry.ts');
const toolsUsed = new Set<string>();
let quiet: NodeJS.Timeout | undefined;
let loaded = false;

const findTool: FindTool = async (name) => {
  toolsUsed.add(name);
  return (await loadRegistry()).builtInTool(name);
};

/** What fails here fails again with the call. */
function loadTools(): void {
  loaded = true;
  Promise.allSettled([
    loadRegistry(),
    import('../../lib/authority/shell/classify.ts'),
    import('../../lib/authority/shell/steps.ts'),
  ]);
}

function onOrder(op?: string): void {
  if (!loaded && op === 'ask') quiet ??= setTimeout(loadTools, QUIET_MS).unref();
  if (!loaded) quiet?.refresh();
  if (op === 'complete') warmedUp([...toolsUsed].map((name) => `${name}-on-thread`));
}

/** The Piscina task: hosts sessions, one after another, until the supervisor closes the port. */
export function serve(port: MessagePort): Promise<void> {
  expose(hostSessions(threadId, findTool, Date.now, onOrder), endpointOf(port));
  return new Promise((resolve) => port.once('close', () => resolve()));
}
