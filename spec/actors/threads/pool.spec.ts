import { strictEqual as is, ok, rejects, deepStrictEqual as same } from 'node:assert';
import { test } from 'uvu';
import { ThreadPool } from '../../../actors/threads/pool.ts';
import { ThreadDeath } from '../../../actors/threads/slot.ts';
import { simulatedWorkers } from '../../simulation/threads.ts';
import { Timeline } from '../../simulation/timeline.ts';

const NOTHING_TO_DO = { nextCalls: [], window: {} };
const HOW_IT_ENDS = { ask: 'reply', awaitChildren: 'results' };

/** A pool whose first thread has booted, with real session machines and simulated time. */
async function poolOf(limit: number) {
  const time = new Timeline();
  const fates = [];
  const workers = simulatedWorkers({ clock: time, latency: () => 1, fate: () => fates.shift() });
  const pool = new ThreadPool(workers, time, () => limit);
  await time.run(100);

  function turn(id: string) {
    const stop = new AbortController();
    let last;
    const enter = async (slot, facts) => {
      const staying = slot.user === user;
      const event = { type: HOW_IT_ENDS[last?.order.op] ?? 'mail', facts: { ...NOTHING_TO_DO, ...facts } };
      slot.user = user;
      last = await slot.call((thread) => (staying ? thread.send(event) : thread.start(event, last?.parked)));
      return { op: last.order.op, staying };
    };
    const user = {
      id,
      stop,
      slot: undefined,
      settle(slot) {
        slot.user = user;
        return slot.call((thread) => thread.restore(last?.parked));
      },
      /** Holds a thread, as a file tool does. */
      take: async (passing = false) => (user.slot = await pool.acquire(user, passing, stop.signal)),
      /** Runs its machine up to a wait, and lets the thread go. */
      async step(facts = {}) {
        const slot = await user.take(true);
        const step = await enter(slot, facts);
        pool.release(slot);
        return step;
      },
    };
    return user;
  }
  async function outcome(promise, ms = 10) {
    promise.catch(() => {});
    await time.run(ms);
    return Promise.race([promise, 'still waiting']);
  }
  return { time, pool, workers, fates, turn, outcome };
}

const wasWoken = ({ staying }) => !staying;

test('a waiting session keeps its machine until another needs the thread, and then gets a new one', async () => {
  const { pool, turn, outcome } = await poolOf(1);
  const [a, b] = [turn('a'), turn('b')];
  const moved = [];
  pool.onMove = (id) => moved.push(id);
  ok(wasWoken(await outcome(a.step())));
  ok(!wasWoken(await outcome(a.step({ waitingCalls: 1 }))));
  await outcome(b.step());
  same([pool.threadOf('a'), pool.threadOf('b')], [null, 1]);
  same(moved, ['a', 'a', 'b']);

  const back = await outcome(a.step({ hasOutcome: true }));
  ok(wasWoken(back));
  is(back.op, 'report');
  is(pool.size, 1);
});

test('a burst of passing turns is lined up at one thread, and each gets the answer of its own machine', async () => {
  const { pool, turn, outcome } = await poolOf(16);
  const ways = [
    [{}, 'ask'],
    [{ awaitsApproval: true }, 'awaitApproval'],
    [{ onlyCompacts: true }, 'summarize'],
  ] as const;
  const turns = Array.from({ length: 99 }, (_, n) => turn(`t${n}`));
  const steps = Promise.all(turns.map((each, n) => each.step(ways[n % 3][0])));
  await outcome(steps, 0);
  is(turns.filter(({ slot }) => slot).length, 12);
  ok(pool.crowded);

  const asked = (await outcome(steps, 1000)).map(({ op }) => op);
  same(
    asked,
    turns.map((_, n) => ways[n % 3][1]),
  );
  is(pool.size, 1);
});

test('a file tool shares its thread with no passing turn, before or after it', async () => {
  const { pool, turn, outcome } = await poolOf(1);
  const [first, second, tool, late] = ['first', 'second', 'tool', 'late'].map(turn);
  await outcome(Promise.all([first.take(true), second.take(true)]));
  const [forTool, forLate] = [tool.take(), late.take(true)];
  pool.release(first.slot);
  is(await outcome(forTool), 'still waiting');
  pool.release(second.slot);
  is((await outcome(forTool)).session, 'tool');
  is(await outcome(forLate, 1000), 'still waiting');
  pool.release(tool.slot);
  is((await outcome(forLate)).session, 'late');
});

test('a stalled queue adds one thread at a time, up to the limit, and forgets a turn that gave up', async () => {
  const { time, pool, workers, turn } = await poolOf(3);
  const turns = ['a', 'b', 'c', 'd', 'e'].map(turn);
  const taken = turns.map((each) => each.take());
  await time.run(30);
  is(workers.living.size, 2);
  await time.run(1000);
  same(
    turns.map(({ id }) => pool.threadOf(id)),
    [1, 2, 3, null, null],
  );

  turns[3].stop.abort(new Error('Cancelled.'));
  await rejects(taken[3], /Cancelled/);
  pool.release(turns[0].slot);
  await time.run(1);
  same([pool.threadOf('d'), pool.threadOf('e')], [null, 1]);
});

test('long turns get a thread each up to the limit, and the next in line gets the one that comes free', async () => {
  const { time, pool, turn, outcome } = await poolOf(3);
  const turns = ['a', 'b', 'c', 'd'].map(turn);
  for (const each of turns) await outcome(each.step());
  for (const each of turns) pool.wantsOwn(each);
  await time.run(1000);
  const threads = () => turns.map(({ id }) => pool.threadOf(id));
  same(threads(), [2, 3, null, 1]);

  pool.leave(turns[0], true);
  await time.run(60_000);
  same(threads(), [null, 3, 2, 1]);
  ok(!wasWoken(await outcome(turns[2].step())));
});

test('idle threads end, all but one, and a thread whose session is waiting does not', async () => {
  const { time, pool, workers, turn, outcome } = await poolOf(4);
  const [waiting, ...others] = ['waiting', 'b', 'c', 'd'].map(turn);
  await outcome(waiting.step());
  for (const each of others) await outcome(each.step());
  for (const each of [waiting, ...others]) pool.wantsOwn(each);
  await time.run(1000);
  for (const each of others) pool.leave(each, false);
  await time.run(5000);
  is(workers.living.size, 4);
  ok(pool.threadOf('b'));

  await time.run(20_000);
  same([...workers.living], [pool.threadOf('waiting')]);
  pool.leave(waiting, false);
  await time.run(20_000);
  same([workers.living.size, pool.threadOf('waiting')], [1, null]);
});

for (const fate of ['dies', 'hangs']) {
  test(`a thread that ${fate} fails its call and is replaced`, async () => {
    const { pool, workers, fates, turn, outcome } = await poolOf(1);
    fates.push(fate);
    await rejects(outcome(turn('a').step(), 15_000), ThreadDeath);
    is((await outcome(turn('b').step(), 100)).op, 'ask');
    same([pool.threadOf('a'), pool.threadOf('b'), [...workers.living]], [null, 2, [2]]);
  });
}

test.run();
