/** The guards and actions that the session machine names. */
import { assign, setup } from 'xstate';
import { goes } from './machine-parts.ts';
import { type Knowledge, POLICY } from './policy.ts';
import type { Attempts, NextCall, Order, TurnEvent, TurnFacts } from './protocol.ts';
import type { runCalls, ThreadCall } from './thread-calls.ts';

/** How the work on its own thread has ended. */
export type WorkDone =
  { type: 'ready'; calls: ThreadCall[] } | { type: 'ran'; results: Awaited<ReturnType<typeof runCalls>> };

/** Starts work on the machine's own thread, which ends with a `WorkDone`. An invoked actor for each would cost 5% of a step. */
export interface ThreadWork {
  prepare(calls: readonly NextCall[]): void;
  run(calls: readonly ThreadCall[]): void;
}

export interface SessionContext extends Knowledge {
  work: ThreadWork;
  /** What the supervisor is to do in the present state. Absent while the machine works on its own thread. */
  order?: Order;
}

const NO_ATTEMPTS: Attempts = { compactions: 0, squeezes: 0, badSummaries: 0 };

export function freshContext(work: ThreadWork, attempts = NO_ATTEMPTS): SessionContext {
  // Every event brings the facts, and no guard is asked before the first.
  return { work, attempts, facts: {} as TurnFacts, calls: [] };
}

type Known = { context: SessionContext };

const guards = Object.fromEntries(
  Object.entries(POLICY).map(([name, holds]) => [name, ({ context }: Known) => holds(context)]),
) as Record<keyof typeof POLICY, (known: Known) => boolean>;

/** An entry action that gives the supervisor an order. */
export function orders(order: Order | ((context: SessionContext) => Order)) {
  return {
    type: 'order',
    params: typeof order === 'function' ? ({ context }: Known) => order(context) : order,
  } as const;
}

export function ending(description: string, order: Parameters<typeof orders>[0]) {
  return { description, type: 'final', entry: orders(order) } as const;
}

export const CHOOSE = goes('#choosing');

export const sessionSetup = setup({
  types: {
    context: {} as SessionContext,
    input: {} as ThreadWork,
    events: {} as TurnEvent | WorkDone,
    tags: {} as 'parkable',
  },
  guards,
  actions: {
    learn: assign(({ context, event }) => ({
      facts: 'facts' in event ? event.facts : context.facts,
      order: undefined,
      calls: event.type === 'authorized' ? context.calls.filter(({ index }) => event.indexes.includes(index)) : [],
      failure: 'detail' in event ? event : undefined,
    })),
    order: assign((_, order: Order) => ({ order })),
    prepareCalls: ({ context }) => context.work.prepare(context.facts.nextCalls),
    runCalls: ({ context }) => context.work.run(context.calls),
    takeNextCalls: assign({ calls: ({ context }) => context.facts.nextCalls }),
    count: assign(({ context: { attempts } }, what: keyof Attempts) => ({
      attempts: { ...attempts, [what]: attempts[what] + 1 },
    })),
    resetAttempts: assign({ attempts: NO_ATTEMPTS }),
  },
});
