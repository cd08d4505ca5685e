import { strictEqual as is, notStrictEqual as isNot, ok } from 'node:assert';
import { test } from 'uvu';
import { SABOTAGE } from './sabotage.ts';
import { complaint, Simulation } from './simulation.ts';

/** At least this many are run, and more until each kind of event has been met. */
const SEEDS = 120;
/** The search for a seed that shows a broken rule usually ends within a few dozen. */
const MOST_SEEDS_SEARCHED = 2000;
/** Where the first seeds do not show it, the search begins at one that did. */
const FIRST_SEEDS = {
  'repeating an effect after a crash': 18,
  'acknowledging a cancel before its tools have stopped': 18,
  'forgetting an approval when its read begins': 127,
  'reserving nothing for input': 6,
  'leaving long turns parked': 24,
  'keeping a rewound transcript in memory': 64,
  'giving the calls of a replay new identities': 7,
  "keeping a script's results in memory only": 11,
  'replaying results in another order': 15,
  'starting a sleep afresh after a crash': 15,
};

async function keepsPromises(seed: number, crashAt?: number) {
  const sim = await new Simulation(seed, { crashAt }).run();
  ok(!sim.broken, complaint(sim));
  return sim;
}

test('every promise is kept through random commands, crashes and faults', async () => {
  const unmet = new Set([
    ...['agents', 'commands', 'questions', 'sleeps', 'passes after the first'].map((what) => `script ${what}`),
    ...['scripts completed', 'scripts failed', 'replay slices'],
    ...['before a commit', 'after a commit', 'between commits'].map((when) => `crashes ${when}`),
    ...['fullDisk', 'badRead', 'threadDeath', 'model'].map((fault) => `fault ${fault}`),
    ...['answer', 'budget', 'cancel', 'crashed', 'limit', 'provider', 'reopen', 'stopped'].map(
      (move) => `status ${move}`,
    ),
    ...['summary', 'summary_rejected', 'reminder', 'moved', 'configured', 'sent', 'cut_off', 'rewound'].map(
      (type) => `event ${type}`,
    ),
  ]);
  for (let seed = 1; seed <= SEEDS || unmet.size > 0; seed++) {
    ok(seed <= MOST_SEEDS_SEARCHED, `No seed had: ${[...unmet]}`);
    for (const what in (await keepsPromises(seed)).counts) unmet.delete(what);
  }
});

test('every promise is kept when the crash falls before or after any one commit of a run', async () => {
  let seed = 0;
  let counts;
  // The first short run with an approval and a child that completes.
  do counts = (await keepsPromises(++seed, 0)).counts;
  while (counts.commits > 45 || !counts['status answer'] || !counts['status complete']);
  for (let point = 1; point <= counts.commits * 2; point++) {
    const crashed = await keepsPromises(seed, point);
    is(crashed.counts[`crashes ${point % 2 ? 'before' : 'after'} a commit`], 1);
  }
});

test('a seed gives the same run every time', async () => {
  let seed = 0;
  let first;
  // One in which a script is replayed.
  do first = await keepsPromises(++seed);
  while (!first.counts['replay slices'] || !first.counts['scripts completed']);
  const [other, again] = [await keepsPromises(seed + 1), await keepsPromises(seed)];
  is(again.fingerprint, first.fingerprint);
  isNot(other.fingerprint, first.fingerprint);
});

for (const [name, { promise, apply }] of Object.entries(SABOTAGE)) {
  test(`the simulation notices ${name}`, async () => {
    const mend = apply();
    let seed = FIRST_SEEDS[name] ?? 1;
    try {
      while (seed <= MOST_SEEDS_SEARCHED && (await new Simulation(seed).run()).broken?.promise !== promise) seed++;
    } finally {
      mend();
    }
    ok(seed <= MOST_SEEDS_SEARCHED, `No seed broke "${promise}".`);
  });
}

test.run();
