import fc from 'fast-check';
import { test } from 'uvu';
import * as assert from 'uvu/assert';
import { itemEncoder, messageList, requestBody } from '../../../lib/providers/encoding.ts';

const layout = { groupOf: () => undefined, itemsOf: itemEncoder(({ text }) => [{ text }]) };
const bodyOf = (history, model = 'm') =>
  requestBody({ history }, { model }, { none: [], messages: messageList(history, layout) });
const messages = (count) => Array.from({ length: count }, (_, n) => ({ role: 'user', text: `é${n}` }));

test('a body holds its history as it is now, however that has grown, shrunk or changed', () => {
  const edit = fc.record({
    at: fc.nat(300),
    removed: fc.nat(3),
    added: fc.nat(70),
    model: fc.constantFrom('m', 'm', 'm', 'n'),
  });
  const property = fc.property(fc.array(edit, { minLength: 1, maxLength: 12 }), (edits) => {
    const history = messages(40);
    for (const { at, removed, added, model } of edits) {
      history.splice(at, removed, ...messages(added));
      const sent = JSON.parse(Buffer.concat(bodyOf(history, model)).toString());
      assert.equal(sent, { model, messages: history.map(({ text }) => ({ text })) });
    }
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});

test('one more step copies only the end of a long history', () => {
  const history = messages(2000);
  const before = new Set(bodyOf(history));
  const copied = bodyOf([...history, ...messages(2)]).filter((piece) => !before.has(piece));
  assert.ok(Buffer.concat(copied).length < Buffer.concat([...before]).length / 50);
});

test.run();
