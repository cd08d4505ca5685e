import { abortable, type Clock } from '../../lib/base/clock.ts';
import type { SessionId } from '../../lib/records/session.ts';
import { ThreadSlot, type ThreadUser } from './slot.ts';
import type { Workers } from './workers.ts';

/** A thread costs about 50 ms and 10 MB, so a burst is served by parking. One is added when the queue stalls this long. */
const STALL_MS = 20;
/** A session that has rested this long no longer keeps its thread from a turn that wants one of its own... */
const GRACE_MS = 1000;
/** ...and after this long the thread ends. */
const IDLE_MS = 10_000;
/** Threads that cannot even boot are not started in a tight loop. */
const REBOOT_MS = 500;

/** How many passing turns may be lined up at one thread. */
const MOST_PASSING = 12;

/** Decides which session is on which thread. */
export class ThreadPool {
  /** Told when a session gains or loses its thread. */
  onMove?: (id: SessionId) => void;
  private readonly workers: Workers;
  private readonly clock: Clock;
  private readonly limit: () => number;
  private readonly slots = new Set<ThreadSlot>();
  private readonly queue = new Map<ThreadUser, { passing: boolean; done(slot: ThreadSlot): void }>();
  /** Waiting turns that have lasted long enough for a thread of their own. */
  private readonly longTurns = new Set<ThreadUser>();
  /** Busy threads that a resident is queueing for. No more turns line up there, or it would never get its turn. */
  private readonly awaited = new Set<ThreadSlot>();
  private booting = false;
  private closed = false;
  private stopStallTimer?: () => void;
  private stopIdleTimer?: () => void;
  private stopDispatchTimer?: () => void;

  constructor(workers: Workers, clock: Clock, limit: () => number) {
    this.workers = workers;
    this.clock = clock;
    this.limit = limit;
    this.grow(true);
  }

  get size(): number {
    return this.slots.size;
  }

  /** Turns are queueing for a thread. */
  get crowded(): boolean {
    return this.queue.size > 0;
  }

  threadOf(id: SessionId): number | null {
    return this.slotOf(id)?.id ?? null;
  }

  /**
   * A thread, until it is released. `slot.user` says whether the user's machine is still there.
   * A `passing` machine runs no tool, and only walks to its next wait. So in a burst several are lined up at one thread,
   * which takes them one after another, instead of each waking it anew.
   */
  acquire(user: ThreadUser, passing: boolean, signal: AbortSignal): ThreadSlot | Promise<ThreadSlot> {
    this.longTurns.delete(user);
    const own = this.slotOf(user.id);
    const slot = (this.queue.size === 0 || (user.home ?? own)?.busy === false) && this.slotFor(user, passing);
    if (slot) return this.assign(slot, user, passing);
    return abortable(signal, (done) => {
      this.queue.set(user, { passing, done });
      this.dispatch();
      return () => this.queue.delete(user);
    });
  }

  release(slot: ThreadSlot): void {
    if (slot.passing > 0) slot.passing--;
    slot.busy = slot.passing > 0;
    slot.freeSince = this.clock.now();
    if (this.crowded) this.dispatchSoon();
    else this.dispatch();
  }

  /** The user's turn has lasted a second, and it is waiting. */
  wantsOwn(user: ThreadUser): void {
    this.longTurns.add(user);
    this.dispatch();
  }

  /** The user's turn is over. With `forGood`, its session will have no other. */
  leave(user: ThreadUser, forGood: boolean): void {
    this.longTurns.delete(user);
    const slot = this.slotOf(user.id);
    if (!slot || (slot.user && slot.user !== user)) return;
    slot.user = undefined;
    if (forGood) this.vacate(slot);
    this.dispatch();
  }

  async close(): Promise<void> {
    this.closed = true;
    this.stopStallTimer?.();
    this.stopIdleTimer?.();
    this.stopDispatchTimer?.();
    for (const slot of this.slots) slot.close();
    await this.workers.close();
  }

  private slotOf(id: SessionId): ThreadSlot | undefined {
    for (const slot of this.slots) if (slot.session === id) return slot;
    return undefined;
  }

  private slotFor({ id, home }: ThreadUser, passing: boolean): ThreadSlot | undefined {
    if (home) return home.busy ? undefined : home;
    const own = this.slotOf(id);
    const free = own && !own.busy ? own : this.leastMissed();
    if (free || !passing) return free;
    for (const slot of this.slots)
      if (slot.passing > 0 && slot.passing < MOST_PASSING && !this.awaited.has(slot)) return slot;
    return undefined;
  }

