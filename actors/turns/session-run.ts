import { sleep } from '../../lib/base/clock.ts';
import type { WaitingOn } from '../../lib/operations/views.ts';
import { kindName } from '../../lib/records/kinds.ts';
import type { Session } from '../../lib/records/session.ts';
import type { World } from '../../lib/rules/world.ts';
import { Transcript } from '../../lib/transcript/transcript.ts';
import type { MachineEvent } from '../session/thread.ts';
import { MachineLink } from './machine-link.ts';
import { pause } from './orders.ts';
import type { ModelTurn, TurnParts } from './turn-parts.ts';

/** A turn that has lasted this long gets a thread of its own. */
const LONG_TURN_MS = 1000;
const OVER = new Error('This incarnation of the session is over.');

/**
 * The supervisor's side of one turn in one incarnation. Each kind of session has a subclass, whose `work` tells the
 * machine what has happened and carries out the order that comes back. It holds every wait, so that the machine can be
 * parked meanwhile.
 */
export abstract class SessionRun implements ModelTurn {
  readonly parts: TurnParts;
  readonly session: Session;
  readonly incarnation: number;
  readonly signal: AbortSignal;
  readonly machine: MachineLink;
  transcript = new Transcript(0);
  waitingOn?: WaitingOn;
  /** The machine's state, as a dotted path. */
  state?: string;

  private readonly stop = new AbortController();
  private readonly onFailure: (error: unknown) => void;
  private readonly processes = new Set<Promise<unknown>>();
  private long = false;
  private stopTimer?: () => void;

  constructor(parts: TurnParts, session: Session, onFailure: (error: unknown) => void) {
    this.parts = parts;
    this.session = session;
    this.incarnation = session.incarnation;
    this.signal = this.stop.signal;
    this.onFailure = onFailure;
    this.machine = new MachineLink(session.id, kindName(session), parts.services.pool, this.signal);
  }

  /** Takes the turn to its end, or to an interruption. It begins the turn, unless the record has one to take up. */
  protected abstract work(): Promise<void>;

  /** Frees what the work holds, once the machine has stopped. */
  protected release(): void {}

  /** Called once, when the turn has lasted a second. */
  protected whenLong(): void {}

  async drive(delayMs: number): Promise<void> {
    const { session, parts } = this;
    if (delayMs > 0) await sleep(parts.ledger.clock, delayMs, this.signal);
    const { rewinding } = parts.ledger.world;
    if (rewinding.has(session)) await parts.ledger.until(['rewound'], () => !rewinding.has(session), this.signal);
    if (session.folder) {
      const { prepareWorktree } = await import('../changes/turn-start.ts');
      const unusable = await prepareWorktree(await parts.merges(), session);
      if (unusable) return pause(this, 'crashed', unusable.message);
    }
    this.signal.throwIfAborted();
    this.stopTimer = parts.ledger.clock.after(LONG_TURN_MS, () => {
      this.long = true;
      this.claimThread();
      this.whenLong();
    });
    await this.work();
  }

  /** Ends the incarnation. Resolves when nothing of it runs any more. */
  async end(forGood: boolean): Promise<void> {
    this.stopTimer?.();
    this.stop.abort(OVER);
    await this.machine.close(forGood);
    this.release();
    await Promise.all(this.processes);
  }

  /** Sends an event to the machine, which must hold a thread. Records the states that it visits, and gives its order. */
  async step<Order>(event: MachineEvent): Promise<Order> {
    const { order, visits, thread } = await this.machine.send<Order>(event);
    this.state = visits.at(-1)?.state;
    this.decide((world) => world.record(this.session, { type: 'state', visits, thread }));
    return order;
  }

  decide<T>(rule: (world: World) => T): T {
    this.signal.throwIfAborted();
    try {
      return this.parts.ledger.decide(rule);
    } catch (error) {
      // On its way up, a `finally` that decides again could replace the error.
      this.fail(error);
      throw error;
    }
  }

  fail(error: unknown): void {
    const { services, ledger } = this.parts;
    services.ruleFaults.count(this.session.id, ledger, error as Error);
    if (!this.signal.aborted) this.onFailure(error);
  }

  waitOn(kind: WaitingOn['kind'], detail: string, until?: number): void {
    // A wait for children goes on while their number falls.
    const since =
      kind === 'child' && this.waitingOn?.kind === kind ? this.waitingOn.since : this.parts.ledger.clock.now();
    this.waitingOn = { kind, detail, since, until };
    this.parts.feed.touch(this.session);
    this.claimThread();
  }

  hold<T>(process: Promise<T>): Promise<T> {
    const over: Promise<unknown> = process.catch(() => {}).then(() => this.processes.delete(over));
    this.processes.add(over);
    return process;
  }

  /** A turn that only queues for a request slot is part of a burst, however long that takes. */
  claimThread(): void {
    if (this.long && this.waitingOn?.kind !== 'rate_limit') this.machine.claimThread();
  }
}
