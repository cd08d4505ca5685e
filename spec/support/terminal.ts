/** The built CLI in a real terminal: a shell in tmux, on a socket of its own. */
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { BROOD, inWorkspace, until, type Workspace, type WorkspaceOptions } from './workspace.ts';

const run = promisify(execFile);
/** Each look at the screen starts a tmux client. */
const SCREEN_PAUSE_MS = 40;
let serial = 0;

export interface TerminalOptions {
  columns?: number;
  rows?: number;
  env?: Record<string, string | undefined>;
}

export async function openTerminal(w: Workspace, { columns = 80, rows = 24, env = {} }: TerminalOptions = {}) {
  const socket = join(w.base, `tmux-${++serial}`);
  const how = { cwd: w.root, env: { ...w.env, PS1: '$ ', SHELL: '/bin/sh', ...env }, maxBuffer: 2 ** 26 };
  const start = (args, input?: string) => {
    const started = run('tmux', ['-u', '-f', '/dev/null', '-S', socket, ...args], how);
    started.child.stdin.on('error', () => {}).end(input);
    return started.then(({ stdout }) => stdout);
  };
  const tmux = (...args) => start(args);
  await tmux(
    ...['set', '-g', 'status', 'off', ';', 'set', '-g', 'history-limit', '20000', ';'],
    ...['new-session', '-d', '-x', `${columns}`, '-y', `${rows}`, 'exec /bin/sh'],
  );

  const t = {
    socket,
    tmux,
    screen: () => tmux('capture-pane', '-p'),
    /** The scrollback and the screen. */
    all: () => tmux('capture-pane', '-p', '-S', '-'),
    styled: () => tmux('capture-pane', '-p', '-e'),
    /** The value of a tmux format, such as `alternate_on`. */
    flag: async (name) => (await tmux('display', '-p', `#{${name}}`)).trim(),
    /** Keys by their tmux names. Wait for the screen after `Escape`, which would join a key that follows at once. */
    press: (...keys) => tmux('send-keys', ...keys),
    type: (text) => tmux('send-keys', '-l', '--', text),
    async enter(text) {
      await t.type(text);
      await t.press('Enter');
    },
    paste: (text) => start(['load-buffer', '-', ';', 'paste-buffer', '-p', '-r'], text),
    resize: (x, y) => tmux('resize-window', '-x', `${x}`, '-y', `${y}`),

    /** Resolves to the first screen for which `holds`. */
    async waitFor(holds: (screen: string) => unknown, what = String(holds)) {
      let screen = '';
      await until(async () => holds((screen = await t.screen())), what, SCREEN_PAUSE_MS).catch(() => {
        throw new Error(`Gave up waiting for ${what} on this screen:\n${screen}`);
      });
      return screen;
    },
    shows: (...wanted: (string | RegExp)[]) =>
      t.waitFor(
        (screen) => wanted.every((each) => (each instanceof RegExp ? each.test(screen) : screen.includes(each))),
        wanted.join(' and '),
      ),
    hides: (text: string) => t.waitFor((screen) => !screen.includes(text), `no "${text}"`),

    launch: (...args) => t.enter([BROOD, ...args.map((word) => `'${word}'`)].join(' ')),
    /** Starts the chat, and waits until it has heard from the supervisor. */
    async chat(...args) {
      await t.launch(...args);
      await t.shows('ctrl+x manager', / · effort /);
    },
    close: () => tmux('kill-server').catch(() => {}),
  };
  await t.shows('$');
  return t;
}

export type Terminal = Awaited<ReturnType<typeof openTerminal>>;

/** The body of a spec that needs a workspace and a terminal. `another` opens more of them. */
export function inTerminal(
  options: WorkspaceOptions & { terminal?: TerminalOptions },
  body: (t: Terminal, w: Workspace, another: (options?: TerminalOptions) => Promise<Terminal>) => Promise<void>,
) {
  return inWorkspace(options, async (w) => {
    const opened: Terminal[] = [];
    const another = async (given?: TerminalOptions) => opened[opened.push(await openTerminal(w, given)) - 1];
    try {
      await body(await another(options.terminal), w, another);
    } finally {
      await Promise.all(opened.map((each) => each.close()));
    }
  });
}
