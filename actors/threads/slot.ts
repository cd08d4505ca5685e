import type { Clock } from '../../lib/base/clock.ts';
import type { SessionId } from '../../lib/records/session.ts';
import type { SessionThread } from '../session/thread.ts';
import type { Thread, Workers } from './workers.ts';

/** A call that takes this long is checked on, and a thread that then ignores a ping for as long is stuck. */
const PATIENCE_MS = 5000;
/** Ask, wait, kill. */
const DISMISS_MS = 300;

export class ThreadDeath extends Error {}

/** A turn that wants a thread. */
export interface ThreadUser {
  readonly id: SessionId;
  /** The thread on which its machine is a resident. No other will do. */
  readonly home?: ThreadSlot;
  /** Puts its machine on a thread again while it waits. Resolves when the thread is free once more. */
  settle(slot: ThreadSlot): Promise<void>;
}

/** One thread, and who is on it. */
export class ThreadSlot {
  /** The thread's id, once it has booted. */
  id = 0;
  /** The session that it served last, which keeps it until another needs it. */
  session?: SessionId;
  /** The turn whose machine is on it. */
  user?: ThreadUser;
  busy = true;
  /** How many passing turns are lined up here. */
  passing = 0;
  /** How many machines stay in its memory while they are parked. */
  residents = 0;
  freeSince = 0;
  death?: ThreadDeath;
  private readonly thread: Thread;
  private readonly clock: Clock;
  private readonly onDeath: (slot: ThreadSlot) => void;
  /** How to fail each call that is under way, and when it began. The oldest is first. */
  private readonly calls = new Map<(error: Error) => void, number>();
  private unwatch?: () => void;

  constructor(workers: Workers, clock: Clock, onDeath: (slot: ThreadSlot) => void) {
    this.clock = clock;
    this.onDeath = onDeath;
    this.thread = workers.open((cause) => this.die(cause.message));
  }

  /** comlink never settles a call into a dead thread, so this does. A machine that throws costs its thread too. */
  call<T>(work: (host: SessionThread) => Promise<T>, limitMs?: number): Promise<T> {
    if (this.death) return Promise.reject(this.death);
    return new Promise<T>((resolve, reject) => {
      const unlimit =
        limitMs === undefined ? undefined : this.clock.after(limitMs, () => this.kill('It stopped responding.'));
      const finish =
        <V>(settle: (value: V) => void) =>
        (value: V): void => {
          unlimit?.();
          this.calls.delete(fail);
          settle(value);
        };
      const fail = finish(reject);
      this.calls.set(fail, this.clock.now());
      this.unwatch ??= this.clock.after(PATIENCE_MS, this.watch);
      work(this.thread.host).then(finish(resolve), fail);
    });
  }

  /** Resolves when nothing of its user runs here any more. */
  dismiss(): Promise<void> {
    this.user = undefined;
    return this.call((host) => host.dismiss(), DISMISS_MS).catch(() => {});
  }

  kill(why: string): void {
    this.die(why);
    this.thread.kill();
  }

  close(): void {
    this.unwatch?.();
    this.thread.close();
  }

  /** One timer serves all calls, since most take less time than starting and stopping one. */
  private readonly watch = (): void => {
    const [oldest] = this.calls.values();
    this.unwatch = undefined;
    if (oldest === undefined) return;
    const waited = this.clock.now() - oldest;
    // Less than nothing, if the clock was set back.
    const late = waited >= PATIENCE_MS || waited < 0;
    this.unwatch = this.clock.after(late ? PATIENCE_MS : PATIENCE_MS - waited, this.watch);
    if (late) this.call((host) => host.ping(), PATIENCE_MS).catch(() => {});
  };

  private die(why: string): void {
    if (this.death) return;
    this.death = new ThreadDeath(why);
    this.unwatch?.();
    this.onDeath(this);
    for (const fail of this.calls.keys()) fail(this.death);
  }
}
