import { Command, Option } from 'clipanion';
import { fail } from '../../actors/client/failure.ts';
import type { ProcessLogPage } from '../../lib/protocol/processes.ts';
import { describeEnding } from '../../lib/records/process.ts';
import { BroodCommand, EXIT } from '../command.ts';
import { ownerOf, portsOf, processStateOf } from '../show/processes.ts';
import { table } from '../show/table.ts';

export class PsCommand extends BroodCommand {
  static override paths = [['ps']];
  static operands = '[logs <id> | stop <id> ...]';
  static override usage = Command.Usage({
    category: 'Look',
    description: 'List background processes, read their logs, or stop them',
    details:
      'With no action it lists those that run. `logs` prints the last mebibyte or two of the output of one, and `stop` ends one or more.',
    examples: [
      ['What runs, and where it listens', '$0 ps'],
      ["Follow a dev server's output", '$0 ps logs p1 -f'],
      ['End it', '$0 ps stop p1'],
    ],
  });

  words = Option.Rest({ name: 'words' });
  all = Option.Boolean('-a,--all', false, { description: 'List the latest that have ended too.' });
  session = Option.String('--session', { description: 'List only those of this session and the sessions below it.' });
  follow = Option.Boolean('-f,--follow', false, { description: 'With logs: go on printing until the process ends.' });

  protected async run(): Promise<number> {
    const [action, ...ids] = this.words;
    const [id] = ids;
    if (action === undefined && !this.follow) return this.list();
    if (action === 'logs' && id && ids.length === 1) return this.logs(id);
    if (action === 'stop' && id) return this.stop(ids);
    return fail('invalid_command', 'Give `brood ps`, `brood ps logs ID [-f]` or `brood ps stop ID…`.');
  }

  private async list(): Promise<number> {
    const processes = await this.request('processes', { id: this.session, all: this.all });
    const now = Date.now();
    const rows = processes.map((each) => [
      each.id,
      ownerOf(each),
      processStateOf(each, now),
      each.ran?.replace('_', ' ') ?? '',
      portsOf(each),
      each.command,
    ]);
    const none = this.all
      ? 'No background process has run.'
      : 'No background process is running. --all lists ended ones.';
    const headings = ['ID', 'SESSION', 'STATUS', 'RUNS', 'PORTS', 'COMMAND'];
    return this.show(processes, () => (rows.length > 0 ? table(headings, rows, { wrap: 'COMMAND' }) : none));
  }

  private async logs(id: string): Promise<number> {
    let page: ProcessLogPage | undefined;
    do {
      const from: number = page?.next ?? 0;
      page = await this.request('processLog', { id, from, wait: page !== undefined });
      if (page.from > from) this.tell(`[${page.from - from} bytes are no longer kept.]`);
      if (this.json) this.printJson(page);
      else this.printExactly(page.text + (this.follow || !page.unfinished ? '' : `${page.unfinished}\n`));
    } while (this.follow && page.process.status === 'running');
    const { status, detail = '' } = page.process;
    if (status !== 'running' && !this.json) this.tell(`[${id} ${describeEnding({ status, detail })}]`);
    return EXIT.done;
  }

  private async stop(ids: string[]): Promise<number> {
    const processes = await Promise.all(ids.map((id) => this.request('stopProcess', { id })));
    const lines = processes.map(({ id, status, detail }) =>
      status === 'stopped' ? `Stopped ${id}.` : `${id} had ended already: ${detail}.`,
    );
    return this.show({ ok: true, processes }, () => lines.join('\n'));
  }
}
