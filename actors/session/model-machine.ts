import { pathToStateValue } from 'xstate';
import { sessionMachine } from './machine.ts';
import type { Attempts } from './protocol.ts';
import { freshContext, type ThreadWork, type WorkDone } from './setup.ts';
import { Stepper } from './stepper.ts';
import type { ParkedMachine, ThreadMachine } from './thread.ts';
import { type FindTool, prepareCalls, runCalls } from './thread-calls.ts';

/** What a thread gives the machines on it. */
export interface ThreadServices {
  findTool: FindTool;
  now(): number;
}

/** The machine of a model's loop, with the file tools that it runs on its thread. */
export function modelMachine({ findTool, now }: ThreadServices, parked?: ParkedMachine): ThreadMachine {
  let tools: { stop: AbortController; running: Promise<unknown> } | undefined;
  const work: ThreadWork = {
    prepare: (next) =>
      stepper.follow<WorkDone>(prepareCalls(next, findTool).then((calls) => ({ type: 'ready', calls }))),
    run: (calls) => {
      const stop = new AbortController();
      const running = runCalls(calls, stop.signal).finally(() => {
        tools = undefined;
      });
      tools = { stop, running };
      stepper.follow<WorkDone>(running.then((results) => ({ type: 'ran', results })));
    },
  };
  const stepper: Stepper = new Stepper(sessionMachine, {
    input: work,
    snapshot:
      parked &&
      sessionMachine.resolveState({
        value: pathToStateValue(parked.state.split('.')),
        context: freshContext(work, parked.memory as Attempts),
      }),
    now,
    memoryOf: ({ context }) => context.attempts,
  });
  return {
    send: (event) => stepper.send(event),
    async stop() {
      // Between steps the chart holds no timer or child, and so has nothing to stop.
      if (stepper.inStep) stepper.stop();
      tools?.stop.abort();
      await tools?.running.catch(() => {});
    },
  };
}
