/** Requests in Google's generateContent protocol. */
import type { Content, FunctionDeclaration, GenerationConfig, Part, ThinkingConfig, Tool } from '@google/genai';
import type { ReplyPart } from '../records/parts.ts';
import type { Dialect, Prompt } from './dialect.ts';
import { COMMON_LEVELS, levelsOf, nearest, thinkingBudget } from './effort.ts';
import { group, inGroup, itemEncoder, messageList, requestBody, toolEncoder } from './encoding.ts';
import { GoogleReply } from './google-reply.ts';

/** The smallest budget that every Gemini 2.5 model takes. The output cap still covers thinking. */
const MIN_BUDGET_TOKENS = 512;

/** Gemini wants the results of parallel calls in one turn, and refuses that turn if it holds anything else. */
const GROUPS = {
  user: group({ role: 'user', parts: [] } satisfies Content),
  tool: group({ role: 'user', parts: [] } satisfies Content),
  assistant: group({ role: 'model', parts: [] } satisfies Content),
};
const DECLARATIONS = group({ functionDeclarations: [] } satisfies Tool);

function replyPart(part: ReplyPart): Part[] {
  const thoughtSignature = part.signed?.google?.thoughtSignature as string | undefined;
  if (part.type === 'call') {
    return [{ functionCall: { id: part.id, name: part.tool, args: JSON.parse(part.input) }, thoughtSignature }];
  }
  if (part.type === 'text') return [{ text: part.text, thoughtSignature }];
  // An unsigned thought is only a summary for people, and would be billed as input.
  return thoughtSignature ? [{ text: part.text, thought: true, thoughtSignature }] : [];
}

const partsOf = itemEncoder((message): Part[] => {
  if (message.role === 'assistant') return message.parts.flatMap(replyPart);
  const parts = message.inline?.map(({ mediaType, data }) => ({ inlineData: { mimeType: mediaType, data } }));
  if (message.role === 'user') return [...(parts ?? []), { text: message.text }];
  const response = message.failed ? { error: message.text } : { output: message.text };
  return [{ functionResponse: { id: message.id, name: message.tool, response, parts } }];
});

const toolList = toolEncoder(
  ({ name, description, schema }): FunctionDeclaration => ({ name, description, parametersJsonSchema: schema }),
);

function thinkingConfig({ model, effort, maxOutput }: Prompt): ThinkingConfig | undefined {
  const level = nearest(effort, levelsOf(model.baseId) ?? COMMON_LEVELS);
  if (model.baseId.includes('gemini-2.5')) {
    const least = level === 'none' ? 0 : MIN_BUDGET_TOKENS;
    return level && { thinkingBudget: Math.max(least, thinkingBudget(level, maxOutput)) };
  }
  const thinkingLevel = level?.toUpperCase() as ThinkingConfig['thinkingLevel'];
  // Without summaries nothing is sent while the model thinks, and a long thought would pass for a dead server.
  if (/gemini-[3-9]/.test(model.baseId)) return { thinkingLevel, includeThoughts: true };
  return level && { thinkingLevel };
}

export const dialect: Dialect = {
  keyHeader: (key) => ({ 'x-goog-api-key': key }),
  encode(prompt) {
    const { model, system, history, tools, maxOutput } = prompt;
    const fields: { systemInstruction?: Content; generationConfig: GenerationConfig } = {
      systemInstruction: system ? { parts: [{ text: system }] } : undefined,
      generationConfig: { maxOutputTokens: maxOutput, thinkingConfig: thinkingConfig(prompt) },
    };
    // An id with a slash, such as `tunedModels/mine`, is a whole resource name.
    const resource = (model.id.includes('/') ? model.id : `models/${model.id}`).split('/').map(encodeURIComponent);
    return {
      path: `/${resource.join('/')}:streamGenerateContent?alt=sse`,
      body: requestBody(prompt, fields, {
        tools: inGroup(DECLARATIONS, toolList(tools)),
        contents: messageList(history, { groupOf: ({ role }) => GROUPS[role], itemsOf: partsOf }),
      }),
    };
  },
  replyBuilder: () => new GoogleReply(),
};
