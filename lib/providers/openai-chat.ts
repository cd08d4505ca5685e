/** Requests in OpenAI's Chat Completions protocol, which most other services and local servers imitate. */
import type { ChatCompletionCreateParamsStreaming, ChatCompletionTool } from 'openai/resources/chat/completions';
import { chatMessages } from './chat-messages.ts';
import { ChatReply } from './chat-reply.ts';
import { bearer, type Dialect, type Prompt } from './dialect.ts';
import { COMMON_LEVELS, levelsOf, nearest } from './effort.ts';
import { optional, requestBody, toolEncoder } from './encoding.ts';
import { type Service, serviceOf } from './services.ts';

const toolList = toolEncoder(
  ({ name, description, schema }): ChatCompletionTool => ({
    type: 'function',
    function: { name, description, parameters: schema },
  }),
);

function effortFields({ model, effort }: Prompt, service: Service): object | undefined {
  const level = nearest(effort, levelsOf(model.baseId) ?? service.levels ?? COMMON_LEVELS);
  return level && (service.effortFields?.(level) ?? { reasoning_effort: level });
}

export const dialect: Dialect = {
  keyHeader: bearer,
  encode(prompt) {
    const { model, tools, maxOutput, omitted } = prompt;
    const service = serviceOf(model.provider);
    // OpenAI's newer models refuse the old name, which is the only one that many other servers read.
    const renamed = omitted.includes('max_tokens') && !omitted.includes('max_completion_tokens');
    const fields: Omit<ChatCompletionCreateParamsStreaming, 'messages' | 'tools'> = {
      model: model.id,
      stream: true,
      ...(renamed ? { max_completion_tokens: maxOutput } : { max_tokens: maxOutput }),
      ...effortFields(prompt, service),
      ...optional(omitted, { stream_options: { include_usage: true }, ...service.cacheFields?.(prompt) }),
    };
    const body = requestBody(prompt, fields, { tools: toolList(tools), messages: chatMessages(prompt) });
    return { path: '/chat/completions', body };
  },
  replyBuilder: () => new ChatReply(),
};
