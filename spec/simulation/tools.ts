/** Tools that do nothing but take time and tell the watch. Each call carries a unique tag, whose first word is its kind. */

import { ThreadDeath } from '../../actors/threads/slot.ts';
import { failedResult, resultOfOutput } from '../../lib/records/tool-result.ts';
import { externalTool } from '../../lib/tools/external.ts';
import type { Simulation } from './simulation.ts';
import { type Lifetime, never, spend } from './timeline.ts';
import { isScripted } from './workflows.ts';

export const WORKSPACE = '/simulated/workspace';
/** The lowest mode in which each kind runs unasked, and what a grant must cover. */
export const KINDS = {
  read: { mode: 'read_only' },
  look: { mode: 'read_only' },
  lookup: { mode: 'read_only' },
  secret: { mode: 'yolo' },
  write: { mode: 'auto', effect: true, scope: { kind: 'folder', path: WORKSPACE, access: 'edit' } },
  make: { mode: 'yolo', effect: true, scope: { kind: 'command', words: ['make'] } },
  deploy: { mode: 'yolo', effect: true, scope: { kind: 'tool', name: 'deploy' } },
};

export const tagIn = (text: string) => /\b(read|look|lookup|secret|write|make|deploy)-\d+/.exec(text)?.[0];
export const kindOf = (tag: string) => KINDS[tag.slice(0, tag.indexOf('-'))];

export function randomToolCall(sim: Simulation, session: string): [tool: string, input: object] {
  const kind = sim.dice.pick(['read', 'read', 'look', 'lookup', 'secret', 'write', 'write', 'make', 'make', 'deploy']);
  const tag = sim.mint(kind);
  sim.authors.set(tag, session);
  sim.watch.judged(tag);
  if (kind === 'read' || kind === 'secret') return ['read', { path: `shared#${tag}` }];
  if (kind === 'write') return ['write', { path: sim.dice.pick(['shared', 'shared', tag]), content: tag }];
  return kind === 'look' || kind === 'make' ? ['shell', { command: tag }] : [kind, { tag }];
}

async function perform(sim: Simulation, life: Lifetime, tag: string, signal: AbortSignal, how: { mode?; graceMs? }) {
  if (life.over) return never();
  if (signal.aborted) return { text: 'Cancelled.', failed: true };
  const over = sim.watch.started(tag, life, how.mode, how.graceMs === undefined ? signal : undefined);
  const finished = await spend(life, sim.dice.upTo(sim.weather.toolMs), signal, how.graceMs);
  over();
  return finished ? { text: `Ran ${tag}.` } : { text: 'Cancelled.', failed: true };
}

/** What a thread does in place of a tool's `prepare`. A file's content is its own hash. */
export async function prepare(sim: Simulation, life: Lifetime, tool: string, input) {
  if (input.command === 'verify')
    return { requirement: { mode: 'yolo', summary: 'verify', detail: '', reason: 'it is simulated', scopes: null } };
  const tag = tagIn(input.command ?? input.content ?? input.path);
  const { mode, scope } = kindOf(tag);
  const requirement = { mode, summary: tag, detail: tag, reason: 'it is simulated', scopes: scope ? [scope] : null };
  const path = `${WORKSPACE}/${input.path?.split('#')[0]}`;
  const hash = sim.files.get(path) ?? null;
  sim.watch.judged(tag);
  if (sim.dice.chance(0.3)) await spend(life, sim.dice.upTo(sim.weather.threadMs));
  if (sim.strikes('threadDeath', 0.3)) throw new ThreadDeath('A tool has a bug.');
  if (tool === 'shell') return { requirement };
  if (tool === 'read') {
    const run = async (signal) =>
      resultOfOutput(await perform(sim, life, tag, signal, { graceMs: 2 }), { file: { path, hash } });
    return { requirement, run };
  }
  const run = async (signal) => {
    if (life.over) return never();
    if (signal.aborted) return failedResult('Cancelled.');
    if ((sim.files.get(path) ?? null) !== hash) return 'stale';
    sim.files.set(path, tag);
    return resultOfOutput(await perform(sim, life, tag, signal, { graceMs: 2 }), { file: { path, hash: tag } });
  };
  return {
    requirement,
    overwrites: [{ path, hash, before: hash && btoa(hash), after: tag, text: tag, mode: 0o644, folders: [] }],
    run,
  };
}

/** The `until` command of every session that has one. */
async function verify(sim: Simulation, life: Lifetime, signal: AbortSignal) {
  const finished = await spend(life, sim.dice.upTo(sim.weather.toolMs), signal);
  return finished && sim.dice.chance(0.5) ? { text: 'Verified.' } : { text: 'Not so.', failed: true };
}

export function simulatedShell(sim: Simulation, life: Lifetime) {
  return {
    sessionOf: () => undefined,
    warm() {},
    expectsSandbox: () => sim.weather.sandbox,
    async sandbox() {
      if (sim.dice.chance(0.3)) await spend(life, 20);
      return { available: sim.weather.sandbox, reason: 'It is simulated.' };
    },
    run({ command, signal, confined, session }) {
      if (command === 'verify') return verify(sim, life, signal);
      if (isScripted(command)) return sim.workflows.runCommand(life, { command, signal, confined, session });
      return perform(sim, life, command, signal, { mode: confined ? 'auto' : undefined, graceMs: sim.dice.upTo(50) });
    },
  };
}

export function externalTools(sim: Simulation, life: Lifetime) {
  return ['lookup', 'deploy'].map((name) =>
    externalTool({
      name,
      description: name,
      schema: { type: 'object' },
      reads: name === 'lookup',
      run: async ({ tag }, { signal }) => resultOfOutput(await perform(sim, life, tag, signal, {})),
    }),
  );
}
