/** The runtime's own overhead, through `brood ask`. Times are taken at the scripted model. */
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { stepOf, subagent, taskOf } from '../support/workspace.ts';
import {
  median,
  medianOf,
  nthRead,
  PROTOCOLS,
  type Row,
  range,
  residentMiB,
  shared,
  withWorkspace,
} from './measure.ts';

async function ask(w) {
  const { code, stderr } = await w.brood('ask', 'root');
  if (code !== 0) throw new Error(stderr);
}

export async function toFirstRequest(w, run = ask) {
  const { requests } = w.server;
  const [earlier, began] = [requests.length, performance.now()];
  await run(w);
  if (requests.length === earlier) throw new Error(`No request was made. ${w.log()}`);
  return requests[earlier].at - began;
}

export function start(): Promise<Row[]> {
  return withWorkspace({}, async (w) => {
    await toFirstRequest(w);
    const coldStart = () => medianOf(9, () => w.brood('stop').then(() => toFirstRequest(w)));
    const cold = await coldStart();
    const warm = await medianOf(9, () => toFirstRequest(w));
    // A hosted provider's model has a published window and price.
    w.configure({ model: 'openai/gpt-5', providers: { openai: w.server.provider('openai-chat') } });
    const hosted = await coldStart();
    return [
      { name: 'start to first request, supervisor cold', value: cold, unit: 'ms' },
      { name: 'start to first request, supervisor warm', value: warm, unit: 'ms' },
      { name: 'start to first request, cold, with a hosted model', value: hosted, unit: 'ms' },
    ];
  });
}

/** Memory is read when the root holds every result, since neither process gives any back that soon. */
export function fanOut(children, modelMs, { protocol, ask: other } = {}) {
  return withWorkspace({ protocol }, async (w) => {
    let began;
    let figures;
    w.script = async (request) => {
      if (taskOf(request) !== 'root') return modelMs ? sleep(modelMs, { text: 'result' }) : { text: 'result' };
      if (stepOf(request) > 0) {
        figures = { ms: request.at - began, mib: asking && residentMiB(asking.child.pid, await w.pid()) };
        return { text: 'done' };
      }
      began = performance.now();
      return { calls: range(children).map((n) => subagent({ create: { name: `c${n}`, prompt: `task ${n}` } })) };
    };
    const asking = other ? undefined : w.start(['ask', 'root']);
    await (asking?.ended ?? other(w));
    const { length } = w.server.requests;
    if (length !== children + 2) throw new Error(`${children} children and their root made ${length} requests.`);
    return figures;
  });
}

/** The resident size of a Node process that runs nothing but `threads` empty threads. */
function emptyNodeMiB(threads) {
  const program = fileURLToPath(new URL('../fixtures/empty-threads.cjs', import.meta.url));
  return execFileSync(process.execPath, [program, threads], { encoding: 'utf8' }) / 2 ** 20;
}

/** With a slow model each turn is long, so the pool grows to its 16 threads. */
export async function memory(): Promise<Row[]> {
  const rows: Row[] = [];
  for (const protocol of PROTOCOLS) {
    const { mib } = await fanOut(128, 3000, { protocol });
    rows.push({ name: `${protocol}: 128 children, 3 s model`, value: mib, unit: 'MiB', goal: 200 });
  }
  const floor = emptyNodeMiB(0) + emptyNodeMiB(16);
  return [...rows, { name: 'two empty Node processes and 16 empty threads', value: floor, unit: 'MiB' }];
}

export async function fanout(): Promise<Row[]> {
  const typical = async (children, modelMs = 0, times = 3) => {
    const runs = [];
    for (const _ of range(times)) runs.push(await fanOut(children, modelMs));
    return { ms: median(runs.map(({ ms }) => ms)), mib: median(runs.map(({ mib }) => mib)) };
  };
  const [few, some, slow, many, most] = [
    await typical(8),
    await typical(32),
    await typical(128, 200),
    await typical(1000),
    await typical(10_000, 0, 1),
  ];
  return [
    { name: '8 children', value: few.ms, unit: 'ms' },
    { name: '32 children', value: some.ms, unit: 'ms' },
    { name: '128 children, 200 ms model', value: slow.ms, unit: 'ms' },
    { name: '128 children, all processes', value: slow.mib, unit: 'MiB', goal: 200 },
    { name: '1,000 one-off children', value: many.ms, unit: 'ms', goal: 6000 },
    { name: '1,000 one-off children, all processes', value: many.mib, unit: 'MiB' },
    { name: '10,000 one-off children', value: most.ms, unit: 'ms', goal: many.ms * 10 },
    { name: '10,000 one-off children, all processes', value: most.mib, unit: 'MiB', goal: many.mib * 10 },
  ];
}

/** The time from each of the root's replies to its next request, and the size of the store at the end. */
export function repeated(times, callFor, options = {}) {
  return withWorkspace(
    { files: { 'sample.txt': `${'lorem ipsum '.repeat(5)}\n`.repeat(32) }, ...options },
    async (w) => {
      await options.prepare?.(w);
      const gaps = [];
      let repliedAt;
      w.script = (request) => {
        w.server.requests.length = 0;
        if (taskOf(request) !== 'root') return { text: 'from the child' };
        if (request.last.role === 'tool' && !(options.expect ?? /./).test(request.last.text))
          throw new Error(request.last.text);
        if (repliedAt) gaps.push(request.at - repliedAt);
        repliedAt = performance.now();
        return gaps.length < times ? { calls: [callFor(gaps.length)] } : { text: 'done' };
      };
      await (options.ask ?? ask)(w);
      if (gaps.length < times) throw new Error(`Only ${gaps.length} steps were made. ${w.server.rejected} ${w.log()}`);
      await w.brood('stop');
      const { state } = w.client.locations;
      const bytes = (existsSync(state) ? readdirSync(state) : []).reduce(
        (sum, name) => sum + (name.startsWith('store') ? statSync(join(state, name)).size : 0),
        0,
      );
      return { gaps, bytes };
    },
  );
}

export const talkToChild = (n) =>
  subagent(
    n === 0
      ? { create: { name: 'c', mode: 'persistent', prompt: 'task', wait: true } }
      : { message: { send: { id: 'c', content: `task ${n}`, wait: true } } },
  );
export const readSample = (n) => nthRead(n, 'sample.txt');

export async function steps(): Promise<Row[]> {
  const [trips, short, long] = [
    await repeated(100, talkToChild, { expect: /from the child/ }),
    await repeated(200, readSample),
    await repeated(2000, readSample),
  ];
  const [step, bytes] = [median(short.gaps), short.bytes / 200];
  const rows = [
    { name: 'round trip to a persistent child', value: median(trips.gaps), unit: 'ms' },
    { name: 'tool step, of 200', value: step, unit: 'ms' },
    // Each request carries the whole transcript, so a step's work is ten times as much too.
    { name: 'tool step, of 2,000', value: median(long.gaps), unit: 'ms', goal: step * 10 },
  ];
  const stored = [
    { name: 'stored for a step, of 200', value: bytes, unit: 'bytes' },
    { name: 'stored for a step, of 2,000', value: long.bytes / 2000, unit: 'bytes', goal: bytes * 1.05 },
  ];
  return shared.store ? rows : [...rows, ...stored];
}
