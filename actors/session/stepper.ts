import { type AnyActorRef, type AnyMachineSnapshot, type AnyStateMachine, createActor } from 'xstate';
import type { Visit } from '../../lib/records/events.ts';
import { statePath } from './state-path.ts';
import type { MachineEvent, Step } from './thread.ts';

interface StepperOptions {
  input: unknown;
  /** Where a parked machine stood. */
  snapshot?: AnyMachineSnapshot;
  now(): number;
  /** Picks from its context what is kept while it is parked. */
  memoryOf?(snapshot: AnyMachineSnapshot): unknown;
}

/**
 * Runs a statechart from one order to the next. The chart gives an order by setting `context.order`, and clears that
 * with each event. It tags as `parkable` the states in which it only waits.
 */
export class Stepper {
  private readonly actor: AnyActorRef;
  private readonly memoryOf: StepperOptions['memoryOf'];
  private visits: Visit[] = [];
  private caller?: { resolve(step: Step): void; reject(error: unknown): void };

  constructor(machine: AnyStateMachine, { input, snapshot, now, memoryOf }: StepperOptions) {
    this.memoryOf = memoryOf;
    this.actor = createActor(machine, {
      input,
      snapshot,
      inspect: (seen) => {
        if (seen.type !== '@xstate.microstep' || seen.actorRef !== this.actor) return;
        const state = statePath((seen.snapshot as AnyMachineSnapshot).value);
        const [taken] = seen._transitions;
        if (!taken || state === this.visits.at(-1)?.state) return;
        const event = taken.eventType.startsWith('xstate.done') ? 'done' : taken.eventType || 'always';
        this.visits.push({ state, event, at: now() });
      },
    });
    this.actor.subscribe({ next: (reached) => this.answer(reached), error: (error) => this.caller?.reject(error) });
    this.actor.start();
  }

  /** It has been sent an event, and has given no order for it yet. */
  get inStep(): boolean {
    return this.caller !== undefined;
  }

  send(event: MachineEvent): Promise<Step> {
    return new Promise((resolve, reject) => {
      this.caller = { resolve, reject };
      this.visits = [];
      this.actor.send(event);
      // XState drops an event that no state handles, and the supervisor would wait for ever.
      if (this.visits.length === 0) reject(new Error(`The session machine did not expect "${event.type}".`));
    });
  }

  /** Sends the event with which work that the machine has started ends. If that work throws, so does the step. */
  follow<Event extends MachineEvent>(work: Promise<Event>): void {
    work.then(
      (event) => this.actor.getSnapshot().status === 'active' && this.actor.send(event),
      (error) => this.caller?.reject(error),
    );
  }

  stop(): void {
    this.actor.stop();
    this.caller?.reject(new Error('The session was dismissed.'));
  }

  private answer(snapshot: AnyMachineSnapshot): void {
    const { order } = snapshot.context;
    if (!order || this.visits.length === 0) return;
    const parked = snapshot.hasTag('parkable')
      ? { state: statePath(snapshot.value), memory: this.memoryOf?.(snapshot) }
      : undefined;
    this.caller?.resolve({ order, visits: this.visits, parked });
    this.caller = undefined;
  }
}
