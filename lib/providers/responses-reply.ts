import type {
  Response,
  ResponseOutputItem,
  ResponseOutputMessage,
  ResponseStreamEvent,
} from 'openai/resources/responses/responses';
import type { ReplyPart } from '../records/parts.ts';
import { deltaJoiner, FLAT_FIELDS } from './delta-runs.ts';
import { type ReplyBuilder, type Streamed, textIn, tokensFrom } from './dialect.ts';
import type { Reply } from './exchange.ts';
import { storedInput } from './freeform-tools.ts';

/** What a reply part keeps under `signed.openai`. */
export type ItemSignature = {
  itemId?: string;
  reasoningEncryptedContent?: string | null;
  /** The part's text is the reasoning itself, as open models give it, and not a summary. */
  inFull?: boolean;
  phase?: ResponseOutputMessage['phase'];
  /** The call was written as plain text. */
  freeform?: true;
};

/** Says which item an event is about. llama-server gives no index, and some gateways change the id at each event. */
interface ItemPosition {
  output_index?: number;
  item_id?: string;
}

const APPENDING = String.raw`response\.(?:output_text|reasoning_(?:summary_)?text|function_call_arguments|custom_tool_call_input)\.delta`;
const joinDeltas = deltaJoiner(
  String.raw`(?:event: ${APPENDING}\n)?data: \{"type":"${APPENDING}"${FLAT_FIELDS},"delta":"`,
);

/** Builds a reply from the events of a Responses stream. It relies on no field that it does not use. */
export class ResponsesReply implements ReplyBuilder<ResponseStreamEvent> {
  done = false;
  readonly joinDeltas = joinDeltas;
  onThinking?: ReplyBuilder['onThinking'];
  private readonly maxOutput: number;
  private readonly parts: ReplyPart[] = [];
  private readonly places = new Map<unknown, ReplyPart>();
  private refusal = '';
  private response?: Response;

  constructor(maxOutput: number) {
    this.maxOutput = maxOutput;
  }

  add(event: ResponseStreamEvent): string {
    switch (event.type) {
      case 'response.output_text.delta':
        return this.extend(event, 'text', event.delta);
      case 'response.refusal.delta':
        this.refusal += textIn(event.delta);
        break;
      case 'response.function_call_arguments.delta':
      case 'response.custom_tool_call_input.delta':
        this.extend(event, 'call', event.delta);
        break;
      case 'response.reasoning_summary_text.delta':
      case 'response.reasoning_text.delta': {
        const thinking = this.extend(event, 'reasoning', event.delta);
        this.onThinking?.(thinking);
        break;
      }
      case 'response.reasoning_summary_part.added':
        if (event.summary_index > 0) this.onThinking?.(this.extend(event, 'reasoning', '\n\n'));
        break;
      case 'response.output_item.added':
        this.open(event, event.item);
        break;
      case 'response.output_item.done':
        this.complete(event, event.item);
        break;
      case 'response.completed':
      case 'response.incomplete':
        this.end(event.response);
        break;
      case 'response.failed':
        throw event.response?.error ?? { message: 'The response failed, and the server gave no reason.' };
      default:
        // OpenAI nests the error that its types show flat, and llama-server's has no type.
        if ('error' in event && event.error) throw event.error;
        if (event.type === 'error') throw event;
    }
    return '';
  }

  private extend(place: ItemPosition, type: ReplyPart['type'], delta: string): string {
    const part = this.places.get(place.output_index ?? place.item_id) ?? this.start(place, type);
    if (part.type === 'call') part.input += textIn(delta);
    else part.text += textIn(delta);
    return textIn(delta);
  }

  private start({ output_index, item_id }: ItemPosition, type: ReplyPart['type']): ReplyPart {
    const part: ReplyPart = type === 'call' ? { type, id: '', tool: '', input: '' } : { type, text: '' };
    this.parts.push(part);
    for (const key of [output_index, item_id]) this.places.set(key, part);
    return part;
  }

  private open({ output_index }: ItemPosition, item: ResponseOutputItem): void {
    const whole = partOf(item);
    if (whole) Object.assign(this.start({ output_index, item_id: idOf(item) }, whole.type), whole);
  }

  /** A finished item has the last word on all that it states. */
  private complete({ output_index }: ItemPosition, item: ResponseOutputItem): void {
    const whole = partOf(item);
    if (!whole) return;
    const place = { output_index, item_id: idOf(item) };
    const part = this.places.get(output_index ?? place.item_id) ?? this.start(place, whole.type);
    Object.assign(part, Object.fromEntries(Object.entries(whole).filter(([, value]) => value)));
    if (item.type !== 'message') return;
    this.refusal ||= item.content?.find((content) => content.type === 'refusal')?.refusal ?? '';
  }

  private end(response: Response): void {
    this.done = true;
    this.response = response;
    if (this.parts.length > 0) return;
    for (const [output_index, item] of (response.output ?? []).entries()) this.complete({ output_index }, item);
  }

  private ending({ incomplete_details, usage }: Response): Reply['finish'] | undefined {
    const reason = incomplete_details?.reason;
    if (reason === 'content_filter' || this.refusal) return 'refusal';
    // llama-server calls a response complete even when the cap has cut it.
    if (reason === 'max_output_tokens' || usage?.output_tokens === this.maxOutput) return 'length';
    return reason ? undefined : 'stop';
  }

  get streamed(): Streamed {
    const { response, refusal } = this;
    const parts = this.parts
      .filter((part) => part.type === 'call' || part.text || part.signed?.openai?.reasoningEncryptedContent)
      .map((part) =>
        part.type === 'call' && part.signed?.openai?.freeform ? { ...part, input: storedInput(part.input) } : part,
      );
    if (!response) return { parts };
    const { input_tokens: input, output_tokens: output, input_tokens_details: details } = response.usage ?? {};
    return {
      parts,
      finish: this.ending(response),
      reason: refusal || response.incomplete_details?.reason,
      tokens: tokensFrom({
        input,
        output,
        cache_read: details?.cached_tokens,
        cache_write: details?.cache_write_tokens,
      }),
    };
  }
}

const idOf = (item: ResponseOutputItem): string | undefined =>
  item.id ?? (item.type === 'function_call' || item.type === 'custom_tool_call' ? item.call_id : undefined);

const signedWith = (openai: ItemSignature): Pick<ReplyPart, 'signed'> => ({ signed: { openai } });

function partOf(item: ResponseOutputItem): ReplyPart | undefined {
  const itemId = item.id ?? undefined;
  switch (item.type) {
    case 'message': {
      const text = (item.content ?? []).map((content) => ('text' in content ? textIn(content.text) : '')).join('');
      return { type: 'text', text, ...signedWith({ itemId, phase: item.phase ?? undefined }) };
    }
    case 'reasoning': {
      const inFull = item.content?.length ? true : undefined;
      const text = ((inFull ? item.content : item.summary) ?? []).map((each) => textIn(each.text)).join('\n\n');
      const reasoningEncryptedContent = item.encrypted_content || undefined;
      return { type: 'reasoning', text, ...signedWith({ itemId, reasoningEncryptedContent, inFull }) };
    }
    case 'function_call': {
      const [id, tool, input] = [textIn(item.call_id), textIn(item.name), textIn(item.arguments)];
      return { type: 'call', id, tool, input, ...signedWith({ itemId }) };
    }
    case 'custom_tool_call': {
      const [id, tool, input] = [textIn(item.call_id), textIn(item.name), textIn(item.input)];
      return { type: 'call', id, tool, input, ...signedWith({ itemId, freeform: true }) };
    }
    default:
      return undefined;
  }
}
