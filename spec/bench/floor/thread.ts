/** The smallest statechart of a turn. It is put back on the thread for each event, unless it is still there. */
import { readFileSync } from 'node:fs';
import { expose } from 'comlink';
import { createActor, createMachine } from 'xstate';
import { warmedUp } from '../../../actors/installation.ts';

const machine = createMachine({
  initial: 'idle',
  states: {
    idle: { on: { mail: 'asking' } },
    asking: { on: { answer: 'idle', calls: 'usingTools' } },
    usingTools: { on: { results: 'asking' } },
  },
});

let hosted = {};

function step(id, value, type) {
  if (hosted.id !== id)
    hosted = { id, actor: createActor(machine, { snapshot: machine.resolveState({ value }) }).start() };
  hosted.actor.send({ type });
  return hosted.actor.getSnapshot().value;
}

/** A read is made on the thread, in the same call as the moves before and after it. */
function read(id, value, path) {
  step(id, value, 'calls');
  const text = readFileSync(path, 'utf8');
  step(id, value, 'results');
  return text;
}

export function serve(port) {
  expose({ send: step, start: read, ping: () => warmedUp(['turn']) }, port);
  return new Promise(() => {});
}
