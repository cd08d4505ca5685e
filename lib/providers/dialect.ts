import type { ReplyPart } from '../records/parts.ts';
import type { Tokens } from '../records/usage.ts';
import type { ModelRequest, PromptMessage, Protocol, Reply } from './exchange.ts';

/** A request as a protocol encodes it: its transcript made acceptable, and its model's mends applied. */
export interface Prompt extends Omit<ModelRequest, 'messages'> {
  protocol: Protocol;
  history: readonly PromptMessage[];
  /** The names of optional fields that the server must not be sent. */
  omitted: readonly string[];
  toolsLeftOut?: string;
}

export interface WireRequest {
  /** Follows the provider's base URL, and may have a query. */
  path: string;
  headers?: Record<string, string>;
  body: readonly Buffer[];
}

/** What a response's stream held, however far it got. */
export interface Streamed {
  parts: ReplyPart[];
  /** Absent if the server never said that the reply was whole. */
  finish?: Reply['finish'];
  /** The server's own words for how it ended. */
  reason?: string;
  tokens?: Tokens;
}

/** Builds one reply from the events of its stream. */
export interface ReplyBuilder<Event = never> {
  /** The server has marked the end of the stream. */
  done: boolean;
  /** Returns the text that the event adds for the person to read. Throws the error that it carries, if any. */
  add(event: Event): string;
  /** Is given the model's thinking as it comes. */
  onThinking?: (delta: string) => void;
  /** Gives a piece of the stream with fewer events, and the same meaning. */
  readonly joinDeltas?: (text: string) => string;
  readonly streamed: Streamed;
}

/** One protocol. */
export interface Dialect {
  keyHeader(key: string): Record<string, string>;
  encode(prompt: Prompt): WireRequest;
  replyBuilder(prompt: Prompt): ReplyBuilder;
}

export const bearer = (key: string): Record<string, string> => ({ authorization: `Bearer ${key}` });

/** Servers that imitate a protocol put null, or something else, where its types promise a string or a count. */
export const textIn = (value: unknown): string => (typeof value === 'string' ? value : '');
export const countIn = (value: unknown): number => (typeof value === 'number' && value > 0 ? value : 0);

export function tokensFrom(counts: Partial<Record<keyof Tokens, unknown>>): Tokens | undefined {
  const [input, output] = [countIn(counts.input), countIn(counts.output)];
  const [cache_read, cache_write] = [countIn(counts.cache_read), countIn(counts.cache_write)];
  if (!input && !output) return undefined;
  return { input: Math.max(input, cache_read + cache_write), output, cache_read, cache_write };
}
