/** Kills the supervisor again and again under a working tree, an attached `brood ask`, a subscriber and a sender. */

import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import * as assert from 'uvu/assert';
import { MISCHIEF } from '../fixtures/mischief.ts';
import { startPostgres } from '../support/postgres.ts';
import { CLI, KEY, makeWorkspace, taskOf, until } from '../support/workspace.ts';
import { auditHooks, HOOK_FILES, searcher } from './hooks.ts';
import { errands } from './other-agent.ts';
import { audit, auditCommands, SETTINGS, TASK, workload } from './workload.ts';

/** Every so many kills, one falls on a supervisor that is only starting. */
const BOOT_KILL_EVERY = 5;

export interface SoakOptions {
  store: 'sqlite' | 'postgres';
  kills: number;
  children: number;
  /** Every call is then screened, which is another path through the pipeline. */
  hooks?: boolean;
  onKill?(count: number): void;
}

/** A starter that lost the race has ended by itself, and its id may be another process's by now. */
function killIfOurs(pid: number, base: string): boolean {
  try {
    const command = execFileSync('ps', ['-ww', '-o', 'args=', '-p', `${pid}`], { encoding: 'utf8' });
    return command.includes(base) && process.kill(pid, 'SIGKILL');
  } catch {
    return false;
  }
}

export async function soak({ store, kills, children, hooks, onKill }: SoakOptions) {
  const database = store === 'postgres' ? await startPostgres() : undefined;
  const settings = { ...SETTINGS, ...(database && { store: database.url, workspace_id: 'soak' }) };
  const w = await makeWorkspace({
    files: { '.brood/commands/note.md': 'Note !`echo $0 >> notes.log`', ...(hooks && HOOK_FILES) },
    // The key comes from a login, so each supervisor has to read it from the home.
    env: { ...MISCHIEF, SCRIPTED_KEY: undefined },
  });
  const runner = errands(w, settings);
  w.env.SPEC_BOOTS = join(w.base, 'boots');
  const boots = () => readFileSync(w.env.SPEC_BOOTS, 'utf8').trim().split('\n').map(Number);
  const random = (below) => Math.floor(Math.random() * below);
  let killed = 0;
  // The children finish one after another, all through the run.
  const finished = () => Math.floor((children * killed) / kills);
  const reply = workload(children, (n) => n < finished());
  let refusals = 0;
  w.script = (request) => {
    if (!request.body.stream_options)
      return sleep(random(30)).then(() => (taskOf(request).startsWith('search-') ? searcher : reply)(request));
    refusals++;
    return { status: 400, message: 'Unknown parameter: stream_options' };
  };

  let ask: ReturnType<typeof spawn>;
  try {
    const seen = [];
    w.client.subscribe({ events: 'all', after: 0 }, ({ events = [] }) => seen.push(...events));
    assert.is((await w.start(['login', 'mock'], { input: KEY }).ended).code, 0);
    assert.is((await w.brood('ask', 'Learn the mend.')).code, 0);
    w.server.requests.length = 0;
    const clerk = await w.create('clerk');
    const noter = await w.create('noter');
    const seeker = hooks && (await w.create('seeker'));
    ask = spawn(process.execPath, [...CLI, 'ask', TASK, '--json'], {
      cwd: w.root,
      env: w.env,
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    let printed = '';
    ask.stdout.on('data', (chunk) => (printed += chunk));
    ask.stderr.resume();
    const asked = once(ask, 'close');
    await until(() => w.server.requests.length > 0);

    const sent = [];
    const letters = [];
    let requests = 0;
    const dead = new Set<number>();
    while (killed < kills) {
      const pid = await until(() => !dead.has(w.client.greeting?.pid) && w.client.greeting?.pid, 'the next supervisor');
      requests += w.server.requests.splice(0).length;
      const wanted = random(2 * (children - finished()) + 1);
      await until(() => w.server.requests.length >= wanted, `${wanted} more requests after ${killed} kills`);
      await runner.send();
      letters.push(`letter ${killed}`);
      sent.push(w.call({ message: { send: { id: clerk, content: letters.at(-1) } } }));
      sent.push(w.call({ message: { send: { id: noter, content: `/note ${killed}` } } }));
      if (seeker) sent.push(w.call({ message: { send: { id: seeker, content: `search-${killed}` } } }));
      await sleep(random(25));
      const booted = boots().length;
      process.kill(pid, 'SIGKILL');
      dead.add(pid);
      killed++;
      onKill?.(killed);
      if (killed % BOOT_KILL_EVERY !== BOOT_KILL_EVERY - 1 || killed === kills) continue;
      const starting = await until(() => boots()[booted], 'a starting supervisor');
      await sleep(random(150));
      if (!killIfOurs(starting, w.base)) continue;
      killed++;
      dead.add(starting);
    }

    const [code] = await Promise.race([asked, sleep(90_000, ['no end'], { ref: false })]);
    assert.is(code, 0, `brood ask: ${code} ${printed}`);
    assert.is(JSON.parse(printed).result, 'noted');
    for (const answer of await Promise.all(sent)) assert.ok(answer.ok, JSON.stringify(answer));
    await w.settled(clerk);
    const post = await w.history(clerk);
    assert.equal(
      post.flatMap(({ type, result }) => (type === 'result' ? result.text : [])).sort(),
      letters.map((letter) => `got ${letter}`).sort(),
    );

    await runner.audit();
    await w.settled(noter);
    await auditCommands(w, noter, letters.length);
    if (seeker) await w.settled(seeker).then(() => auditHooks(w, seeker, letters.length));

    assert.is(refusals, 1, 'a supervisor forgot what the first had learned of the model');
    const figures = await audit(w, children);
    const stored = [];
    for (const { id } of await w.tree()) stored.push(...(await w.history(id)));
    await until(() => seen.length >= stored.length, 'the subscriber to catch up');
    stored.sort((a, b) => a.seq - b.seq);
    assert.ok(JSON.stringify(seen) === JSON.stringify(stored), 'the subscriber got each stored event once, in order');
    return { ...figures, requests: requests + w.server.requests.length, letters: letters.length, events: seen.length };
  } finally {
    ask?.kill('SIGKILL');
    await w.remove();
    await database?.stop();
  }
}
