/** Requests in OpenAI's Responses protocol. The server stores nothing, so each carries the whole transcript. */
import type {
  EasyInputMessage,
  FunctionTool,
  ResponseCreateParamsStreaming,
  ResponseInputContent,
  ResponseInputItem,
  ResponseReasoningItem,
} from 'openai/resources/responses/responses';
import type { ReplyPart } from '../records/parts.ts';
import { bearer, type Dialect } from './dialect.ts';
import { COMMON_LEVELS, levelsOf, nearest } from './effort.ts';
import { dataUrl, group, itemEncoder, messageList, optional, requestBody, toolEncoder } from './encoding.ts';
import type { InlineImage, PromptMessage, ToolDefinition } from './exchange.ts';
import { FREEFORM_TOOLS, freeformInput, sendsFreeform } from './freeform-tools.ts';
import { type ItemSignature, ResponsesReply } from './responses-reply.ts';

const MIN_OUTPUT_TOKENS = 16;
const MAX_CACHE_KEY_CHARS = 64;
const USER = group({ type: 'message', role: 'user', content: [] } satisfies EasyInputMessage);

const signatureOf = (part: ReplyPart): ItemSignature => part.signed?.openai ?? {};

/** Undefined for reasoning that the server would have to look up. Several stored parts may share one item. */
function reasoningItem(id: string, reply: readonly ReplyPart[]): ResponseReasoningItem | undefined {
  const parts = reply.filter((part) => signatureOf(part).itemId === id);
  const signatures = parts.map(signatureOf);
  const texts = parts.flatMap((part) => (part.type === 'reasoning' && part.text) || []);
  const encrypted_content = signatures.findLast((each) => each.reasoningEncryptedContent)?.reasoningEncryptedContent;
  if (signatures.some(({ inFull }) => inFull)) {
    const content = texts.map((text) => ({ type: 'reasoning_text', text }) as const);
    return { type: 'reasoning', id, summary: [], content, encrypted_content };
  }
  const summary = texts.map((text) => ({ type: 'summary_text', text }) as const);
  return encrypted_content ? { type: 'reasoning', id, summary, encrypted_content } : undefined;
}

function replyItems(parts: readonly ReplyPart[], freeform: boolean): ResponseInputItem[] {
  const items: ResponseInputItem[] = [];
  let reasoningId: string | undefined;
  for (const part of parts) {
    const { itemId, phase } = signatureOf(part);
    // An item's id ties it to the reasoning before it, and is refused without that.
    const id = reasoningId && itemId;
    if (part.type === 'call') {
      const asText = freeform && FREEFORM_TOOLS.has(part.tool);
      // The id of one kind of call is refused on the other.
      const call = { id: asText === !!signatureOf(part).freeform ? id : undefined, call_id: part.id, name: part.tool };
      items.push(
        asText
          ? { type: 'custom_tool_call', ...call, input: freeformInput(part.input) }
          : { type: 'function_call', ...call, arguments: part.input },
      );
    } else if (part.type === 'reasoning') {
      const item = itemId && itemId !== reasoningId && reasoningItem(itemId, parts);
      if (!item) continue;
      items.push(item);
      reasoningId = itemId;
    } else if (id) {
      const content = [{ type: 'output_text' as const, text: part.text, annotations: [] }];
      items.push({ type: 'message', role: 'assistant', id, status: 'completed', content, phase });
    } else items.push({ type: 'message', role: 'assistant', content: part.text, phase });
  }
  return items;
}

/** With `auto` detail, newer models take an image at its full size, and refuse a very large one. */
const imagePart = (image: InlineImage) => ({ type: 'input_image', image_url: dataUrl(image), detail: 'high' }) as const;

function messageItems(message: PromptMessage, freeform: boolean): ResponseInputItem[] | ResponseInputContent[] {
  if (message.role === 'assistant') return replyItems(message.parts, freeform);
  const content = [{ type: 'input_text', text: message.text } as const, ...(message.inline ?? []).map(imagePart)];
  if (message.role === 'user') return content;
  const type = freeform && FREEFORM_TOOLS.has(message.tool) ? 'custom_tool_call_output' : 'function_call_output';
  return [{ type, call_id: message.id, output: message.inline ? content : message.text }];
}

// Strict is this protocol's default, and it makes every optional field required.
const functionTool = ({ name, description, schema }: ToolDefinition): FunctionTool => ({
  type: 'function',
  name,
  description,
  parameters: schema,
  strict: false,
});

const encoders = (freeform: boolean) => ({
  itemsOf: itemEncoder((message) => messageItems(message, freeform)),
  toolList: toolEncoder((tool) => (freeform && FREEFORM_TOOLS.get(tool.name)) || functionTool(tool)),
});
const [WITH_FREEFORM, ONLY_FUNCTIONS] = [encoders(true), encoders(false)];

export const dialect: Dialect = {
  keyHeader: bearer,
  encode(prompt) {
    const { model, effort, system, history, tools, maxOutput, cacheKey, omitted } = prompt;
    const known = levelsOf(model.baseId);
    const levels = known ?? COMMON_LEVELS;
    const level = nearest(effort, levels);
    // Unasked, OpenAI shows none of a model's thinking.
    const summary = known?.length && level !== 'none' && !omitted.includes('summary') ? ('auto' as const) : undefined;
    const fields: Omit<ResponseCreateParamsStreaming, 'input' | 'tools'> = {
      model: model.id,
      stream: true,
      instructions: system || undefined,
      max_output_tokens: Math.max(MIN_OUTPUT_TOKENS, maxOutput),
      reasoning: (level ?? summary) && { effort: level, summary },
      ...optional(omitted, {
        store: false,
        include: levels.length > 0 ? ['reasoning.encrypted_content' as const] : undefined,
        prompt_cache_key: cacheKey.slice(-MAX_CACHE_KEY_CHARS),
      }),
    };
    const { itemsOf, toolList } = sendsFreeform(prompt) ? WITH_FREEFORM : ONLY_FUNCTIONS;
    const input = messageList(history, { groupOf: ({ role }) => (role === 'user' ? USER : undefined), itemsOf });
    return { path: '/responses', body: requestBody(prompt, fields, { tools: toolList(tools), input }) };
  },
  replyBuilder: ({ maxOutput }) => new ResponsesReply(Math.max(MIN_OUTPUT_TOKENS, maxOutput)),
};
