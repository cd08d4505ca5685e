// docs/statecharts.md, as the machines give it. `npm run charts` runs this file, which writes it.
import { writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { CHART_NAMES } from '../../cli/chart-names.ts';
import { namedChart } from '../../cli/charts.ts';
import { toMermaid } from '../../lib/charts/mermaid.ts';

export const PAGE = fileURLToPath(new URL('../../docs/statecharts.md', import.meta.url));

const OPENING = `# Statecharts

These XState machines run brood. \`npm run charts\` writes this page from them, and a spec fails when it is stale.
\`brood chart NAME\` prints the same diagrams, and [the debugger](debugging.md) shows them live.

An arrow reads \`event [guard]\`. One with only a guard is taken without an event, and \`[else]\` when no other guard holds.
\`done\` and \`error\` are the ends of the work that a state runs.
`;

const ABOUT = {
  session: `## Session

[The session machine](../actors/session/machine.ts) drives a turn, on a worker thread. Each event brings the facts of the turn,
[the guards](../actors/session/policy.ts) choose, and the state that is reached tells the supervisor what to do. In a
parkable state the machine only waits, so its thread may serve another session. After a crash a new machine is sent
\`takeUp\`, and \`choosing\` finds its place from the facts.`,
  acp: `## Another agent

[This machine](../actors/acp/machine.ts) drives one turn of [another agent](other-agents.md). The agent has its own loop, so
the machine decides only what is sent to it, and what its answer leads to.`,
  workflow: `## Workflow

[The workflow machine](../actors/workflow/machine.ts) drives one pass of [a script](workflows.md), on a worker thread.
The script's memory stays on that thread while the machine is parked. After a crash a new machine is sent \`takeUp\`
with the journal, and \`running\` replays it.`,
  supervisor: `## Supervisor

[The supervisor machine](../actors/supervisor/machine.ts) drives one supervisor process, from taking the store's lock
to giving it up.`,
  lifecycle: `## Lifecycle

Every change of a session's status is a transition of [the lifecycle machine](../lib/rules/lifecycle-machine.ts). Its
innermost states are the statuses that \`brood tree\` shows.`,
};

/** Padded as the formatter pads it. */
function table(heading, ...rows) {
  const widths = heading.map((_, at) => Math.max(...[heading, ...rows].map((row) => row[at].length)));
  const line = (row) => `| ${row.map((cell, at) => cell.padEnd(widths[at])).join(' | ')} |\n`;
  return [heading, widths.map((width) => '-'.repeat(width)), ...rows].map(line).join('');
}

async function section(name) {
  const chart = namedChart(name);
  const rows = chart.states
    .slice(1)
    .map(({ path, description, tags }) => [
      `\`${path}\``,
      `${description}${tags.includes('parkable') ? ' Parkable.' : ''}`,
    ]);
  return `${ABOUT[name]}\n\n\`\`\`mermaid\n${toMermaid(chart)}\`\`\`\n\n${table(['state', 'meaning'], ...rows)}`;
}

export const statechartsPage = async () => [OPENING, ...(await Promise.all(CHART_NAMES.map(section)))].join('\n');

if (process.argv[1] === fileURLToPath(import.meta.url)) writeFileSync(PAGE, await statechartsPage());
