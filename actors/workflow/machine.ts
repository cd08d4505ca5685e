import { assign, fromPromise, setup } from 'xstate';
import type { JournalEntry } from '../../lib/records/workflow.ts';
import type { Report, ScriptEnding } from '../../lib/workflow/execution.ts';
import { goes } from '../session/machine-parts.ts';
import type { Opening, Stall, WorkflowEvent, WorkflowOrder } from './protocol.ts';

const STUCK = { error: 'The script waits for a promise that nothing will settle.' };

/** The work that the machine does on its own thread. */
export interface ScriptWork {
  open(opening: Opening): Promise<void>;
  advance(results: readonly JournalEntry[]): Report;
}

interface WorkflowContext {
  work: ScriptWork;
  /** What the script did when it last ran. */
  report: Report;
  results: readonly JournalEntry[];
  stall?: Stall;
  /** What the supervisor is to do in the present state. Absent while the script runs. */
  order?: WorkflowOrder;
}

/** An entry action that gives the supervisor an order. */
function orders(order: (context: WorkflowContext) => WorkflowOrder) {
  return { type: 'order', params: ({ context }: { context: WorkflowContext }) => order(context) } as const;
}

const finish = orders(({ report }) => ({ op: 'finish', ending: (report.ending ?? STUCK) as ScriptEnding }));

/**
 * One pass of a workflow's script. The script runs only in `running`. In a `parkable` state it only waits, and its thread
 * may serve its agents. After a crash a new machine runs the script from its first line against the journal.
 */
export const workflowMachine = setup({
  types: {
    context: {} as WorkflowContext,
    input: {} as ScriptWork,
    events: {} as WorkflowEvent,
    tags: {} as 'parkable',
  },
  actors: {
    openSandbox: fromPromise<void, { work: ScriptWork; opening: Opening }>(({ input }) =>
      input.work.open(input.opening),
    ),
    runScript: fromPromise<Report, WorkflowContext>(async ({ input }) => input.work.advance(input.results)),
  },
  guards: {
    hasReturned: ({ context: { report } }) => report.ending !== undefined && 'returned' in report.ending,
    hasThrown: ({ context }) => context.report.ending !== undefined,
    hasBacklog: ({ context }) => context.report.backlog,
    hasOpenCalls: ({ context }) => context.report.openCalls > 0,
  },
  actions: {
    learn: assign(({ event }) => ({
      order: undefined,
      results: event.type === 'results' ? event.results : [],
      stall: event.type === 'stalled' ? event.stall : undefined,
    })),
    order: assign((_, order: WorkflowOrder) => ({ order })),
  },
}).createMachine({
  id: 'workflow',
  // No guard is asked before the script has run.
  context: ({ input }) => ({ work: input, report: {} as Report, results: [] }),
  initial: 'idle',
  states: {
    idle: {
      description: 'Before or after a pass of its script.',
      on: { mail: goes('script'), takeUp: goes('script') },
    },
    script: {
      description: 'Runs its script to the end.',
      initial: 'loading',
      onDone: 'idle',
      states: {
        loading: {
          description: 'Opens a sandbox, and runs the script up to its first wait.',
          invoke: {
            src: 'openSandbox',
            input: ({ context, event }) => ({ work: context.work, opening: event as Opening }),
            onDone: 'running',
          },
        },
        running: {
          description: 'Gives the script its results, stored or new, in the order in which they finished.',
          invoke: {
            src: 'runScript',
            input: ({ context }) => context,
            onDone: { target: 'choosing', actions: assign({ report: ({ event }) => event.output, results: [] }) },
          },
        },
        choosing: {
          description: 'Picks the next step from what the script did.',
          always: [
            { guard: 'hasReturned', target: 'draining.returned' },
            { guard: 'hasThrown', target: 'draining.threw' },
            { guard: 'hasBacklog', target: 'yielding' },
            { guard: 'hasOpenCalls', target: 'calling' },
            { target: 'draining.threw' },
          ],
        },
        yielding: {
          description: 'Lets other sessions use the thread during a long replay.',
          tags: 'parkable',
          entry: orders(({ report }) => ({ op: 'yield', report })),
          on: { results: goes('running') },
        },
        calling: {
          description: 'Waits while the supervisor makes its calls: agents, merges, commands, questions and sleeps.',
          tags: 'parkable',
          entry: orders(({ report }) => ({ op: 'call', report })),
          on: { results: goes('running'), stalled: goes('ending.interrupted') },
        },
        draining: {
          description: 'Starts no more calls, and waits until none of its agents works.',
          initial: 'returned',
          tags: 'parkable',
          states: {
            returned: {
              description: 'The script has returned. Agents that it still awaited are cancelled.',
              entry: orders(({ report }) => ({ op: 'drain', report, cancel: true })),
              on: { drained: goes('#ending.completed'), stalled: goes('#ending.interrupted') },
            },
            threw: {
              description: 'The script threw, broke a limit or can never go on. Its agents finish, for a later resume.',
              entry: orders(({ report }) => ({ op: 'drain', report, cancel: false })),
              on: { drained: goes('#ending.failed') },
            },
          },
        },
        ending: {
          description: 'Has the supervisor end the turn, or interrupt it so that it can be resumed.',
          id: 'ending',
          initial: 'completed',
          onDone: 'over',
          states: {
            completed: { description: 'What the script returned is the result.', type: 'final', entry: finish },
            failed: { description: "Fails, with the script's error.", type: 'final', entry: finish },
            interrupted: {
              description:
                'Interrupted: a provider, a budget or a limit holds up every open call, or a hook stopped it.',
              type: 'final',
              entry: orders(({ stall }) => ({ op: 'interrupt', ...(stall as Stall) })),
            },
          },
        },
        over: { description: 'The machine has given its last order.', type: 'final' },
      },
    },
  },
});
