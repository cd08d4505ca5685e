import type { Client } from '../../actors/client/client.ts';
import type { Key, Screen } from './screen.ts';
import { WorkspaceState } from './state/workspace-state.ts';
import type { Display } from './terminal/display.ts';

/** The end of a program that ctrl+c has killed can be noticed before the same signal reaches this process. */
const LATE_SIGNAL_MS = 500;

/** Changes from the supervisor are drawn at most this often, which leaves most of the time free for keys. */
const UPDATE_MS = 60;

/** `demo`: the person typed /demo. */
export type ExitReason = 'quit' | 'demo';

/** The stack of screens, and when they are drawn. While nothing changes no timer is set. */
export class App {
  readonly client: Client;
  readonly display: Display;
  readonly live = new WorkspaceState();
  readonly left: Promise<ExitReason>;
  /** When a screen was last closed with a key that would cancel in the chat. */
  closedAt = -Infinity;
  /** Until then a signal from the keyboard is meant for another program, which has or had the terminal. */
  lentUntil = -Infinity;
  leave: (how: ExitReason) => void = () => {};
  private crash: (error: unknown) => void = () => {};
  private readonly stack: Screen[] = [];
  private printed: string[] = [];
  private timer?: NodeJS.Timeout;
  private dueAt = Infinity;
  private drawnAt = 0;
  private paused = true;

  constructor(client: Client, display: Display) {
    this.client = client;
    this.display = display;
    this.left = new Promise((resolve, reject) => Object.assign(this, { leave: resolve, crash: reject }));
  }

  get top(): Screen | undefined {
    return this.stack.at(-1);
  }

  open(screen: Screen): void {
    this.stack.push(screen);
    this.redraw();
  }

  /** Closes a screen and those above it. */
  close(screen: Screen): void {
    const at = this.stack.indexOf(screen);
    if (at < 1) return;
    for (const each of this.stack.splice(at).reverse()) each.closed?.();
    this.redraw();
  }

  /** Goes back to the chat. */
  closeAll(): void {
    if (this.stack[1]) this.close(this.stack[1]);
  }

  /** Adds lines to the terminal's scrollback. They wait while a full screen is up. */
  print(lines: readonly string[]): void {
    for (const line of lines) this.printed.push(line);
    this.changed();
  }

  press(key: Key): void {
    const { top } = this;
    if (key.name === 'ctrl+x' && this.stack.some(({ full }) => full)) this.closeAll();
    else this.guarded(() => top?.press(key.name === 'ctrl+c' && this.stack.length > 1 ? { name: 'escape' } : key));
    if (top !== this.top && (key.name === 'escape' || key.name === 'ctrl+c')) this.closedAt = performance.now();
    this.redraw();
  }

  /** Redraws when the promise resolves, and ends the chat with its error if it rejects. */
  run(work: Promise<unknown>): void {
    work.then(() => this.redraw(), this.crash);
  }

  /** Draws at once, after what the person did. */
  redraw(): void {
    this.drawAt(0);
  }

  /** Draws soon, after a change that came from the supervisor. */
  changed(): void {
    this.drawAt(this.drawnAt + UPDATE_MS);
  }

  resume(): void {
    this.paused = false;
    this.display.take();
    this.draw();
  }

  /** Leaves the terminal and its keys to another program until `use` settles. */
  async lendTerminal<T>(use: () => Promise<T>): Promise<T> {
    this.pause();
    this.display.listen(false);
    this.lentUntil = Infinity;
    try {
      return await use();
    } finally {
      this.lentUntil = performance.now() + LATE_SIGNAL_MS;
      this.display.listen(true);
      this.resume();
    }
  }

  pause(): void {
    if (this.paused) return;
    this.paused = true;
    clearTimeout(this.timer);
    this.display.release();
  }

  /** Gives the terminal back, and the lines that were still to be printed. */
  end(): string[] {
    this.closeAll();
    this.pause();
    return this.printed.splice(0);
  }

  private drawAt(time: number): void {
    if (this.paused || time >= this.dueAt) return;
    clearTimeout(this.timer);
    this.dueAt = time;
    this.timer = setTimeout(() => this.guarded(() => this.draw()), Math.max(0, time - performance.now()));
  }

  private draw(): void {
    this.dueAt = Infinity;
    const page = this.top?.draw(this.display.size) ?? { lines: [] };
    const full = this.stack.some((screen) => screen.full);
    this.display.draw(page, full, full ? [] : this.printed.splice(0));
    this.drawnAt = performance.now();
    if (page.refreshMs !== undefined) this.drawAt(this.drawnAt + page.refreshMs);
  }

  private guarded(action: () => void): void {
    try {
      action();
    } catch (error) {
      this.crash(error);
    }
  }
}
