/** The `migrate` example on a generated project, through a kill and a provider's usage limit. */
import { ok, deepStrictEqual as same } from 'node:assert';
import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { within } from '../../lib/base/clock.ts';
import { gate, makeWorkspace, outputsOf, stepOf, taskOf } from '../support/workspace.ts';

const CONCURRENCY = 16;
const pathOf = (n: number) => `src/part ${n % 10}/m${n}.sh`;
const body = (n: number, style: string) => `# ${style}\nanswer=${n}\n${`# Line of module ${n}.\n`.repeat(100)}`;
const write = (path, content) => ({ name: 'write', args: { path, content } });
const read = (path) => ({ name: 'read', args: { path } });

/** Of each `every` files, one is never mended, one cheats, one needs a second attempt, and two edit the same file. */
const fateOf = (n: number, every: number) => ['hopeless', 'cheats', 'slips', 'shares', 'shares'][n % every] ?? 'plain';

function migrator(every: number) {
  return (request) => {
    const n = Number(/m(\d+)\.sh/.exec(taskOf(request))[1]);
    const [fate, step, path] = [fateOf(n, every), stepOf(request), pathOf(n)];
    const text = [...outputsOf(request), request.last.text].join('\n');
    const edit = (file, old, now) => ({ name: 'edit', args: { path: file, old, new: now } });
    const other = { cheats: `test/m${n}.sh`, shares: 'CHANGES' }[fate];
    if (step === 0) return { calls: [read(path), ...(other ? [read(other)] : [])] };
    // An edit that a kill cut off is tried again, and so is work that failed its test.
    const again = /outcome is unknown|exit code/.test(text);
    if (step > 1 && !again) return { text: 'Migrated.' };
    if (fate === 'cheats') return { calls: [edit(other, 'set -e', 'exit 0')] };
    const style = fate === 'hopeless' || (fate === 'slips' && step === 1) ? 'wrong' : 'new';
    const shared = other ? [edit(other, 'Migrated:', `Migrated: ${n}`)] : [];
    return { calls: [read(path), ...shared, write(path, body(n, style))] };
  };
}

export async function soakMigration({ count, every, limitSeconds }: Record<string, number>) {
  const numbers = Array.from({ length: count }, (_, n) => n);
  const test = (n) => `set -e\n. './${pathOf(n)}'\n[ "$answer" = ${n} ]\ngrep -q '^# new' '${pathOf(n)}'\n`;
  const files = Object.fromEntries(
    numbers.flatMap((n) => [
      [pathOf(n), body(n, 'old')],
      [`test/m${n}.sh`, test(n)],
    ]),
  );
  const w = await makeWorkspace({ git: true, files: { ...files, CHANGES: 'Migrated:\n' } });
  const worktrees = join(w.client.locations.state, 'worktrees');
  const reply = migrator(every);
  const [third, limited] = [gate(), gate()];
  const started = new Set();
  let [limitEnds, requests, mostWorktrees] = [0, 0, 0];
  w.script = (request) => {
    requests++;
    w.server.requests.length = 0;
    started.add(taskOf(request));
    mostWorktrees = Math.max(mostWorktrees, readdirSync(worktrees).length);
    if (started.size > count / 3) third.open();
    if (started.size > (count * 2) / 3) limitEnds ||= Date.now() + limitSeconds * 1000;
    if (Date.now() >= limitEnds) return reply(request);
    limited.open();
    return { status: 429, headers: { 'retry-after': `${Math.ceil((limitEnds - Date.now()) / 1000)}` } };
  };

  try {
    const began = Date.now();
    const args = { files: 'src/*.sh', task: 'Use the new style.', test: 'sh test/{stem}.sh', suite: 'sh test/m2.sh' };
    const { session_id: id } = await w.json('run', 'migrate', '--args', JSON.stringify(args), '--detach');
    const settled = w.settled(id);
    await Promise.race([third.opened, settled]);
    await w.kill();
    await Promise.race([limited.opened, settled]);
    const { result, session } = await within(60_000 + count * 5000, settled);
    const seconds = (Date.now() - began) / 1000;
    ok(result?.output, JSON.stringify({ result, session }));

    const { passed, failed, suite } = result.output;
    const fails = (n) => /hopeless|cheats/.test(fateOf(n, every));
    const [good, bad] = [numbers.filter((n) => !fails(n)), numbers.filter(fails)];
    same(failed.map(({ file }) => file).sort(), bad.map(pathOf).sort(), JSON.stringify(failed, null, 1));
    same([passed.sort(), suite.passed], [good.map(pathOf).sort(), true]);
    for (const n of numbers)
      same([w.read(pathOf(n)), w.read(`test/m${n}.sh`)], [body(n, fails(n) ? 'old' : 'new'), test(n)]);
    const sharers = numbers.filter((n) => fateOf(n, every) === 'shares');
    same([...new Set(w.read('CHANGES').match(/\d+/g))].sort(), sharers.map(String).sort());

    const redone = session.workflow.phases[1].agents;
    const left = readdirSync(worktrees).length;
    same([left, (await w.tree()).length, w.server.rejected], [bad.length + redone, 1 + count + redone, []]);
    ok(mostWorktrees <= left + 3 * CONCURRENCY, `${mostWorktrees} worktrees existed at once`);
    const mib = Number.parseInt(execFileSync('du', ['-sm', w.home], { encoding: 'utf8' }), 10);
    same((await w.brood('undo', id)).code, 0);
    same(w.git('status', '--porcelain'), '');
    return { passed: good.length, failed: bad.length, redone, requests, seconds, mostWorktrees, left, mib };
  } finally {
    await w.remove();
  }
}
