import { test } from 'uvu';
import * as assert from 'uvu/assert';
import { createMachine } from 'xstate';
import { CHART_NAMES } from '../../../cli/chart-names.ts';
import { namedChart } from '../../../cli/charts.ts';
import { arrowsOf, arrowTaken } from '../../../lib/charts/arrows.ts';
import { chartOf, childrenOf } from '../../../lib/charts/chart.ts';
import { layOut } from '../../../lib/charts/layout.ts';
import { toMermaid } from '../../../lib/charts/mermaid.ts';
import { toSvg } from '../../../lib/charts/svg.ts';

const player = chartOf(
  createMachine({
    id: 'player',
    initial: 'off',
    on: { reset: '.off', log: { actions: 'note' } },
    states: {
      off: { on: { 'turn<on>: "now"': [{ guard: 'hasPower', target: 'on' }, { target: 'broken' }] } },
      on: {
        type: 'parallel',
        after: { 500: 'off' },
        on: { rewind: '.sound.loud' },
        states: {
          sound: {
            initial: 'loud',
            states: { loud: { on: { mute: 'muted', hush: 'muted' } }, muted: { on: { leave: '#player.on' } } },
          },
          light: { invoke: { src: 'glow', onError: '#player.broken' }, on: { blink: 'light' } },
        },
      },
      broken: { type: 'final', entry: 'mourn' },
    },
  }),
);

test('a chart holds every transition of any machine, under the names that its author gave', () => {
  assert.equal(
    player.transitions.map(({ source, event, guard, target }) => `${source} | ${event} | ${guard ?? ''} | ${target}`),
    [
      ' | reset |  | off',
      ' | log |  | null',
      'off | turn<on>: "now" | hasPower | on',
      'off | turn<on>: "now" | else | broken',
      'on | rewind |  | on.sound.loud',
      'on | after 500 ms |  | off',
      'on.sound.loud | mute |  | on.sound.muted',
      'on.sound.loud | hush |  | on.sound.muted',
      'on.sound.muted | leave |  | on',
      'on.light | blink |  | on.light',
      'on.light | error |  | broken',
    ],
  );
  const named = (path) => player.states.find((state) => state.path === path);
  assert.equal([named('on').entry, named('on.light').invokes, named('broken').entry], [[], ['glow'], ['mourn']]);
});

test('names stay text in Mermaid and in SVG', async () => {
  assert.match(toMermaid(player), 'player_off --> player_on: turn#60;on#62;#58; #34;now#34; [hasPower]');
  const svg = toSvg(player, await layOut(player));
  assert.match(svg, 'turn&#60;on&#62;');
  assert.not.match(svg, '<on>');
});

test('no block of Mermaid names a state in an arrow, which would move that state into it', async () => {
  const lines = toMermaid(namedChart('lifecycle')).split('\n');
  const arrows = lines.filter((line) => /\w --> \w/.test(line));
  assert.equal([...new Set(arrows.map((line) => line.search(/\S/)))], [2]);
});

test('a hop is matched to its arrow, through the states around it and into initial states', async () => {
  const [session, lifecycle] = [namedChart('session'), namedChart('lifecycle')];
  const taken = (chart, from, event, to) => arrowTaken(chart, { from, to, event })?.id;
  assert.is(taken(session, 'turn.choosing', 'always', 'turn.usingTools.preparing'), 'turn.choosing > turn.usingTools');
  assert.is(
    taken(session, 'turn.correcting.repetition', 'reminded', 'turn.choosing'),
    'turn.correcting > turn.choosing',
  );
  assert.is(taken(session, 'turn.requesting.asking', 'takeUp', 'turn.choosing'), 'idle > turn');
  assert.is(taken(lifecycle, 'running', 'cancel', 'idle'), 'unfinished > idle');
  assert.is(taken(lifecycle, 'running', 'rest', 'idle'), 'unfinished.active.running > idle');
  assert.is(taken(lifecycle, 'idle', undefined, 'failed'), undefined);
});

const overlap = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
const grown = ({ x, y, width = 0, height = 0 }, by) => ({
  x: x - by,
  y: y - by,
  width: width + 2 * by,
  height: height + 2 * by,
});
const boxBetween = (a, b) => ({
  x: Math.min(a.x, b.x),
  y: Math.min(a.y, b.y),
  width: Math.abs(a.x - b.x),
  height: Math.abs(a.y - b.y),
});

for (const name of CHART_NAMES) {
  test(`in the ${name} chart each arrow joins its states, and nothing covers a label or a state`, async () => {
    const chart = namedChart(name);
    const layout = await layOut(chart);
    const boxes = chart.states.slice(1).map(({ path, name: title }) => {
      const box = layout.states[path];
      return [
        path,
        childrenOf(chart, path).length > 0 ? { ...box, y: box.y + 6, width: title.length * 10 + 10, height: 20 } : box,
      ];
    });
    const labels = arrowsOf(chart).map(({ id }) => [id, layout.arrows[id].label]);
    const solid = [...boxes, ...labels].map(([id, box]) => [id, grown(box, -1)]);
    for (const [id, box] of solid)
      for (const [other, otherBox] of solid)
        assert.not(id !== other && overlap(box, otherBox), `${id} covers ${other}`);
    for (const { id, source, target } of arrowsOf(chart)) {
      const { points } = layout.arrows[id];
      assert.ok(overlap(grown(points[0], 2), layout.states[source]), `${id} leaves its source`);
      assert.ok(overlap(grown(points.at(-1), 2), layout.states[target]), `${id} meets its target`);
      for (const line of points.slice(1).map((point, at) => boxBetween(points[at], point)))
        for (const [other, box] of solid) assert.not(other !== id && overlap(line, box), `${id} crosses ${other}`);
    }
  });
}

test.run();
