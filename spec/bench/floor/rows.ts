/** The work of the `start`, `fanout` and `steps` groups, done by the floor that `build.ts` describes. */
import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { median, medianOf, type Row, withWorkspace } from '../measure.ts';
import { fanOut, readSample, repeated, talkToChild, toFirstRequest } from '../runtime.ts';
import { buildFloor } from './build.ts';

async function figuresOf(program) {
  const ask = (w) => promisify(execFile)(process.execPath, [program, 'ask', 'root'], { cwd: w.root, env: w.env });
  const children = (count, modelMs = 0) => medianOf(5, async () => (await fanOut(count, modelMs, { ask })).ms);
  return {
    'start to first request': await withWorkspace({}, (w) => medianOf(9, () => toFirstRequest(w, ask))),
    '8 children': await children(8),
    '32 children': await children(32),
    '128 children, 200 ms model': await children(128, 200),
    'round trip to a persistent child': median(
      (await repeated(100, talkToChild, { ask, expect: /from the child/ })).gaps,
    ),
    'tool step, of 200': median((await repeated(200, readSample, { ask, expect: /lorem/ })).gaps),
  };
}

export async function floor(): Promise<Row[]> {
  const folder = mkdtempSync(join(tmpdir(), 'brood-bench-'));
  try {
    const figures = await figuresOf(await buildFloor(folder));
    return Object.entries(figures).map(([name, value]) => ({ name: `floor: ${name}`, value, unit: 'ms' }));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
