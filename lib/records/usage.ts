import { count, dollars } from '../base/figures.ts';

/** `input` counts every prompt token, cached or not; `output` includes reasoning. */
export interface Tokens {
  input: number;
  output: number;
  cache_read: number;
  cache_write: number;
}

/** Dollars for one request. */
export type Cost = (tokens: Tokens) => number;

/** As much of a model as budgets need. */
export interface PricedModel {
  /** `provider/model-id`. */
  ref: string;
  /** Undefined if no price is known. */
  cost: Cost | undefined;
}

export interface Budget {
  tokens?: number;
  usd?: number;
}

export interface Amount {
  tokens: number;
  usd: number;
}

export interface Usage {
  requests: number;
  input_tokens: number;
  output_tokens: number;
  cache_read_tokens: number;
  cache_write_tokens: number;
  usd: number;
  /** Requests to a model with no known price, which `usd` leaves out. */
  unpriced_requests?: number;
  /** What cut-off requests had reserved. The provider may have billed it, so budgets count it. */
  unconfirmed_tokens?: number;
  unconfirmed_usd?: number;
}

export function noUsage(): Usage {
  return { requests: 0, input_tokens: 0, output_tokens: 0, cache_read_tokens: 0, cache_write_tokens: 0, usd: 0 };
}

export function usageOf(tokens: Tokens, usd: number | undefined): Usage {
  return {
    requests: 1,
    input_tokens: tokens.input,
    output_tokens: tokens.output,
    cache_read_tokens: tokens.cache_read,
    cache_write_tokens: tokens.cache_write,
    usd: usd ?? 0,
    ...(usd === undefined && { unpriced_requests: 1 }),
  };
}

export function plus(a: Usage, b: Usage): Usage {
  const sum = { ...a };
  for (const key of Object.keys(b) as (keyof Usage)[]) sum[key] = (a[key] ?? 0) + (b[key] ?? 0);
  return sum;
}

/** What counts against a budget. */
export function spent(usage: Usage): Amount {
  return {
    tokens: usage.input_tokens + usage.output_tokens + (usage.unconfirmed_tokens ?? 0),
    usd: usage.usd + (usage.unconfirmed_usd ?? 0),
  };
}

/** Dollars where every request had a price, and otherwise tokens. Empty before the first request. */
export function cost(usage: Usage): string {
  if (usage.requests === 0) return '';
  const tokens = `${count(usage.input_tokens + usage.output_tokens)} tok`;
  if (!usage.unpriced_requests) return dollars(usage.usd);
  return usage.usd > 0 ? `${dollars(usage.usd)}+ ${tokens}` : tokens;
}

/** A provider's word that it serves no request for `model` before `until`. */
export interface UsageLimit {
  model: string;
  until: number;
  message: string;
}

export const usedCache = (usage: Usage): boolean => usage.cache_read_tokens + usage.cache_write_tokens > 0;
