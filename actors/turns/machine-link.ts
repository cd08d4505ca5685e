import type { Visit } from '../../lib/records/events.ts';
import type { KindName } from '../../lib/records/kinds.ts';
import type { SessionId } from '../../lib/records/session.ts';
import type { MachineEvent, ParkedMachine, Step } from '../session/thread.ts';
import type { ThreadPool } from '../threads/pool.ts';
import type { ThreadSlot, ThreadUser } from '../threads/slot.ts';

/** Keeps one turn's machine on a thread while it works, and parks it while it waits. */
export class MachineLink implements ThreadUser {
  readonly id: SessionId;
  private readonly kind: KindName;
  private readonly pool: ThreadPool;
  private readonly signal: AbortSignal;
  /** The thread that it holds, while the machine runs or may not be parked. */
  private slot?: ThreadSlot;
  private passing = false;
  /** The machine as it last waited. */
  private parked?: ParkedMachine;
  /** Where the machine stays while it is parked, if it is a resident. */
  private residence?: { slot: ThreadSlot; resident: number };
  private waiting = false;
  private settling?: Promise<void>;

  constructor(id: SessionId, kind: KindName, pool: ThreadPool, signal: AbortSignal) {
    this.kind = kind;
    this.id = id;
    this.pool = pool;
    this.signal = signal;
  }

  get home(): ThreadSlot | undefined {
    return this.isLost ? undefined : this.residence?.slot;
  }

  /** The machine was a resident of a thread that has died. The next event goes to a new machine. */
  get isLost(): boolean {
    return this.residence?.slot.death !== undefined;
  }

  /**
   * Takes a thread: its own if it still has one, and otherwise any. A `passing` machine will run no tool, and only walk
   * to its next wait. `onQueued` is called if no thread is free.
   */
  async acquire(passing: boolean, onQueued: () => void): Promise<void> {
    this.waiting = false;
    if (this.settling) await this.settling;
    this.settling = undefined;
    if (!this.slot) {
      const offered = this.pool.acquire(this, passing, this.signal);
      if (offered instanceof Promise) onQueued();
      const slot = await offered;
      if (this.signal.aborted) this.pool.release(slot);
      else this.slot = slot;
      this.passing = passing;
    }
    this.signal.throwIfAborted();
  }

  /** Runs the machine up to its next order. Unless the machine has more to do there, the thread is then given back. */
  async send<Order>(event: MachineEvent): Promise<Step<Order> & { thread: number }> {
    const lost = this.isLost;
    if (lost) {
      this.parked = undefined;
      this.residence = undefined;
    }
    const { slot, parked, kind } = this;
    if (!slot) throw new Error('The turn holds no thread.');
    const staying = slot.user === this && !lost;
    slot.user = this;
    const step = await slot.call((thread) => (staying ? thread.send(event) : thread.start(event, parked, kind)));
    if (step.parked?.resident && !this.residence) {
      this.residence = { slot, resident: step.parked.resident };
      slot.residents++;
    }
    if (this.signal.aborted) this.evict();
    this.signal.throwIfAborted();
    const over = endsTurn(step.visits);
    if (step.parked || over) {
      this.slot = undefined;
      this.parked = step.parked;
      this.waiting = !over;
      if (over && slot.user === this) slot.user = undefined;
      this.pool.release(slot);
    }
    return { thread: slot.id, ...(step as Step<Order>) };
  }

  /** Asks for a thread of its own, if the machine is waiting. */
  claimThread(): void {
    if (this.waiting && !this.signal.aborted && !this.isLost) this.pool.wantsOwn(this);
  }

  settle(slot: ThreadSlot): Promise<void> {
    slot.user = this;
    if (this.isLost) return Promise.resolve();
    this.settling = slot
      .call((thread) => thread.restore(this.parked as ParkedMachine, this.kind))
      .catch(() => slot.kill('A waiting session could not be put on it.'));
    return this.settling;
  }

  /** Resolves when nothing of the machine runs any more. With `forGood`, the session will have no other turn. */
  async close(forGood: boolean): Promise<void> {
    const { slot } = this;
    this.slot = undefined;
    this.pool.leave(this, forGood);
    this.evict();
    if (!slot) return;
    if (!this.passing) await slot.dismiss();
    this.pool.release(slot);
  }

  private evict(): void {
    if (!this.residence) return;
    const { slot, resident } = this.residence;
    this.residence = undefined;
    slot.residents--;
    slot.call((thread) => thread.evict(resident)).catch(() => {});
  }
}

function endsTurn(visits: readonly Visit[]): boolean {
  return visits.at(-1)?.state === 'idle';
}
