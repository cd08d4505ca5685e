/** A temporary workspace, a scripted model, and the built CLI, as a user has them. */

import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import * as assert from 'uvu/assert';
import { Client } from '../../actors/client/client.ts';
import { readHistory } from '../../actors/client/history.ts';
import { type Script, startModelServer } from './model-server.ts';
import { NODE_FLAGS } from './node.ts';

export const BIN = fileURLToPath(new URL('../../dist/brood.cjs', import.meta.url));
/** Node's arguments that run the CLI. */
export const CLI = [...NODE_FLAGS, BIN];
/** The command that runs it, for a shell. */
export const BROOD = [process.execPath, ...CLI].map((word) => `'${word}'`).join(' ');
export const KEY = 'scripted-key-0123456789';
const PATIENCE_MS = 30_000;

/** A `subagent` call, for a script's reply. */
export const subagent = (command, extra = {}) => ({ name: 'subagent', args: { command, ...extra } });
export const shell = (command, extra = {}) => ({ name: 'shell', args: { command, ...extra } });
/** The first message of the session that made a request. */
export const taskOf = (request) => request.messages[0].text;
/** How many replies that session has had. */
export const stepOf = (request) => request.messages.filter(({ role }) => role === 'assistant').length;
/** The tool results since its last reply. */
export const outputsOf = (request) =>
  request.messages
    .slice(request.messages.findLastIndex(({ role }) => role === 'assistant') + 1)
    .flatMap(({ role, text }) => (role === 'tool' ? text : []));
export const never = () => new Promise<never>(() => {});

/** A promise that a spec opens when it chooses. */
export function gate() {
  let open: (value?: unknown) => void;
  const opened = new Promise((resolve) => (open = resolve));
  return { opened, open };
}

/** Resolves to the first truthy value of `look`. For what announces itself by no event, such as a file or a process. */
export async function until(look, what = String(look), pauseMs = 10) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(pauseMs)) {
    const value = await look();
    if (value) return value;
  }
  throw new Error(`Gave up waiting for: ${what}`);
}

export function isAlive(pid) {
  try {
    // Throws for one that is gone, which spares starting `ps`.
    process.kill(pid, 0);
    return !/^Z/.test(execFileSync('ps', ['-o', 'stat=', '-p', `${pid}`], { encoding: 'utf8' }));
  } catch {
    return false;
  }
}

export interface WorkspaceOptions {
  script?: Script;
  protocol?: 'openai-chat' | 'openai-responses' | 'anthropic' | 'google';
  /** Laid over the user's settings, whose model is `mock/model`. */
  settings?: object;
  provider?: object;
  server?: { contextWindow?: number };
  files?: Record<string, string>;
  /** Makes it a repository, with the files committed. */
  git?: boolean;
  env?: Record<string, string | undefined>;
}