  /** The free thread whose loss costs least: an empty one, then a resting session's, then a short turn's. */
  private leastMissed(): ThreadSlot | undefined {
    const cost = ({ session, user }: ThreadSlot): number =>
      !session ? 0 : !user ? 1 : this.longTurns.has(user) ? 3 : 2;
    let best: ThreadSlot | undefined;
    for (const slot of this.slots) {
      if (slot.busy) continue;
      if (!best || (cost(slot) - cost(best) || slot.freeSince - best.freeSince) < 0) best = slot;
    }
    return best;
  }

  private assign(slot: ThreadSlot, { id }: ThreadUser, passing: boolean): ThreadSlot {
    slot.busy = true;
    if (passing) slot.passing++;
    if (slot.session === id) return slot;
    const former = this.slotOf(id);
    if (former) this.vacate(former);
    this.vacate(slot);
    slot.session = id;
    this.onMove?.(id);
    return slot;
  }

  private vacate(slot: ThreadSlot): void {
    const { session } = slot;
    slot.session = undefined;
    slot.user = undefined;
    if (session) this.onMove?.(session);
  }

  /** Node reads a thread's answers for as long as more keep coming, and would hold back commits and requests meanwhile. */
  private dispatchSoon(): void {
    this.stopDispatchTimer ??= this.clock.after(0, () => {
      this.stopDispatchTimer = undefined;
      this.dispatch();
    });
  }

  private dispatch(): void {
    if (this.closed) return;
    let held = 0;
    this.awaited.clear();
    for (const [user, { passing, done }] of this.queue) {
      const slot = this.slotFor(user, passing);
      if (!slot && user.home) {
        this.awaited.add(user.home);
        held++;
        continue;
      }
      if (!slot) break;
      this.queue.delete(user);
      this.stopStallTimer?.();
      this.stopStallTimer = undefined;
      done(this.assign(slot, user, passing));
    }
    if (this.queue.size === held) this.placeLongTurns();
    else if (this.slots.size === 0) this.grow();
    else if (!this.booting) {
      this.stopStallTimer ??= this.clock.after(STALL_MS, () => this.confirmStall());
    }
    this.stopIdleTimer ??= this.clock.after(IDLE_MS, () => this.retireIdle());
  }

  /** The timer may only have found the supervisor busy, with a thread's answer waiting unread. */
  private confirmStall(): void {
    this.stopStallTimer = this.clock.after(0, () => {
      this.stopStallTimer = undefined;
      if (this.queue.size > 0) this.grow();
    });
  }

  private placeLongTurns(): void {
    for (const user of this.longTurns) {
      if (this.slotOf(user.id)?.user === user) continue;
      if (user.home) {
        if (!user.home.busy && !user.home.user) this.settle(user, user.home);
        continue;
      }
      const slot = this.leastMissed();
      const full = this.slots.size >= this.limit();
      const spare = slot && !slot.user && (full || !slot.session || this.clock.now() - slot.freeSince > GRACE_MS);
      if (!spare) {
        this.grow();
        return;
      }
      this.settle(user, slot);
    }
  }

  private settle(user: ThreadUser, slot: ThreadSlot): void {
    void user.settle(this.assign(slot, user, false)).finally(() => this.release(slot));
  }

  private grow(first = false): void {
    if (this.booting || this.closed || (!first && this.slots.size >= this.limit())) return;
    this.booting = true;
    const slot = new ThreadSlot(this.workers, this.clock, () => {
      this.slots.delete(slot);
      this.vacate(slot);
      this.dispatch();
    });
    const booted = (): void => {
      this.booting = false;
      this.release(slot);
    };
    slot
      .call((host) => host.ping(), 60_000)
      .then(
        (id) => {
          slot.id = id;
          this.slots.add(slot);
          booted();
        },
        (error: Error) => {
          if (this.closed) return;
          console.error(`A session thread could not start: ${error.message}`);
          this.clock.after(REBOOT_MS, booted);
        },
      );
  }

  /** One thread stays, so that the next command finds it warm. */
  private retireIdle(): void {
    this.stopIdleTimer = undefined;
    for (const slot of this.slots) {
      if (slot.busy || slot.user || slot.residents > 0 || this.clock.now() - slot.freeSince < IDLE_MS) continue;
      this.vacate(slot);
      if (this.slots.size === 1) continue;
      this.slots.delete(slot);
      slot.close();
    }
    if (this.slots.size > 1 || [...this.slots].some(({ session }) => session)) this.dispatch();
  }
}
