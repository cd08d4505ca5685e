/** Which efforts each model family accepts. */
import { EFFORTS, type Effort } from '../records/effort.ts';
import type { Model } from './exchange.ts';
import { memoizeLatest } from './memoize.ts';

export type Level = Exclude<Effort, 'auto'>;

export const COMMON_LEVELS: readonly Level[] = ['low', 'medium', 'high'];
const UP_TO_MAX: readonly Level[] = [...COMMON_LEVELS, 'xhigh', 'max'];
const BY_BUDGET: readonly Level[] = ['minimal', ...UP_TO_MAX];

/** The first match wins, and an empty list means that the model does not reason. */
const FAMILIES: [RegExp, readonly Level[]][] = [
  [/claude-(3[-.]7|[a-z]+-4(?![-.][6-9]\b))/, ['none', ...BY_BUDGET]],
  [/claude-[23]/, []],
  [/claude-[a-z]+-4[-.]6/, ['none', ...COMMON_LEVELS, 'max']],
  [/claude-(fable|(opus|sonnet)-5[-.][5-9]\b|[a-z]+-[6-9])/, UP_TO_MAX],
  [/claude-/, ['none', ...UP_TO_MAX]],

  [/^gpt-([34]|.*chat)|^chatgpt|^o1-(mini|preview)/, []],
  [/^gpt-5-pro/, ['high']],
  [/^gpt-5\.\d-pro/, ['medium', 'high', 'xhigh']],
  [/^gpt-5\.(1-codex-max|[2-9]-codex)/, [...COMMON_LEVELS, 'xhigh']],
  [/^gpt-5.*codex|^o\d|^gpt-oss/, COMMON_LEVELS],
  [/^gpt-5(-|$)/, ['minimal', ...COMMON_LEVELS]],
  [/^gpt-5\.1/, ['none', ...COMMON_LEVELS]],
  [/^gpt-5\.[2-5]/, ['none', ...COMMON_LEVELS, 'xhigh']],
  [/^gpt-(5\.|6-sol|6-luna|6\.1-terra)/, ['none', ...UP_TO_MAX]],
  [/^gpt-[6-9]/, UP_TO_MAX],

  [/^gemini-(1|2\.0)|^gemma-[23]/, []],
  [/^gemini-2\.5-pro/, ['minimal', ...COMMON_LEVELS]],
  [/^gemini-2\.5/, ['none', 'minimal', ...COMMON_LEVELS]],
  [/^gemini-3-pro/, ['low', 'high']],
  [/^gemini-3(\.[1-5])?-flash/, ['minimal', ...COMMON_LEVELS]],
  [/^gemini-4-(argon|neon)/, [...COMMON_LEVELS, 'xhigh']],
  [/^gemini-/, COMMON_LEVELS],
];

const familyOf = memoizeLatest((modelId) => {
  const name = modelId.slice(modelId.lastIndexOf('/') + 1);
  return FAMILIES.find(([family]) => family.test(name)) ?? null;
});

/** Undefined for a family that we do not know. A gateway's `maker/` prefix is ignored. */
export function levelsOf(modelId: string): readonly Level[] | undefined {
  return familyOf(modelId)?.[1];
}

/** Undefined means send none. A tie goes upwards, so that asking for a little reasoning never turns it off. */
export function nearest(effort: Effort, levels: readonly Level[]): Level | undefined {
  if (effort === 'auto') return undefined;
  const distance = (level: Level): number => Math.abs(EFFORTS.indexOf(level) - EFFORTS.indexOf(effort) - 0.25);
  return levels.toSorted((a, b) => distance(a) - distance(b))[0];
}

const BUDGET_TOKENS: Record<Level, number> = {
  none: 0,
  minimal: 1024,
  low: 2048,
  medium: 8192,
  high: 16_384,
  xhigh: 24_576,
  max: 32_768,
};

/** For models that take a number of tokens. A quarter of the output is kept for the answer. */
export function thinkingBudget(level: Level, maxOutput: number): number {
  return Math.min(BUDGET_TOKENS[level], Math.floor(maxOutput * 0.75));
}

const USUAL_OUTPUT_TOKENS = 32_000;
/** At these efforts a model may think for longer than the usual cap before it writes a word. */
const OUTPUT_TOKENS: Partial<Record<Effort, number>> = { high: 64_000, xhigh: 128_000, max: 128_000 };

/** The cap on one reply, reasoning included. `max_output_tokens` in settings takes the place of the effort's own. */
export function outputCap({ maxOutput, setMaxOutput, window }: Model, effort: Effort): number {
  return Math.floor(Math.min(maxOutput, setMaxOutput ?? OUTPUT_TOKENS[effort] ?? USUAL_OUTPUT_TOKENS, window / 2));
}
