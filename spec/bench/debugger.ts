// The debugger's page under load, and what its records cost while it is closed. Alone: npx tsx spec/bench/debugger.ts
import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs, promisify } from 'node:util';
import { launchBrowser, startDebugger } from '../support/debugger.ts';
import { stepOf, subagent, taskOf } from '../support/workspace.ts';
import { median, nthRead, type Row, range, timed, withWorkspace } from './measure.ts';
import { scratchBuild } from './scratch-build.ts';

const run = promisify(execFile);
const files = { 'sample.txt': 'lorem ipsum\n' };
const RECORD = /^ *this\.decide\(\(world\) => world\.record\(this\.session, \{ type: 'state',.*\n/m;
const FRAMES = 120;

/** A root gives work to `children`, and each makes `calls` reads in each of `steps` replies. */
const crew = (children, steps, calls) => (request) => {
  if (taskOf(request) !== 'root')
    return stepOf(request) < steps
      ? { calls: range(calls).map((n) => nthRead(stepOf(request) * calls + n, 'sample.txt')) }
      : { text: 'result' };
  const creates = range(children).map((n) => subagent({ create: { name: `c${n}`, prompt: 'task' } }));
  return stepOf(request) === 0 ? { calls: creates } : { text: 'done' };
};

/** The 95th percentile of the time between frames, while `move` (given `at`, from 0 to 1) runs before each. */
export function frameTime(page, move) {
  return page.evaluate(`(async () => {
    const times = [];
    for (let frame = 0, last = await new Promise(requestAnimationFrame); frame < ${FRAMES}; frame++) {
      const at = frame / ${FRAMES};
      ${move};
      const now = await new Promise(requestAnimationFrame);
      times.push(now - last);
      last = now;
    }
    return times.sort((a, b) => a - b)[${FRAMES * 0.95}];
  })()`);
}

function underLoad(trees): Promise<Row[]> {
  return withWorkspace({ files, script: crew(49, 3, 15) }, async (w) => {
    for (const n of range(trees)) {
      await w.create(`lead${n}`, { prompt: 'root', wait: true });
      w.server.requests.length = 0;
    }
    const sessions = await w.tree();
    const events = sessions.reduce((sum, each) => sum + each.events, 0);
    const [{ url }, browser] = await Promise.all([startDebugger(w), launchBrowser()]);
    try {
      const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
      const began = performance.now();
      const until = (selector) =>
        page.waitForSelector(selector, { timeout: 120_000 }).then(() => performance.now() - began);
      await page.goto(url);
      const [tree, chart, all] = await Promise.all(
        ['.scroller .row', '.state.active', 'output:text-is("live")'].map(until),
      );
      const on = (selector, action) => `{ const it = document.querySelector('${selector}'); ${action} }`;
      const enter = (value) => `it.value = ${value}; it.dispatchEvent(new Event('input'))`;
      const moves = {
        scrolling: on('.scroller', 'it.scrollTop = at * it.scrollHeight'),
        zooming: on(
          '.lanes',
          "it.dispatchEvent(new WheelEvent('wheel', { ctrlKey: true, clientX: 1400, deltaY: at < 0.5 ? -10 : 10 }))",
        ),
        scrubbing: on('[type=range]', enter('Math.round(at * it.max)')),
        filtering: on('[type=search]', enter("['c', 'c1', 'c12', ''][frame % 4]")),
      };
      const rows: Row[] = [
        { name: 'debugger: sessions', value: sessions.length, unit: '', goal: 1000, atLeast: true },
        { name: 'debugger: events', value: events, unit: '', goal: 100_000, atLeast: true },
        { name: 'debugger: open to the tree', value: tree, unit: 'ms' },
        { name: 'debugger: open to the lit chart', value: chart, unit: 'ms' },
        { name: 'debugger: open to the whole timeline', value: all, unit: 'ms' },
      ];
      // A frame takes 17 ms, so the goal allows one to be dropped.
      for (const [name, move] of Object.entries(moves))
        rows.push({
          name: `debugger: frame while ${name}, 95th percentile`,
          value: await frameTime(page, move),
          unit: 'ms',
          goal: 34,
        });
      return rows;
    } finally {
      await browser.close();
    }
  });
}

/** One tree's work on a warm supervisor of that build. The model answers at once, so the records weigh the most. */
function workTime(bin, recording, script) {
  return withWorkspace({ files, script }, async (w) => {
    await run(process.execPath, [bin, 'ask', 'root'], { cwd: w.root, env: w.env });
    const ms = await timed(() => w.create('timed', { prompt: 'root', wait: true }));
    const recorded = (await w.history('timed')).some(({ type }) => type === 'state');
    if (recorded !== recording) throw new Error('The scratch build does not differ in the one record that it should.');
    return ms;
  });
}

async function recordingCost(pairs): Promise<Row[]> {
  const base = mkdtempSync(join(tmpdir(), 'brood-bench-'));
  try {
    const bins = [
      await scratchBuild(join(base, 'without'), [['actors/turns/session-run.ts', RECORD, '']]),
      await scratchBuild(join(base, 'with'), []),
    ];
    const rows = [];
    for (const [name, script] of [
      ['200 tool steps', crew(1, 200, 1)],
      ['128 children', crew(128, 1, 1)],
    ]) {
      const ratios = [];
      for (const pair of range(pairs)) {
        const ms = [];
        // Which build goes first alternates, so that drift favours neither.
        for (const side of pair % 2 ? [0, 1] : [1, 0]) ms[side] = await workTime(bins[side], side === 1, script);
        ratios.push((ms[1] / ms[0] - 1) * 100);
      }
      const sorted = ratios.toSorted((a, b) => a - b);
      const spread = sorted[(pairs * 3) >> 2] - sorted[pairs >> 2];
      rows.push({ name: `recording states, ${name}`, value: median(ratios), unit: '% more', goal: 5 });
      rows.push({ name: `  interquartile range of ${pairs} pairs`, value: spread, unit: 'points' });
    }
    return rows;
  } finally {
    rmSync(base, { recursive: true, force: true });
  }
}

export async function debug({ trees = 20, pairs = 15 } = {}): Promise<Row[]> {
  return [...(await underLoad(trees)), ...(await recordingCost(pairs))];
}

if (process.argv[1] === import.meta.filename) {
  const { values } = parseArgs({ options: { trees: { type: 'string' }, pairs: { type: 'string' } } });
  console.table(await debug(Object.fromEntries(Object.entries(values).map(([key, value]) => [key, Number(value)]))));
}
