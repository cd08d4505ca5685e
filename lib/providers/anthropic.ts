/** Requests in Anthropic's Messages protocol. */
import type {
  BetaContentBlockParam,
  BetaImageBlockParam,
  BetaMessageParam,
  BetaOutputConfig,
  BetaThinkingConfigAdaptive,
  BetaTool,
  MessageCreateParamsStreaming,
} from '@anthropic-ai/sdk/resources/beta/messages';
import type { ReplyPart } from '../records/parts.ts';
import { AnthropicReply } from './anthropic-reply.ts';
import type { Dialect, Prompt } from './dialect.ts';
import { levelsOf, nearest, thinkingBudget } from './effort.ts';
import { group, itemEncoder, messageList, optional, requestBody, toolEncoder } from './encoding.ts';
import type { InlineImage, PromptMessage } from './exchange.ts';

type Fields = Omit<MessageCreateParamsStreaming, 'messages' | 'tools'>;

const API_VERSION = '2023-06-01';
const MIN_BUDGET_TOKENS = 1024;
const BREAKPOINT = { cache_control: { type: 'ephemeral' } } as const;
const BREAKPOINT_BYTES = Buffer.from(`,${JSON.stringify(BREAKPOINT).slice(1)}`);
const USER = group({ role: 'user', content: [] } satisfies BetaMessageParam);
const ASSISTANT = group({ role: 'assistant', content: [] } satisfies BetaMessageParam);

/** These always think. They write their notes between calls as thinking, and bind each block to all before it. */
const ALWAYS_THINKS = /claude-((fable|mythos)-5-[1-9]\b|(opus|sonnet)-5-[5-9]\b|[a-z]+-[6-9])/;
const THINKING_CONTROLS = {
  // Otherwise the notes come back empty.
  display: 'updates',
  // Otherwise a block is refused once the system prompt or the tools have changed.
  block_binding: { prefix_mismatch_behavior: 'drop_block' },
} as const satisfies Partial<BetaThinkingConfigAdaptive>;
const BETAS = { display: 'thinking-display-updates-2026-08-18', block_binding: 'thinking-binding-controls-2026-08-01' };

function replyBlocks(part: ReplyPart): BetaContentBlockParam[] {
  if (part.type === 'call') return [{ type: 'tool_use', id: part.id, name: part.tool, input: JSON.parse(part.input) }];
  const { signature, redactedData, repeatsThinking } = part.signed?.anthropic ?? {};
  if (part.type === 'text') return repeatsThinking ? [] : [{ type: 'text', text: part.text }];
  if (typeof signature === 'string') return [{ type: 'thinking', thinking: part.text, signature }];
  return typeof redactedData === 'string' ? [{ type: 'redacted_thinking', data: redactedData }] : [];
}

const imageBlock = ({ mediaType, data }: InlineImage): BetaImageBlockParam => ({
  type: 'image',
  source: { type: 'base64', media_type: mediaType, data },
});

const blocksOf = itemEncoder((message): BetaContentBlockParam[] => {
  if (message.role === 'assistant') return message.parts.flatMap(replyBlocks);
  const text = { type: 'text', text: message.text } as const;
  const images = message.inline?.map(imageBlock);
  if (message.role === 'user') return [...(images ?? []), text];
  const content = images ? [text, ...images] : message.text;
  return [{ type: 'tool_result', tool_use_id: message.id, content, is_error: message.failed || undefined }];
});

const toolList = toolEncoder(
  ({ name, description, schema }): BetaTool => ({ name, description, input_schema: schema as BetaTool.InputSchema }),
);

/** With a budget, a run of tool calls must have begun with thinking. Another model's, or a compacted one, has not. */
function mayThink(history: readonly PromptMessage[]): boolean {
  const replies = history.filter((message) => message.role === 'assistant');
  const opening = replies[replies.findLastIndex(({ parts }) => parts.every((part) => part.type !== 'call')) + 1];
  return !opening || opening.parts[0]?.type === 'reasoning';
}

function thinkingFields(prompt: Prompt): Pick<Fields, 'thinking' | 'output_config'> {
  const { model, effort, maxOutput, history, omitted } = prompt;
  // Other makers' servers speak this protocol with budgets.
  const levels = levelsOf(model.baseId.includes('claude-') ? model.baseId : 'claude-sonnet-4') ?? [];
  const level = nearest(effort, levels);
  if (level === 'none') return { thinking: { type: 'disabled' } };
  if (level && levels.includes('minimal')) {
    const budget_tokens = thinkingBudget(level, maxOutput);
    const possible = budget_tokens >= MIN_BUDGET_TOKENS && mayThink(history);
    return possible ? { thinking: { type: 'enabled', budget_tokens } } : {};
  }
  const alwaysThinks = ALWAYS_THINKS.test(model.baseId);
  if (!level && !alwaysThinks) return {};
  return {
    thinking: { type: 'adaptive', ...(alwaysThinks && optional(omitted, THINKING_CONTROLS)) },
    output_config: level && { effort: level as BetaOutputConfig['effort'] },
  };
}

function messages({ history, omitted }: Prompt): Buffer[] {
  // The cache is searched only 20 blocks back from a breakpoint, so the previous request's end is marked as well.
  const previousEnd = history.findLastIndex(({ role }) => role === 'assistant') - 1;
  const marked = omitted.includes('cache_control') ? [] : [previousEnd, history.length - 1];
  return messageList(history, {
    groupOf: ({ role }) => (role === 'assistant' ? ASSISTANT : USER),
    // The breakpoint takes the place of the last block's closing brace.
    itemsOf: (message, index) =>
      marked.includes(index) ? Buffer.concat([blocksOf(message).subarray(0, -1), BREAKPOINT_BYTES]) : blocksOf(message),
  });
}

/** A breakpoint after the shared part lets a new session read what another has cached. */
function systemBlocks({ system, sharedSystem = '', omitted }: Prompt): Fields['system'] {
  const shared = system.startsWith(sharedSystem) ? sharedSystem : '';
  const texts = [shared, system.slice(shared.length)].filter(Boolean);
  return system ? texts.map((text) => ({ type: 'text', text, ...optional(omitted, BREAKPOINT) })) : undefined;
}

export const dialect: Dialect = {
  keyHeader: (key) => ({ 'x-api-key': key }),
  encode(prompt) {
    const { model, maxOutput, omitted } = prompt;
    const fields: Fields = {
      model: model.id,
      stream: true,
      system: systemBlocks(prompt),
      max_tokens: maxOutput,
      ...optional(omitted, thinkingFields(prompt)),
    };
    const betas = Object.entries(BETAS).flatMap(([field, beta]) => (field in (fields.thinking ?? {}) ? beta : []));
    return {
      path: '/messages',
      headers: { 'anthropic-version': API_VERSION, ...(betas.length > 0 && { 'anthropic-beta': betas.join(',') }) },
      body: requestBody(prompt, fields, { tools: toolList(prompt.tools), messages: messages(prompt) }),
    };
  },
  replyBuilder(prompt) {
    const { thinking } = optional(prompt.omitted, thinkingFields(prompt));
    return new AnthropicReply(thinking?.type === 'adaptive' && thinking.display === 'updates');
  },
};
