/** The `messages` of a chat request. */
import type {
  ChatCompletionAssistantMessageParam,
  ChatCompletionContentPart,
  ChatCompletionMessageParam,
  ChatCompletionUserMessageParam,
} from 'openai/resources/chat/completions';
import type { ReplyPart } from '../records/parts.ts';
import type { Prompt } from './dialect.ts';
import { dataUrl, group, itemEncoder, json, messageList, withFirst } from './encoding.ts';
import type { InlineImage } from './exchange.ts';
import { memoizeLatest } from './memoize.ts';

const USER = group({ role: 'user', content: [] } satisfies ChatCompletionUserMessageParam);

/** OpenAI's protocol has no place for reasoning. It goes back where its server put it. */
function reasoningFields(parts: readonly ReplyPart[], text: string): object | undefined {
  const reasoning = parts.find((part) => part.type === 'reasoning');
  const { field, details } = reasoning?.signed?.chat ?? {};
  if (details) return { reasoning_details: details };
  if (reasoning?.type !== 'reasoning' || typeof field !== 'string') return undefined;
  if (field !== 'content') return { [field]: reasoning.text };
  const thinking = { type: 'thinking', thinking: [{ type: 'text', text: reasoning.text }] };
  return { content: text ? [thinking, { type: 'text', text }] : [thinking] };
}

function assistant(parts: readonly ReplyPart[]): ChatCompletionAssistantMessageParam {
  const text = parts.map((part) => (part.type === 'text' ? part.text : '')).join('');
  const calls = parts.filter((part) => part.type === 'call');
  return {
    role: 'assistant',
    content: text || null,
    ...reasoningFields(parts, text),
    ...(calls.length > 0 && {
      tool_calls: calls.map((call) => ({
        id: call.id,
        type: 'function',
        function: { name: call.tool, arguments: call.input },
        extra_content: call.signed?.chat?.extra_content,
      })),
    }),
  };
}

const wholeMessage = itemEncoder((message): ChatCompletionMessageParam[] => {
  if (message.role === 'assistant') return [assistant(message.parts)];
  if (message.role === 'user') return [{ role: 'user', content: message.text }];
  return [{ role: 'tool', tool_call_id: message.id, content: message.text }];
});

/** With `auto` detail, newer GPT models take an image at its full size, and refuse a very large one. */
const imagePart = (image: InlineImage): ChatCompletionContentPart => ({
  type: 'image_url',
  image_url: { url: dataUrl(image), detail: 'high' },
});

const contentParts = itemEncoder((message): ChatCompletionContentPart[] =>
  message.role === 'user' ? [{ type: 'text', text: message.text }, ...(message.inline ?? []).map(imagePart)] : [],
);

const systemMessage = memoizeLatest((content: string) =>
  json({ role: 'system', content } satisfies ChatCompletionMessageParam),
);

export function chatMessages({ system, history }: Prompt): Buffer[] {
  const isUser = (index: number): boolean => history[index]?.role === 'user';
  // Many chat templates refuse two user messages in a row, so a run of them becomes one with several parts.
  const inParts = (index: number): boolean => {
    const message = history[index];
    return message?.role === 'user' && (message.inline !== undefined || isUser(index - 1) || isUser(index + 1));
  };
  const list = messageList(history, {
    groupOf: (_, index) => (inParts(index) ? USER : undefined),
    itemsOf: (message, index) => (inParts(index) ? contentParts : wholeMessage)(message),
  });
  return system ? withFirst(systemMessage(system), list) : list;
}
