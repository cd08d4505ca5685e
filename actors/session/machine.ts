import { goes } from './machine-parts.ts';
import { CHOOSE, ending, freshContext, orders, sessionSetup } from './setup.ts';
import { usingTools } from './using-tools.ts';

/**
 * One turn of one session. Each event brings the facts, the guards in `policy.ts` choose, and the state that is reached
 * gives the supervisor its order. In a `parkable` state the machine only waits, and its thread may serve another.
 */
export const sessionMachine = sessionSetup.createMachine({
  id: 'session',
  context: ({ input }) => freshContext(input),
  initial: 'idle',
  states: {
    idle: {
      description: 'Between turns.',
      on: { mail: goes('turn'), takeUp: goes('turn') },
    },
    turn: {
      description: 'Works on the mail that woke it.',
      initial: 'choosing',
      onDone: 'idle',
      states: {
        choosing: {
          description: 'Picks the next step from the facts.',
          id: 'choosing',
          always: [
            { guard: 'hasOutcome', target: 'ending.reporting' },
            { guard: 'onlyCompacts', target: 'compacting' },
            { guard: 'wasRefused', target: 'ending.refused' },
            { guard: 'hasNoCalls', target: 'judging.answer' },
            { guard: 'hasCutCalls', target: 'judging.cutCalls' },
            { guard: 'needScreening', target: 'screening' },
            { guard: 'needsApproval', target: 'awaitingApproval' },
            { guard: 'callsRun', target: 'usingTools.executing' },
            { guard: 'needPreparing', target: 'usingTools' },
            { guard: 'hasOpenCalls', target: 'usingTools.executing', actions: 'takeNextCalls' },
            { guard: 'childrenWork', target: 'awaitingChildren' },
            { guard: 'usedItsRequests', target: 'ending.outOfRequests' },
            { guard: 'isLooping', target: 'ending.looping' },
            { guard: 'repeatsItself', target: 'correcting.repetition' },
            { guard: 'nearsWindow', target: 'compacting' },
            { guard: 'exceedsWindow', target: 'ending.tooLarge' },
            { target: 'requesting' },
          ],
        },

        requesting: {
          description: 'Gets the next reply.',
          initial: 'asking',
          states: {
            asking: {
              description: 'Waits for the model, a rate limit or a budget.',
              tags: 'parkable',
              entry: orders({ op: 'ask' }),
              on: {
                reply: { target: '#choosing', actions: ['learn', 'resetAttempts'] },
                tooLong: goes('overflowing'),
                limited: goes('#sleeping'),
                failure: goes('#judging.failure'),
              },
            },
            overflowing: {
              description: 'The server called the request too long. One compaction is tried.',
              always: [
                { guard: 'mayCompact', target: '#compacting', actions: { type: 'count', params: 'squeezes' } },
                { target: '#ending.failed' },
              ],
            },
          },
        },

        judging: {
          description: 'Decides whether the turn goes on.',
          id: 'judging',
          initial: 'answer',
          states: {
            answer: {
              description: 'A reply with no calls is the answer, if it is whole.',
              always: [
                { guard: 'wasCutOff', target: '#ending.cutOff' },
                { guard: 'wasMalformed', target: 'malformedCall' },
                { guard: 'wasEmpty', target: 'emptyReply' },
                { guard: 'needsChecking', target: '#checking' },
                { target: '#ending.completed' },
              ],
            },
            emptyReply: {
              description: 'An empty reply is asked for once more.',
              always: [{ guard: 'staysEmpty', target: '#ending.empty' }, { target: '#correcting.emptyReply' }],
            },
            malformedCall: {
              description: 'The server could not read a call. The model may try again.',
              always: [{ guard: 'keepsFailing', target: '#ending.malformed' }, { target: '#correcting.malformedCall' }],
            },
            cutCalls: {
              description: 'The output limit cut a reply with calls. The model may try again.',
              always: [{ guard: 'keepsFailing', target: '#ending.cutOff' }, { target: '#correcting.cutCalls' }],
            },
            failure: {
              description: 'A request failed, after whatever retries the gateway could make.',
              always: [{ guard: 'isResumable', target: '#ending.interrupted' }, { target: '#ending.failed' }],
            },
          },
        },

        checking: {
          description: 'Has the answer pass its checks, one at a time.',
          id: 'checking',
          initial: 'weighing',
          states: {
            weighing: {
              description: 'A failed answer goes back to the model while attempts are left.',
              always: [
                { guard: 'cannotPass', target: '#ending.unmet' },
                { guard: 'failedCheck', target: '#correcting.failedCheck' },
                { guard: 'answeredEarly', target: 'awaitingSubtree' },
                { target: 'examining' },
              ],
            },
            awaitingSubtree: {
              description: 'Waits for its children. If one reports, the turn goes on.',
              tags: 'parkable',
              entry: orders({ op: 'awaitSubtree' }),
              on: { results: CHOOSE },
            },
            examining: {
              description: 'Runs the next check. A command becomes an open call, and is judged as any other.',
              tags: 'parkable',
              entry: orders({ op: 'check' }),
              on: { checked: CHOOSE },
            },
          },
        },

        correcting: {
          description: 'Tells the model what went wrong, before it is asked again.',
          id: 'correcting',
          initial: 'repetition',
          tags: 'parkable',
          on: { reminded: CHOOSE },
          states: {
            repetition: { description: 'It is repeating itself.', entry: orders({ op: 'remind', topic: 'loop' }) },
            emptyReply: { description: 'Its reply was empty.', entry: orders({ op: 'remind', topic: 'empty_reply' }) },
            malformedCall: {
              description: 'Its call was unreadable.',
              entry: orders({ op: 'remind', topic: 'malformed_call' }),
            },
            failedCheck: { description: 'Its answer failed a check.', entry: orders({ op: 'remind', topic: 'check' }) },
            cutCalls: {
              description: 'Its calls may be incomplete, and do not run.',
              entry: orders({ op: 'discardCalls' }),
            },
          },
        },

        compacting: {
          description: 'Replaces the transcript with a shorter one.',
          id: 'compacting',
          initial: 'summarizing',
          on: { summary: { target: '#choosing', actions: ['learn', { type: 'count', params: 'compactions' }] } },
          states: {
            summarizing: {
              description: 'Waits for the model to summarize the transcript.',
              tags: 'parkable',
              entry: orders(({ attempts }) => ({ op: 'summarize', squeezes: attempts.squeezes })),
              on: {
                tooLong: goes('overflowing'),
                badSummary: { target: 'rejecting', actions: ['learn', { type: 'count', params: 'badSummaries' }] },
                limited: goes('#sleeping'),
                failure: goes('#judging.failure'),
              },
            },
            overflowing: {
              description: 'The server called even that request too long. A shorter one is tried.',
              always: [
                { guard: 'maySqueeze', target: 'summarizing', actions: { type: 'count', params: 'squeezes' } },
                { target: '#ending.failed' },
              ],
            },
            rejecting: {
              description: 'The summary is of no use. It is asked for once more.',
              always: [
                { guard: 'mayRetrySummary', target: 'summarizing' },
                { guard: 'onlyCompacts', target: '#ending.failed' },
                { target: 'excerpting' },
              ],
            },
            excerpting: {
              description: 'With no summary to be had, excerpts of the transcript stand in for one.',
              tags: 'parkable',
              entry: orders(({ attempts }) => ({ op: 'excerpt', squeezes: attempts.squeezes })),
            },
          },
        },

        usingTools,

        sleeping: {
          description: 'Waits for the time that the provider has named.',
          id: 'sleeping',
          tags: 'parkable',
          entry: orders({ op: 'sleep' }),
          on: { woke: CHOOSE },
        },
        screening: {
          description: 'Waits while hooks and tool rules judge the next calls, or hooks see a result.',
          tags: 'parkable',
          entry: orders({ op: 'screen' }),
          on: { results: CHOOSE },
        },
        awaitingApproval: {
          description: 'Waits for a person to approve or deny a call.',
          tags: 'parkable',
          entry: orders({ op: 'awaitApproval' }),
          on: { answer: CHOOSE },
        },
        awaitingChildren: {
          description: 'Waits for the results of subagents.',
          tags: 'parkable',
          entry: orders({ op: 'awaitChildren' }),
          on: { results: CHOOSE },
        },

        ending: {
          description: 'Has the supervisor end the turn, or interrupt it so that it can be resumed.',
          id: 'ending',
          initial: 'completed',
          onDone: 'over',
          states: {
            completed: ending('The latest reply is the result.', { op: 'complete' }),
            reporting: ending('Its outcome is stored, and is reported.', { op: 'report' }),
            refused: ending('Fails: the model refused, or was filtered.', { op: 'fail', cause: 'refusal' }),
            cutOff: ending('Fails: the reply reached the output limit.', { op: 'fail', cause: 'cut_off' }),
            empty: ending('Fails: the reply was empty twice.', { op: 'fail', cause: 'empty_reply' }),
            malformed: ending('Fails: the model cannot write a call.', { op: 'fail', cause: 'malformed_call' }),
            unmet: ending('Fails: its answer cannot pass a check.', { op: 'fail', cause: 'check' }),
            outOfRequests: ending('Fails: its agent file allows no more requests.', { op: 'fail', cause: 'max_turns' }),
            tooLarge: ending('Fails: the request cannot fit the window.', { op: 'fail', cause: 'too_large' }),
            failed: ending('Fails: the request would fail again.', ({ failure }) => ({
              op: 'fail',
              cause: 'request',
              detail: failure?.detail,
            })),
            looping: ending('Interrupted: it went on repeating itself.', { op: 'interrupt', reason: 'loop' }),
            interrupted: ending('Interrupted: a provider, budget or limit is in the way.', ({ failure }) => ({
              op: 'interrupt',
              reason: failure?.reason ?? 'provider',
              detail: failure?.detail,
            })),
          },
        },
        over: { description: 'The machine has given its last order.', type: 'final' },
      },
    },
  },
});
