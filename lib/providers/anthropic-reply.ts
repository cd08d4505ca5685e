import type {
  BetaContentBlock,
  BetaRawContentBlockDelta,
  BetaRawMessageDeltaEvent,
  BetaRawMessageStreamEvent,
  BetaStopReason,
} from '@anthropic-ai/sdk/resources/beta/messages';
import type { ErrorResponse } from '@anthropic-ai/sdk/resources/shared';
import type { CallPart, ReplyPart } from '../records/parts.ts';
import { deltaJoiner } from './delta-runs.ts';
import { countIn, type ReplyBuilder, type Streamed, textIn, tokensFrom } from './dialect.ts';
import type { Reply } from './exchange.ts';

type Event = BetaRawMessageStreamEvent | ErrorResponse;

/** Any other reason means that the server gave up on the reply. */
const ENDINGS: Partial<Record<BetaStopReason, Reply['finish']>> = {
  end_turn: 'stop',
  stop_sequence: 'stop',
  tool_use: 'stop',
  max_tokens: 'length',
  model_context_window_exceeded: 'length',
  refusal: 'refusal',
  schema_enforcement_failed: 'malformed_call',
};
const COUNTS = ['input_tokens', 'output_tokens', 'cache_read_input_tokens', 'cache_creation_input_tokens'] as const;
type Counts = Record<(typeof COUNTS)[number], number>;

const NOTE_END = '\n\n';

const APPENDED = 'text_delta","text|thinking_delta","thinking|input_json_delta","partial_json';
const joinDeltas = deltaJoiner(
  String.raw`(?:event: content_block_delta\n)?data: \{"type":"content_block_delta","index":\d+,"delta":\{"type":"(?:${APPENDED})":"`,
);

/** Builds a reply from the events of a Messages stream. */
export class AnthropicReply implements ReplyBuilder<Event> {
  done = false;
  readonly joinDeltas = joinDeltas;
  onThinking?: ReplyBuilder['onThinking'];
  /** The request asked for `display: "updates"`, so whatever a thinking block says is a note for the person. */
  private readonly thinkingIsNotes: boolean;
  private readonly parts: ReplyPart[] = [];
  private readonly byIndex = new Map<number, ReplyPart>();
  /** The arguments that a call opened with. They stand if no fragments follow. */
  private readonly openingInputs = new Map<CallPart, unknown>();
  private readonly counts = Object.fromEntries(COUNTS.map((name) => [name, 0])) as Counts;
  private ending?: BetaRawMessageDeltaEvent['delta'];

  constructor(thinkingIsNotes: boolean) {
    this.thinkingIsNotes = thinkingIsNotes;
  }

  add(event: Event): string {
    switch (event.type) {
      case 'content_block_delta':
        return this.extend(this.byIndex.get(event.index), event.delta);
      case 'content_block_start':
        return this.open(event.index, event.content_block);
      case 'content_block_stop':
        return this.noteIn(this.byIndex.get(event.index)) && NOTE_END;
      case 'message_start':
        this.count(event.message?.usage);
        break;
      case 'message_delta':
        this.count(event.usage);
        if (event.delta?.stop_reason) this.ending = event.delta;
        break;
      case 'message_stop':
        this.done = true;
        break;
      default:
        // A `ping`, and any event newer than these, is ignored.
        if (event.error) throw event.error;
    }
    return '';
  }

  private open(index: number, block: BetaContentBlock): string {
    const part = partFor(block);
    if (!part) return '';
    this.parts.push(part);
    this.byIndex.set(index, part);
    if (part.type === 'call' && block.type === 'tool_use') this.openingInputs.set(part, block.input);
    return part.type === 'text' ? part.text : this.noteIn(part);
  }

  private extend(part: ReplyPart | undefined, delta: BetaRawContentBlockDelta): string {
    if (!part) return '';
    if (part.type === 'call') {
      if (delta.type === 'input_json_delta') part.input += textIn(delta.partial_json);
    } else if (delta.type === 'text_delta' || delta.type === 'thinking_delta') {
      const text = textIn(delta.type === 'text_delta' ? delta.text : delta.thinking);
      part.text += text;
      if (part.type === 'text' || this.thinkingIsNotes) return text;
      this.onThinking?.(text);
    } else if (delta.type === 'signature_delta') part.signed = { anthropic: { signature: delta.signature } };
    return '';
  }

  private noteIn(part: ReplyPart | undefined): string {
    return this.thinkingIsNotes && part?.type === 'reasoning' ? part.text : '';
  }

  /** The counts in a stream are running totals. */
  private count(usage: Partial<Record<keyof Counts, number | null>> | undefined): void {
    for (const name of COUNTS) this.counts[name] = countIn(usage?.[name]) || this.counts[name];
  }

  get streamed(): Streamed {
    const { stop_reason, stop_details } = this.ending ?? {};
    const finish = stop_reason ? ENDINGS[stop_reason] : undefined;
    const { category, explanation } = stop_details?.type === 'refusal' ? stop_details : {};
    const refusal = [category, explanation].filter(Boolean).join(': ');
    const { cache_read_input_tokens: cache_read, cache_creation_input_tokens: cache_write, ...rest } = this.counts;
    const input = rest.input_tokens + cache_read + cache_write;
    return {
      parts: this.parts.flatMap((part) => this.stored(part, finish)),
      finish,
      reason: finish === 'refusal' ? refusal : (stop_reason ?? undefined),
      tokens: tokensFrom({ input, output: rest.output_tokens, cache_read, cache_write }),
    };
  }

  private stored(part: ReplyPart, finish: Reply['finish'] | undefined): ReplyPart[] {
    if (part.type === 'call') {
      const cut = finish === 'length' && part === this.parts.at(-1);
      return [part.input || cut ? part : { ...part, input: JSON.stringify(this.openingInputs.get(part) ?? {}) }];
    }
    if (!part.text && !part.signed) return [];
    // A note is stored as text too, so that it is shown as any model's words before its calls are.
    // In a reply with no calls, it would pass for part of the answer.
    const note = this.openingInputs.size > 0 && this.noteIn(part);
    if (!note) return [part];
    return [part, { type: 'text', text: note + NOTE_END, signed: { anthropic: { repeatsThinking: true } } }];
  }
}

function partFor(block: BetaContentBlock): ReplyPart | undefined {
  switch (block.type) {
    case 'text':
      return { type: 'text', text: textIn(block.text) };
    case 'thinking': {
      const { thinking, signature } = block;
      return { type: 'reasoning', text: textIn(thinking), ...(signature && { signed: { anthropic: { signature } } }) };
    }
    case 'redacted_thinking':
      return { type: 'reasoning', text: '', signed: { anthropic: { redactedData: block.data } } };
    case 'tool_use':
      return { type: 'call', id: textIn(block.id), tool: textIn(block.name), input: '' };
    default:
      return undefined;
  }
}
