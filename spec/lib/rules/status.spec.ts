import { test } from 'uvu';
import * as assert from 'uvu/assert';
import { lifecycleMachine } from '../../../lib/rules/lifecycle-machine.ts';

const nodesOf = (node) => [node, ...Object.values(node.states).flatMap(nodesOf)];

// `statusAfter` reads a move's target, and runs no actor.
test('each move of the lifecycle leads straight to one other status', () => {
  const nodes = nodesOf(lifecycleMachine.root);
  const moves = nodes.flatMap((node) => [...node.transitions.values()].flat());
  assert.ok(moves.length > 20);
  for (const { source, target, actions, eventType } of moves) {
    const name = `${eventType} from ${source.key}`;
    assert.equal([target.map(({ type }) => type), actions], [['atomic'], []], name);
    assert.not(nodesOf(source).includes(target[0]), name);
  }
  assert.equal(
    nodes.filter(({ always, after, entry, exit }) => always || [...after, ...entry, ...exit].length > 0),
    [],
  );
});

test.run();