export async function makeWorkspace(options: WorkspaceOptions = {}) {
  const base = realpathSync(mkdtempSync(join(tmpdir(), 'brood-spec-')));
  const [root, home] = [join(base, 'work'), join(base, 'state')];
  const server = await startModelServer((request) => w.script(request), { key: KEY, ...options.server });
  const env = {
    PATH: process.env.PATH,
    HOME: join(base, 'user'),
    LANG: 'C.UTF-8',
    BROOD_HOME: home,
    BROOD_NO_PROBE: '1',
    SCRIPTED_KEY: KEY,
    ...options.env,
  };
  for (const folder of [root, home, env.HOME]) mkdirSync(folder, { mode: 0o700 });
  const running = new Set<ReturnType<typeof spawn>>();
  const client = new Client({ cwd: root, env });
  const passive = () => new Client({ cwd: root, env, start: false });

  const w = {
    base,
    root,
    home,
    env,
    server,
    /** The client that the CLI uses, for set-up and for looking. */
    client,
    script: options.script ?? ((): ReturnType<Script> => ({ text: 'done' })),

    configure(settings = {}) {
      const providers = {
        mock: server.provider(options.protocol ?? 'openai-chat', options.provider),
        ...settings.providers,
      };
      writeFileSync(join(home, 'config.json'), JSON.stringify({ model: 'mock/model', ...settings, providers }));
    },
    write(path, content) {
      mkdirSync(dirname(join(root, path)), { recursive: true });
      writeFileSync(join(root, path), content);
    },
    read: (path) => (existsSync(join(root, path)) ? readFileSync(join(root, path), 'utf8') : undefined),
    git: (...args) =>
      execFileSync(
        'git',
        ['-c', 'user.name=Spec', '-c', 'user.email=spec@example.invalid', '-c', 'gc.auto=0', ...args],
        {
          cwd: root,
          env,
          encoding: 'utf8',
          stdio: 'pipe',
        },
      ),

    /** Starts a command. `output` grows as it prints, and `ended` gives `{ code, stdout, stderr, json }`. */
    start(args, how: { input?: string; env?: object; cwd?: string; timeout?: number } = {}) {
      const stdio = [how.input === undefined ? 'ignore' : 'pipe', 'pipe', 'pipe'] as const;
      const child = spawn(process.execPath, [...CLI, ...args], {
        cwd: how.cwd ?? root,
        env: { ...env, ...how.env },
        stdio: [...stdio],
        timeout: how.timeout ?? 90_000,
        killSignal: 'SIGKILL',
      });
      const output = { stdout: '', stderr: '' };
      for (const name of ['stdout', 'stderr'])
        child[name].setEncoding('utf8').on('data', (chunk) => (output[name] += chunk));
      child.stdin?.on('error', () => {}).end(how.input);
      running.add(child);
      const ended = once(child, 'close').then(([code]) => {
        running.delete(child);
        return {
          code,
          ...output,
          get json() {
            assert.ok(output.stdout, `brood ${args.join(' ')} printed nothing: ${output.stderr}`);
            return JSON.parse(output.stdout);
          },
        };
      });
      return { child, output, ended };
    },
    brood: (...args) => w.start(args).ended,
    json: async (...args) => (await w.brood(...args, '--json')).json,

    /** One command of the tool, as a person or with a session's authority. */
    call: (command, as?: string) => client.call({ command }, { as }),
    /** Creates a persistent session as a person, and gives its id. */
    async create(name, fields = {}) {
      const answer = await w.call({ create: { name, mode: 'persistent', ...fields } });
      assert.ok(answer.ok, JSON.stringify(answer));
      return answer.child_id as string;
    },
    session: (id) => client.request('session', { id }),
    tree: () => client.request('tree', { all: true }),
    settled: (id) => client.request('settled', { id }),
    reaches: (id, status) => until(async () => (await w.session(id)).status === status, `${id} to be ${status}`),
    approval: () => until(async () => (await client.request('approvals', {}))[0], 'a request for approval'),
    async history(id) {
      const events = await readHistory(client, id);
      assert.ok(Array.isArray(events), JSON.stringify(events));
      return events;
    },

    async pid() {
      const asker = passive();
      const { pid } = await asker.request('status', {});
      const known = pid ?? asker.greeting?.pid;
      await asker.close();
      return known;
    },
    /** kill -9 of the supervisor. */
    async kill() {
      const pid = await until(w.pid, 'a supervisor');
      process.kill(pid, 'SIGKILL');
      await until(() => !isAlive(pid));
      return pid;
    },
    log: () => readFileSync(join(client.locations.state, 'supervisor.log'), 'utf8'),

    async remove() {
      for (const child of running) child.kill('SIGKILL');
      await client.close();
      const stopper = passive();
      await stopper.stop();
      await stopper.close();
      await server.close();
      rmSync(base, { recursive: true, force: true, maxRetries: 5 });
    },
  };

  w.configure(options.settings);
  for (const [path, content] of Object.entries(options.files ?? {})) w.write(path, content);
  if (options.git)
    for (const args of [
      ['init', '-q'],
      ['add', '.'],
      ['commit', '-q', '--allow-empty', '-m', 'Start'],
    ])
      w.git(...args);
  return w;
}

export type Workspace = Awaited<ReturnType<typeof makeWorkspace>>;

/** The body of a spec that needs a workspace. It also fails if the strict server refused any request. */
export function inWorkspace(options: WorkspaceOptions, body: (w: Workspace) => Promise<void>) {
  return async () => {
    const w = await makeWorkspace(options);
    let timer: NodeJS.Timeout;
    const late = new Promise(
      (_, reject) => (timer = setTimeout(() => reject(new Error('The spec did not end.')), 100_000)),
    );
    try {
      await Promise.race([body(w), late]);
      assert.equal(w.server.rejected, [], 'the model server refused a request');
    } finally {
      clearTimeout(timer);
      await w.remove();
    }
  };
}
