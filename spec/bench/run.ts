// npm run bench -- [group...] [--store postgres]

import { parseArgs } from 'node:util';
import { startPostgres } from '../support/postgres.ts';
import { cache } from './cache.ts';
import { checkpoints } from './checkpoints.ts';
import { commands, tools, worktrees } from './commands.ts';
import { idle, messages } from './crowds.ts';
import { debug } from './debugger.ts';
import { dependencies } from './dependencies.ts';
import { editor } from './editor.ts';
import { edits } from './edits.ts';
import { files } from './files.ts';
import { floor } from './floor/rows.ts';
import { hooks } from './hooks.ts';
import { images, pages } from './images.ts';
import { mcp } from './mcp.ts';
import { shared } from './measure.ts';
import { mentions } from './mentions.ts';
import { otherAgents } from './other-agents.ts';
import { processes } from './processes.ts';
import { fanout, memory, start, steps } from './runtime.ts';
import { terminal } from './terminal.ts';
import { views } from './views.ts';
import { workflows } from './workflows.ts';

const GROUPS = {
  start,
  files,
  fanout,
  memory,
  workflows,
  steps,
  floor,
  cache,
  hooks,
  idle,
  messages,
  commands,
  tools,
  edits,
  processes,
  images,
  pages,
  worktrees,
  dependencies,
  checkpoints,
  debug,
  views,
  terminal,
  editor,
  agents: otherAgents,
  mcp,
  mentions,
};

const { values, positionals } = parseArgs({ options: { store: { type: 'string' } }, allowPositionals: true });
if (positionals.some((name) => !GROUPS[name]) || ![undefined, 'sqlite', 'postgres'].includes(values.store)) {
  console.error(`The groups are ${Object.keys(GROUPS).join(', ')}, and --store is sqlite or postgres.`);
  process.exit(2);
}
const figure = (value) => value.toLocaleString('en', { maximumFractionDigits: value < 100 ? 1 : 0 });
const postgres = values.store === 'postgres' ? await startPostgres() : undefined;
shared.store = postgres?.url;
const missed = [];
for (const group of positionals.length > 0 ? positionals : Object.keys(GROUPS)) {
  console.log(`\n${group}`);
  for (const { name, value, unit, goal, atLeast } of await GROUPS[group]()) {
    const met = goal === undefined || (atLeast ? value >= goal : value <= goal);
    const verdict =
      goal === undefined ? '' : `${met ? 'goal' : 'MISSED'}: at ${atLeast ? 'least' : 'most'} ${figure(goal)}`;
    console.log(`  ${name.padEnd(58)}${figure(value).padStart(8)} ${unit.padEnd(9)}${verdict}`.trimEnd());
    if (!met) missed.push(name);
  }
}
await postgres?.stop();
console.log(missed.length > 0 ? `\nShort of the goal: ${missed.join('; ')}` : '\nEvery goal met.');
process.exitCode = missed.length > 0 ? 1 : 0;
