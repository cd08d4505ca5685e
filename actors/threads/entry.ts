import { type MessagePort, threadId } from 'node:worker_threads';
import { expose } from 'comlink';
import { warmedUp } from '../installation.ts';
import { endpointOf } from './endpoint.ts';
import { hostSessions } from './host.ts';
import { findTool, loadToolsWhenQuiet, toolsUsed } from './tools.ts';

function onOrder(op?: string): void {
  if (op === 'ask') loadToolsWhenQuiet();
  if (op === 'complete') warmedUp([...toolsUsed].map((name) => `${name}-on-thread`));
}

/** The Piscina task: hosts sessions, one after another, until the supervisor closes the port. */
export function serve(port: MessagePort): Promise<void> {
  expose(hostSessions(threadId, findTool, Date.now, onOrder), endpointOf(port));
  return new Promise((resolve) => port.once('close', () => resolve()));
}
