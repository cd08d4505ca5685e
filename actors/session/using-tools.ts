import { assign } from 'xstate';
import { goes } from './machine-parts.ts';
import { CHOOSE, orders, sessionSetup } from './setup.ts';
import { toStart } from './thread-calls.ts';

/** The part of the session machine that takes a reply's calls through the tool pipeline. */
export const usingTools = sessionSetup.createStateConfig({
  description: 'Deals with the next call, or with several that only read.',
  initial: 'preparing',
  states: {
    preparing: {
      description: 'Works out what authority a file tool or a command needs. The supervisor prepares all others.',
      entry: 'prepareCalls',
      on: { ready: { target: 'prepared', actions: assign({ calls: ({ event }) => event.calls }) } },
    },
    prepared: {
      description: 'Quick reads that every mode allows need no authorizing.',
      always: [
        { guard: 'areQuickReads', target: 'running' },
        { guard: 'anyRunHere', target: 'authorizing' },
        { target: 'executing' },
      ],
    },
    authorizing: {
      description: 'Has the supervisor authorize the calls, and commit their intent.',
      entry: orders(({ calls }) => ({ op: 'authorize', calls: calls.map(toStart) })),
      on: { authorized: goes('running') },
    },
    running: {
      description: 'Runs the file tools that may run, on its own thread.',
      entry: 'runCalls',
      on: {
        ran: {
          target: 'recording',
          actions: { type: 'order', params: ({ event }) => ({ op: 'record', results: event.results }) },
        },
      },
    },
    recording: {
      description: 'Has the supervisor store their results.',
      on: { results: CHOOSE },
    },
    executing: {
      description: 'Waits while the supervisor authorizes and runs commands, subagent calls and outside tools.',
      tags: 'parkable',
      entry: orders(({ calls }) => ({ op: 'execute', calls: calls.map(toStart) })),
      on: { results: CHOOSE },
    },
  },
});
