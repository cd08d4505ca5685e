import { assign, setup } from 'xstate';
import { cannotPass, goes } from '../session/machine-parts.ts';
import type { AcpEvent, AcpOrder } from './protocol.ts';

const MOST_CUT_OFFS = 3;

export interface AcpContext {
  /** The latest event, with its facts. */
  last: AcpEvent;
  order?: AcpOrder;
}

const detailOf = (event: AcpEvent): string => ('detail' in event ? event.detail : '');

/** An entry action that gives the supervisor an order. */
function orders(order: AcpOrder | ((last: AcpEvent) => AcpOrder)) {
  const params = ({ context }: { context: AcpContext }) => (typeof order === 'function' ? order(context.last) : order);
  return { type: 'order', params } as const;
}

const waits = (description: string, op: Exclude<AcpOrder['op'], 'fail' | 'interrupt'>) =>
  ({ description, tags: 'parkable', entry: orders({ op }) }) as const;

const ends = (description: string, order: Parameters<typeof orders>[0]) =>
  ({ description, type: 'final', entry: orders(order) }) as const;

/** One turn of a session that another agent carries out. The agent has its own loop, so this machine only ever waits. */
export const acpMachine = setup({
  types: { context: {} as AcpContext, events: {} as AcpEvent, tags: {} as 'parkable' },
  guards: {
    hasOutcome: ({ context }) => context.last.facts.hasOutcome,
    wasCutOff: ({ context }) => context.last.facts.promptIsOpen,
    keepsBeingCutOff: ({ context }) => context.last.facts.cutOffs >= MOST_CUT_OFFS,
    hasAnswer: ({ context }) => context.last.facts.answer !== undefined,
    refused: ({ context }) => context.last.facts.answer === 'refusal',
    reachedItsLimit: ({ context }) => context.last.facts.answer === 'length',
    commandIsOpen: ({ context }) => context.last.facts.commandIsOpen,
    cannotPass: ({ context }) => cannotPass(context.last),
    failedCheck: ({ context }) => context.last.facts.check?.failed !== undefined,
    subtreeWorks: ({ context }) => context.last.facts.check?.early === true,
    hasCheckLeft: ({ context }) => context.last.facts.check !== undefined,
    takesUpCutOffWork: ({ event }) => event.facts.cutOffs > 0,
    isResumable: ({ event }) => 'reason' in event && event.reason !== undefined,
  },
  actions: {
    learn: assign(({ event }) => ({ last: event, order: undefined })),
    order: assign((_, order: AcpOrder) => ({ order })),
  },
}).createMachine({
  id: 'acp',
  // No guard is asked before an event has come.
  context: { last: {} as AcpEvent },
  initial: 'idle',
  states: {
    idle: { description: 'Before or after a turn.', on: { mail: goes('turn'), takeUp: goes('turn') } },
    turn: {
      description: 'Has the agent work on its mail, up to a result.',
      initial: 'choosing',
      onDone: 'idle',
      states: {
        choosing: {
          description: 'Picks the next step from the stored facts.',
          id: 'choosing',
          always: [
            { guard: 'hasOutcome', target: 'ending.stopped' },
            { guard: 'wasCutOff', target: 'explaining' },
            { guard: 'hasAnswer', target: 'judging' },
            { guard: 'keepsBeingCutOff', target: 'ending.abandoned' },
            { target: 'working' },
          ],
        },
        explaining: {
          ...waits('A prompt was cut off. Writes down what happened, which the agent gets in its place.', 'explain'),
          on: { changed: goes('choosing') },
        },
        working: {
          description: 'Takes one prompt to the agent.',
          initial: 'admitting',
          on: {
            changed: goes('choosing'),
            failure: [{ guard: 'isResumable', ...goes('ending.interrupted') }, goes('ending.failed')],
          },
          states: {
            admitting: {
              ...waits('Checks the budgets, and that it may start the agent. A person may be asked.', 'admit'),
              on: { admitted: goes('connecting') },
            },
            connecting: {
              ...waits("Starts the agent's process if it has none, and opens or loads its session.", 'connect'),
              on: {
                connected: goes('prompting'),
                lost: [{ guard: 'takesUpCutOffWork', ...goes('#ending.interrupted') }, goes('#choosing')],
              },
            },
            prompting: waits('The agent works. Its permission requests and `subagent` calls are served.', 'prompt'),
          },
        },
        judging: {
          description: 'Takes the answer through its checks.',
          initial: 'sorting',
          on: { changed: goes('choosing') },
          states: {
            sorting: {
              description: 'Picks what the answer still needs.',
              always: [
                { guard: 'refused', target: '#ending.refused' },
                { guard: 'reachedItsLimit', target: '#ending.cutShort' },
                { guard: 'commandIsOpen', target: 'runningCommand' },
                { guard: 'cannotPass', target: '#ending.unverified' },
                { guard: 'failedCheck', target: 'reminding' },
                { guard: 'subtreeWorks', target: 'awaitingSubtree' },
                { guard: 'hasCheckLeft', target: 'checking' },
                { target: '#ending.completed' },
              ],
            },
            awaitingSubtree: waits('Its subagents still work, so the answer is not judged yet.', 'awaitSubtree'),
            checking: waits('Validates the answer against its schema, or opens the `until` command.', 'check'),
            runningCommand: waits('The `until` command passes the tool pipeline.', 'runCommand'),
            reminding: waits('Writes down why the check failed, for the next prompt.', 'remind'),
          },
        },
        ending: {
          description: 'Has the supervisor end the turn, or interrupt it so that it can be resumed.',
          id: 'ending',
          initial: 'completed',
          onDone: 'over',
          states: {
            completed: ends("The agent's last text is the result.", { op: 'complete' }),
            failed: ends('The agent is missing, not allowed, not logged in, silent or broken.', (last) => ({
              op: 'fail',
              cause: 'agent',
              detail: detailOf(last),
            })),
            stopped: ends('A hook of the `until` command has ended the turn.', { op: 'report' }),
            refused: ends('The agent refused.', { op: 'fail', cause: 'refusal' }),
            cutShort: ends('The agent reached its own limit on tokens or requests.', { op: 'fail', cause: 'length' }),
            unverified: ends('The answer kept failing a check.', { op: 'fail', cause: 'check' }),
            interrupted: ends('A budget or limit is reached, or cut-off work cannot be loaded.', (last) => ({
              op: 'interrupt',
              reason: (last.type === 'failure' && last.reason) || 'crashed',
              detail: detailOf(last),
            })),
            abandoned: ends('Interrupted: its prompts keep being cut off.', {
              op: 'interrupt',
              reason: 'crashed',
              detail: `The agent was cut off ${MOST_CUT_OFFS} times in a row. Resume to go on.`,
            }),
          },
        },
        over: { description: 'The machine has given its last order.', type: 'final' },
      },
    },
  },
});
