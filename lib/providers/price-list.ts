/** Published windows and prices. The package is slow to load, so reach this file only through `import()`. */
import { calcPrice, findProvider } from '@pydantic/genai-prices';
import type { Cost } from '../records/usage.ts';

export interface ListedLimits {
  window?: number;
  maxOutput?: number;
}

/** The list also holds retired models, other makers' models, and models that cannot chat. */
const CURRENT: Record<string, RegExp> = {
  anthropic: /^claude-[a-z]+-(4-[5-9]|[5-9])/,
  openai: /^(gpt-(4o|4\.1|[5-9])|o[34])/,
  google: /^gemini-(2\.5|[3-9])/,
};
const NOT_CHAT = /audio|embed|image|live|realtime|search|transcribe|tts|guard|\.ft-|:(batch|extended)/;

/** The list has no output limits. These are at or below each family's own. The first match wins. */
const OUTPUT_TOKENS: [RegExp, number][] = [
  [/claude-opus-4(?![-.][5-9]\b)|gpt-4\.1|gemini-4-(argon|carbon)|mistral-(large|medium|small)/, 32_000],
  [/claude-[a-z]+-4(?![-.][6-9]\b)|gemini-(2\.5|[3-9])|(^|\/)o[1-9]/, 64_000],
  [/claude-[a-z]+-[4-9]|gpt-[5-9](?!.*chat)|deepseek-(flash|v[4-9])/, 128_000],
  [/gpt-4o-2024-05-13|gpt-3|gpt-4(-|$)|claude-3/, 4096],
  [/gpt-4o|gpt-.*chat/, 16_384],
];

/** GPT-5 and later set this much of the window aside for output, and refuse a prompt that reaches into it. */
const GPT_RESERVED_TOKENS = 128_000;
const GEMINI_WINDOW_TOKENS = 1_000_000;

function promptWindow(id: string, listed: number | undefined): number | undefined {
  if (listed === undefined) return /gemini-(2\.5|[3-9])/.test(id) ? GEMINI_WINDOW_TOKENS : undefined;
  return /gpt-[5-9]/.test(id) && listed >= 400_000 ? listed - GPT_RESERVED_TOKENS : listed;
}

/** Where a model stands in the list. Vercel charges each maker's own price. */
function placeOf(providerId: string, id: string): { providerId: string; id: string } {
  if (providerId !== 'vercel') return { providerId, id };
  const [maker = '', ...rest] = id.split('/');
  return { providerId: maker, id: maker === 'anthropic' ? rest.join('/').replace('.', '-') : rest.join('/') };
}

/** Undefined where the list does not cover the provider. */
export function lookUp(provider: string, modelId: string): ListedLimits | 'unlisted' | undefined {
  const { providerId, id } = placeOf(provider, modelId);
  if (provider === 'vercel' && !Object.hasOwn(CURRENT, providerId)) return undefined;
  const model = calcPrice({}, id, { providerId })?.model;
  if (!model) return 'unlisted';
  return {
    window: promptWindow(id, model.context_window),
    maxOutput: OUTPUT_TOKENS.find(([family]) => family.test(id))?.[1],
  };
}

/** For a model that `lookUp` finds. */
export function listedCost(provider: string, modelId: string): Cost {
  const { providerId, id } = placeOf(provider, modelId);
  return (tokens) => {
    const usage = {
      input_tokens: tokens.input,
      output_tokens: tokens.output,
      cache_read_tokens: tokens.cache_read,
      cache_write_tokens: tokens.cache_write,
    };
    const price = calcPrice(usage, id, { providerId });
    if (!price) throw new Error(`The price of ${id} has left the list.`);
    return price.total_price;
  };
}

export function currentModels(providerId: string): string[] {
  if (providerId === 'vercel') {
    // Vercel writes a version as 4.5 where Anthropic writes 4-5.
    return Object.keys(CURRENT).flatMap((maker) =>
      currentModels(maker).map((id) => `${maker}/${id.replace(/^(claude-[a-z]+-\d)-/, '$1.')}`),
    );
  }
  const isCurrent = (id: string, window?: number): boolean =>
    CURRENT[providerId]?.test(id) ?? (id.includes('/') && window !== undefined);
  return (findProvider({ providerId })?.models ?? [])
    .filter(({ id, deprecated, context_window }) => !deprecated && !NOT_CHAT.test(id) && isCurrent(id, context_window))
    .map(({ id }) => id);
}
