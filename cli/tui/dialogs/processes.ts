/** The workspace's background processes, and the live log of one. */
import { isRefusal, refuse } from '../../../lib/base/refusal.ts';
import type { ProcessView } from '../../../lib/protocol/processes.ts';
import { ownerOf, portsOf, processStateOf } from '../../show/processes.ts';
import type { App } from '../app.ts';
import { paragraph } from '../text/layout.ts';
import { dim } from '../text/style.ts';
import type { DialogResult } from './dialog.ts';
import { Pager } from './pager.ts';
import { Picker } from './picker.ts';

/** How much of a log's end is laid out. `brood ps logs` prints all of it. */
const SHOWN_BYTES = 32 * 1024;
const REFRESH_MS = 500;

const factsOf = (process: ProcessView): string =>
  [processStateOf(process, Date.now()), ownerOf(process), portsOf(process)].filter(Boolean).join(' · ');

export async function showProcesses(app: App): DialogResult {
  const found = await app.client.request('processes', { all: true });
  if (isRefusal(found)) return found;
  if (found.length === 0) return refuse('unknown_process', 'No background process has run.');
  const choices = found
    .reverse()
    .sort((a, b) => Number(b.status === 'running') - Number(a.status === 'running'))
    .map((each) => ({ value: each.id, label: `${each.id} ${each.command}`, detail: factsOf(each) }));
  return app.open(new Picker(app, { title: 'Background processes', choices, pick: (id) => showLog(app, id) }));
}

async function showLog(app: App, id: string): DialogResult {
  const read = () => app.client.request('processLog', { id, from: -SHOWN_BYTES });
  const first = await read();
  if (isRefusal(first)) return first;
  let page = first;
  const lines = (width: number): string[] => [
    ...(page.from > 0 ? [dim(`\`brood ps logs ${id}\` has what came before.`)] : []),
    ...paragraph((page.text + page.unfinished).trimEnd(), width),
    ...paragraph([factsOf(page.process), page.process.detail].filter(Boolean).join(' · '), width, dim),
  ];
  const stop = async (): DialogResult => {
    const stopped = await app.client.request('stopProcess', { id });
    return isRefusal(stopped) ? stopped : false;
  };
  const refresh = async (): Promise<boolean> => {
    const [last, next] = [page, page.process.status === 'running' ? await read() : page];
    if (!isRefusal(next)) page = next;
    return page !== last;
  };
  const actions = page.process.status === 'running' ? [{ key: 'x', does: 'stop it', run: stop }] : [];
  const title = `${id} ${page.process.command}`;
  app.open(new Pager(app, { title, lines, actions, fromEnd: true, live: { everyMs: REFRESH_MS, refresh } }));
  // The list stays open below it.
  return false;
}
