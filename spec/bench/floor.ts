/** The `start`, `fanout` and `steps` groups' work, done by a bare program of brood's shape. */
import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { median, medianOf, type Row, withWorkspace } from './measure.ts';
import { fanOut, readSample, repeated, talkToChild, toFirstRequest } from './runtime.ts';

const PROGRAM = fileURLToPath(new URL('../fixtures/bare-agent.cjs', import.meta.url));

async function ask(w) {
  await promisify(execFile)(process.execPath, [PROGRAM, 'ask', 'root'], { cwd: w.root, env: w.env });
}

export async function floor(): Promise<Row[]> {
  const children = (count, modelMs = 0) => medianOf(5, async () => (await fanOut(count, modelMs, { ask })).ms);
  const figures = {
    'start to first request': await withWorkspace({}, (w) => medianOf(9, () => toFirstRequest(w, ask))),
    '8 children': await children(8),
    '32 children': await children(32),
    '128 children, 200 ms model': await children(128, 200),
    'round trip to a persistent child': median((await repeated(100, talkToChild, { ask, expect: /"result"/ })).gaps),
    'tool step, of 200': median((await repeated(200, readSample, { ask, expect: /lorem/ })).gaps),
  };
  return Object.entries(figures).map(([name, value]) => ({ name: `bare program: ${name}`, value, unit: 'ms' }));
}
