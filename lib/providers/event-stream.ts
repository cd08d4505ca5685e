/** Reads a response for every protocol: its server-sent events, or the one JSON body of a server that does not stream. */
import { createParser } from 'eventsource-parser';
import type { ReplyBuilder } from './dialect.ts';
import type { Transfer } from './transfer.ts';

const WORTH_JOINING_CHARS = 4096;

/** Undefined for an event that holds no object, such as a proxy's keep-alive. An object that is damaged throws. */
function payloadOf(data: string): object | undefined {
  return data.trimStart().startsWith('{') ? JSON.parse(data) : undefined;
}

/** Rejects with the error that an event carries, or if an event's JSON is damaged. */
export async function readEventStream(
  transfer: Transfer,
  reply: ReplyBuilder,
  onText?: (delta: string) => void,
): Promise<void> {
  /** The text of one read, which is passed on in one piece, even if an error follows it. */
  let added = '';
  const passOn = (): void => {
    if (added) onText?.(added);
    added = '';
  };
  const take = (data: string, name?: string): void => {
    reply.done ||= data.startsWith('[DONE]');
    if (reply.done) return;
    const payload = payloadOf(data);
    const text = payload && reply.add(payload as never);
    // Gateways report their own failures in events of this name, in no protocol's form.
    if (name === 'error') throw payload ?? { message: data };
    added += text ?? '';
  };
  const parser = createParser({ onEvent: ({ data, event }) => take(data, event) });
  const feed = (text: string): void => {
    try {
      parser.feed(reply.joinDeltas && text.length > WORTH_JOINING_CHARS ? reply.joinDeltas(text) : text);
    } finally {
      passOn();
    }
  };
  let streams = false;
  let body = '';
  await transfer.run((text) => {
    if (streams) feed(text);
    else {
      // Trimming also drops a byte-order mark.
      body += body ? text : text.trimStart();
      streams = body !== '' && !body.startsWith('{');
      if (streams) feed(body);
    }
    if (reply.done) transfer.expectNoMore();
  });
  if (reply.done || !transfer.complete) return;
  // The last event may lack its blank line.
  if (streams) feed('\n\n');
  else if (body) {
    take(body);
    passOn();
    reply.done = true;
  }
}
