import fc from 'fast-check';
import { test } from 'uvu';
import * as assert from 'uvu/assert';
import { AnthropicReply } from '../../../lib/providers/anthropic-reply.ts';
import { ChatReply } from '../../../lib/providers/chat-reply.ts';
import { readEventStream } from '../../../lib/providers/event-stream.ts';
import { ResponsesReply } from '../../../lib/providers/responses-reply.ts';

const data = (payload) => `data: ${JSON.stringify(payload)}\n\n`;
const named = (payload) => `event: ${payload.type}\n${data(payload)}`;
const chat = (delta, more) =>
  data({ id: 'c', choices: [{ index: 0, delta, logprobs: null, finish_reason: null }], usage: null, ...more });
const callChunk = (index, fields) => ({ tool_calls: [{ index, ...fields }] });
const block = (index, delta) => named({ type: 'content_block_delta', index, delta });
const item = (type, output_index, delta, n) =>
  named({ type, content_index: 0, delta, item_id: 'm', obfuscation: `x${n}`, output_index, sequence_number: n });

/** Each kind makes an event from a fragment and its number. Runs of the first `joined` kinds are made one event. */
const PROTOCOLS = {
  chat: {
    builder: () => new ChatReply(),
    start: [0, 1].map((n) => chat(callChunk(n, { id: `c${n}`, function: { name: 'read', arguments: '' } }))),
    joined: 4,
    kinds: [
      (content, n) => chat({ content }, { obfuscation: 'x'.repeat(n % 7) }),
      (reasoning_content) => chat({ reasoning_content }),
      (text) => chat(callChunk(0, { function: { arguments: text } })),
      (text) => chat(callChunk(1, { function: { arguments: text } })),
      (content) => chat({ content, reasoning: 'again' }),
      (content) => chat({ content }, { usage: { prompt_tokens: content.length + 1 } }),
      (content) => chat({ content }, { error: content === '"' ? 'overloaded' : null }),
      (path) => chat(callChunk(0, { function: { name: 'read', arguments: JSON.stringify({ path }) } })),
      (content) => chat(callChunk(0, { function: { arguments: { delta: { content }, obfuscation: 'mine' } } })),
      (content) => `event: error\n${chat({ content })}`,
      (content) => chat({ content }).replace('"content":"', '"content":"\\u12'),
    ],
  },
  anthropic: {
    builder: () => new AnthropicReply(false),
    start: [
      { type: 'thinking', thinking: '' },
      { type: 'text', text: '' },
      { type: 'tool_use', id: 'c', name: 'read' },
      { type: 'text', text: '' },
    ].map((content_block, index) => named({ type: 'content_block_start', index, content_block })),
    joined: 4,
    kinds: [
      (thinking) => block(0, { type: 'thinking_delta', thinking }),
      (text, n) => block(1, { type: 'text_delta', text }).replace(/\}\n\n$/, `${' '.repeat(n % 5)}$&`),
      (partial_json) => block(2, { type: 'input_json_delta', partial_json }),
      (text) => block(3, { type: 'text_delta', text }),
      (signature) => block(0, { type: 'signature_delta', signature }),
    ],
  },
  responses: {
    builder: () => new ResponsesReply(1000),
    start: [named({ type: 'response.created' })],
    joined: 5,
    kinds: [
      (delta, n) => item('response.reasoning_summary_text.delta', 0, delta, n),
      (delta, n) => item('response.output_text.delta', 1, delta, n),
      (delta, n) => item('response.output_text.delta', 2, delta, n),
      (delta, n) => item('response.function_call_arguments.delta', 3, delta, n),
      (delta, n) => data({ type: 'response.output_text.delta', output_index: 1, delta, sequence_number: n }),
      (delta, n) => item('response.refusal.delta', 1, delta, n),
      (delta, n) =>
        data({ type: 'response.output_text.delta', delta, ...(n % 2 && { obfuscation: 'x', output_index: 2 }) }),
    ],
  },
};

/** All that comes of these reads. */
async function outcome(reply, reads) {
  const seen = { text: '', thinking: '' };
  reply.onThinking = (delta) => (seen.thinking += delta);
  const transfer = { complete: true, expectNoMore() {}, run: async (take) => reads.forEach((text) => void take(text)) };
  const failed = await readEventStream(transfer, reply, (delta) => (seen.text += delta)).catch(() => true);
  return { ...seen, failed, streamed: reply.streamed };
}

const AWKWARD = [
  '',
  'a',
  '"',
  '\\',
  '"}',
  '\n\n',
  'é',
  '\ud83d',
  '\ude00',
  '$&',
  '","obfuscation":"a"}',
  'b'.repeat(201),
];

for (const [name, { builder, start, joined, kinds }] of Object.entries(PROTOCOLS)) {
  const runOf = (kind, fragments) => fragments.map(kinds[kind]).join('');

  test(`joining deltas changes nothing in a reply on ${name}, wherever the reads end`, async () => {
    const runs = fc.array(fc.tuple(fc.nat(kinds.length - 1), fc.array(fc.constantFrom(...AWKWARD), { maxLength: 9 })));
    const property = fc.asyncProperty(runs, fc.nat(5000), async (given, cut) => {
      const stream = start.join('') + given.map(([kind, fragments]) => runOf(kind, fragments)).join('');
      const reads = [stream.slice(0, cut), stream.slice(cut)];
      const plain = () => Object.assign(builder(), { joinDeltas: undefined });
      assert.equal(await outcome(plain(), reads.map(builder().joinDeltas)), await outcome(plain(), reads));
    });
    await fc.assert(property, { seed: 1, numRuns: 300 });
  });

  test(`a long run of deltas on ${name} is parsed as a few events`, async () => {
    for (let kind = 0; kind < joined; kind++) {
      const reply = builder();
      const add = reply.add.bind(reply);
      let events = 0;
      reply.add = (event) => ++events && add(event);
      const { streamed } = await outcome(reply, [start.join('') + runOf(kind, Array(5000).fill('a"'))]);
      assert.ok(streamed.parts.some(({ text, input }) => (text ?? input) === 'a"'.repeat(5000)));
      assert.is(events - start.length, 3, `kind ${kind}`);
    }
  });
}

test.run();
