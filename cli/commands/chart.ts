import { Command, Option } from 'clipanion';
import { fail } from '../../actors/client/failure.ts';
import { stateNamed } from '../../lib/charts/arrows.ts';
import { toMermaid } from '../../lib/charts/mermaid.ts';
import { toSvg } from '../../lib/charts/svg.ts';
import type { SessionView } from '../../lib/operations/views.ts';
import { CHART_NAMES, type ChartName, chartOfKind } from '../chart-names.ts';
import { BroodCommand, EXIT } from '../command.ts';
import { oneOf } from '../flags.ts';

export class ChartCommand extends BroodCommand {
  static override paths = [['chart']];
  static override usage = Command.Usage({
    category: 'Look',
    description: 'Print the statechart of a session, a workflow, the supervisor or the lifecycle',
    details:
      'The chart is `session` (the default), `workflow`, `acp` (another agent), `supervisor` or `lifecycle`, and is read from the machine that runs. Without `--session` no supervisor is started.',
    examples: [
      ['As Mermaid, for a Markdown file', '$0 chart lifecycle'],
      ['Where a child stands now', '$0 chart session --session fixer --format svg > fixer.svg'],
    ],
  });

  machine = Option.String({ required: false });
  format = Option.String('--format', { description: 'mermaid (the default), svg or json. --json means json.' });
  session = Option.String('--session', { description: "Mark this session's current state." });

  protected async run(): Promise<number> {
    const asked = oneOf('The chart', this.machine, CHART_NAMES) ?? 'session';
    const format = oneOf('--format', this.format, ['mermaid', 'svg', 'json']) ?? (this.json ? 'json' : 'mermaid');
    if (this.json && format !== 'json') fail('invalid_command', `Give --json or --format ${format}, not both.`);
    const session = this.session === undefined ? undefined : await this.request('session', { id: this.session });
    const name = asked === 'session' ? chartOfKind(session?.kind) : asked;
    const { chart, layout } = (await import('../drawings.ts')).DRAWINGS[name];
    const current = session && (await this.current(name, session));
    const active = current && stateNamed(chart, current)?.path;
    if (format === 'json') this.printJson({ ...chart, active: active ?? null });
    else if (format === 'svg') this.printExactly(toSvg(chart, layout, { active }));
    else this.printExactly(toMermaid(chart, { active }));
    return EXIT.done;
  }

  private async current(name: ChartName, { state = 'idle', status }: SessionView): Promise<string | undefined> {
    if (name === 'supervisor') return (await this.request('status', {})).state;
    return name === 'lifecycle' ? status : state;
  }
}
