import type { CompletionUsage } from 'openai/resources/completions';
import type { ReplyPart } from '../records/parts.ts';
import { type ChatDelta, ChatDeltas } from './chat-deltas.ts';
import { deltaJoiner, FLAT_FIELDS, FRAGMENT } from './delta-runs.ts';
import { type ReplyBuilder, type Streamed, textIn, tokensFrom } from './dialect.ts';
import type { Reply } from './exchange.ts';

/** Mistral's reasoning models send content as a list. */
type Content = string | { type: string; text?: string; thinking?: { text?: string }[] }[];

/** OpenRouter and Vercel each have a field of their own for cache writes. */
type ChatUsage = Partial<CompletionUsage> & {
  prompt_tokens_details?: { cache_write_tokens?: number };
  cache_creation_input_tokens?: number;
};

type ChoiceDelta = ChatDelta & { content?: Content; reasoning?: string; refusal?: string };

/** OpenAI's chunk, loosened to what its imitators send. */
interface ChatChunk {
  error?: unknown;
  usage?: ChatUsage;
  choices?: {
    finish_reason?: string;
    /** OpenRouter passes on the upstream's own reason, and may put an error here. */
    native_finish_reason?: string;
    error?: unknown;
    delta?: ChoiceDelta;
    /** The whole reply, from a server that does not stream. */
    message?: ChoiceDelta;
  }[];
}

/** A delta that holds only text, or only more of an open call's arguments. */
const ONLY_TEXT = String.raw`"(?:content|reasoning|reasoning_content)":"(?=${FRAGMENT}"\})`;
const ONLY_ARGUMENTS = String.raw`"tool_calls":\[\{"index":\d+,"function":\{"arguments":"(?=${FRAGMENT}"\}\}\]\})`;
const joinDeltas = deltaJoiner(
  String.raw`data: \{${FLAT_FIELDS}"choices":\[\{${FLAT_FIELDS}"delta":\{(?:${ONLY_TEXT}|${ONLY_ARGUMENTS})`,
);

/** Builds a reply from the chunks of a chat stream. */
export class ChatReply implements ReplyBuilder<ChatChunk> {
  /** The server has marked the end, so the reply is whole even without a finish reason. */
  done = false;
  readonly joinDeltas = joinDeltas;
  onThinking?: ReplyBuilder['onThinking'];
  private readonly deltas = new ChatDeltas();
  private text = '';
  private reasoning = '';
  private refusal = '';
  private nativeReason?: string;
  private reason?: string;
  private usage?: ChatUsage;

  add({ error, usage, choices }: ChatChunk): string {
    const { delta: fragment, message, finish_reason, native_finish_reason, error: upstream } = choices?.[0] ?? {};
    if (error || upstream) throw error || upstream;
    // Some servers repeat the whole message at the end of a stream.
    const delta = fragment ?? (message && this.isEmpty ? message : undefined);
    this.usage = usage ?? this.usage;
    this.reason = textIn(finish_reason) || this.reason;
    this.nativeReason = textIn(native_finish_reason) || this.nativeReason;
    if (!delta) return '';
    const { content, refusal } = delta;
    let text = textIn(content);
    this.refusal += textIn(refusal);
    let thinking = textIn(delta.reasoning_content ?? delta.reasoning);
    for (const part of Array.isArray(content) ? content : []) {
      if (part.type === 'text') text += textIn(part.text);
      if (part.thinking) this.deltas.reasoningField = 'content';
      for (const thought of part.thinking ?? []) thinking += textIn(thought.text);
    }
    this.reasoning += thinking;
    if (thinking) this.onThinking?.(thinking);
    this.deltas.add(delta);
    this.text += text;
    return text;
  }

  private get isEmpty(): boolean {
    return !this.text && this.deltas.calls.length === 0;
  }

  get streamed(): Streamed {
    const { text, reasoning, usage } = this;
    const { calls, details, reasoningField } = this.deltas;
    const parts: ReplyPart[] = [];
    const chat = details.length > 0 ? { details } : { field: reasoningField };
    if (reasoning || details.length > 0) parts.push({ type: 'reasoning', text: reasoning, signed: { chat } });
    if (text) parts.push({ type: 'text', text });
    const tokens = tokensFrom({
      input: usage?.prompt_tokens,
      output: usage?.completion_tokens,
      cache_read: usage?.prompt_tokens_details?.cached_tokens,
      cache_write: usage?.prompt_tokens_details?.cache_write_tokens ?? usage?.cache_creation_input_tokens,
    });
    const reason = this.refusal || (this.nativeReason ?? this.reason);
    return { parts: [...parts, ...calls], finish: this.ending(), reason, tokens };
  }

  /** Chat servers have many words of their own for a normal end, such as `eos`. */
  private ending(): Reply['finish'] | undefined {
    const { reason, nativeReason, refusal } = this;
    if (/malformed_function_call|unexpected_tool_call/i.test(`${reason} ${nativeReason}`)) return 'malformed_call';
    if (reason ? /error|abort|resource/.test(reason) : !this.done || (this.isEmpty && !refusal)) return undefined;
    if (reason === 'length' || reason === 'model_length') return 'length';
    return refusal || reason?.startsWith('content_filter') || reason === 'refusal' ? 'refusal' : 'stop';
  }
}
