/** Says what a server's complaint means, and what to do about it. */

import { stripVTControlCharacters } from 'node:util';
import { keyAdvice, secretsOf } from './access.ts';
import { type Complaint, wordsOf } from './complaint.ts';
import type { Failure, ModelRequest } from './exchange.ts';
import { limitEndsInMs, MOST_PAUSE_MS, retryAfterMs } from './retry-time.ts';

const MAX_DETAIL_CHARS = 300;

const TOO_LONG = new RegExp(
  [
    'prompt (is )?too long|request_too_large|exceed context limit', // Anthropic, Ollama
    'context_length_exceeded|exceeds the context window|input tokens exceed', // OpenAI
    'input token count.{0,40}exceeds', // Google
    'maximum (context|prompt|model) length|context length is only|greater than max_model_len', // vLLM, OpenRouter, xAI, Mistral
    'exceed_context_size|exceeds the available context size', // llama.cpp
    '(greater than|exceeds) the context length|context length of only|context (the )?overflows|cannot truncate prompt', // LM Studio
    'longer than the model.?s context length|context window exceed|prompt exceeds max length', // Together, LiteLLM, Z.ai
    'input is too long|reduce the length of the messages|exceeded model token limit|range of input length',
  ].join('|'),
  'i',
);
/** llama-server's slots share one cache. When it fills, every request in flight is told this. */
const SHARED_CONTEXT_FULL = /context size has been exceeded|failed to find (a memory slot|free space in the KV cache)/i;
/** One request is larger than the account may send in a minute, so no wait will help. */
const OVER_RATE = /request too large.{0,200}(tokens per min|\bI?TPM\b)/i;
/** OpenRouter holds credit for each request in flight, and frees it as they end. */
const CREDIT_HELD = /in_flight_budget/;
const OVER_BUDGET = /(budget|key) limit exceeded|budget[_ ](has been )?exceeded|exceeded.?budget|openrouter_key_limit/i;
const AGAINST_POLICY =
  /invalid_prompt|[a-z]_policy(_violation)?\\?"|content_filter|ResponsibleAIPolicyViolation|requires moderation|was flagged/;
/** Errors inside a stream that the same request would meet again. */
const LASTING = /invalid_(request|image|base64)|image_(too|parse)|data_residency_mismatch/;
/** llama-server reports these as its own failures, though it fails again at each attempt. */
const TEMPLATE_FAULT = /Jinja Exception|Unable to generate parser for this template|requires --jinja/;
export const USE_TOOLS =
  'Use a model that supports tools, and turn tool calls on in its server (--jinja for llama-server, --enable-auto-tool-choice for vLLM).';
/** Refusals that a setting mends. `$` stands for the provider's place in settings. */
const ADVICE: [RegExp, string][] = [
  [/anthropic-workspace-id/, "Give the workspace's id in ANTHROPIC_WORKSPACE_ID, or as that header in $.headers."],
  [
    /v1\\?\/responses|responses api|chatCompletion operation does not work/i,
    'Set $.protocol to "openai-responses", with a base_url that serves it, such as one that ends in /openai/v1 on Azure.',
  ],
  // As Ollama, OpenRouter, vLLM and llama-server word it.
  [/support tool|tool.choice requires|requires --jinja/i, USE_TOOLS],
  [/matching your data policy/, "Change the account's privacy settings, or use another model."],
  [/unsupported_country/, 'It does not serve the place that the request comes from. Use another provider.'],
  [/api.version/i, 'Check the api-version in the query of $.base_url.'],
  [/max_?(output_?|completion_)?tokens/i, 'Check $.max_output_tokens.'],
  [TEMPLATE_FAULT, "The model's chat template refuses this conversation. Serve it with a template that takes tools."],
];
/** Google words a per-minute limit as an exceeded quota too, so only a daily or a zero quota counts there. */
const OUT_OF_CREDIT =
  /insufficient[_ ](quota|credits|funds|balance)|credit balance is too low|billing_(error|hard_limit)|spend(ing)?[_ ](limit|cap)|reached your specified.{0,20} usage limits|PerDay|per-day|limit: 0\b/i;
const BAD_KEY = /API_KEY_INVALID|API key not valid|invalid_api_key|authentication_error/;
const NO_MODEL = /model_not_found|DeploymentNotFound|not a valid model/i;

export const failure = (kind: Failure['kind'], message: string): Failure => ({ ok: false, kind, message });

/** Words from elsewhere, as one short line with no key and no control characters. */
export function quote(text: string, { model, env }: ModelRequest): string {
  // A local server's stand-in key, such as `x`, is no secret, and hiding it would garble the text.
  const secrets = secretsOf(model.provider, env).filter((secret) => secret.length >= 8);
  const hidden = secrets.reduce((rest, secret) => rest.replaceAll(secret, '[key]'), text);
  return stripVTControlCharacters(hidden)
    .replace(/[\s\p{C}]+/gu, ' ')
    .trim()
    .slice(0, MAX_DETAIL_CHARS)
    .toWellFormed();
}

export function classifyComplaint(complaint: Complaint, request: ModelRequest): Failure {
  const { status, body } = complaint;
  const { provider, id } = request.model;
  const { name } = provider;
  const detail = [status, quote(wordsOf(body), request)].filter(Boolean).join(': ');
  const setting = `providers.${name}`;
  const advice = ADVICE.find(([words]) => words.test(body))?.[1].replace('$', () => setting);
  const rejected = (cause: string, fix = ''): Failure => failure('rejected', `${cause} (${detail}). ${fix}`.trimEnd());
  const retryable = (kind: Failure['kind'], cause: string, fix = 'Try again later.'): Failure => {
    const wait = kind === 'rate_limit' ? limitEndsInMs(complaint) : retryAfterMs(complaint);
    return { ...failure(kind, `${cause} (${detail}). ${fix}`), ...(wait !== undefined && { retryAfterMs: wait }) };
  };

  if (CREDIT_HELD.test(body))
    return retryable('rate_limit', `${name} is holding credit for other requests`, 'Wait, or add some.');
  if (OVER_BUDGET.test(body))
    return rejected(`A spending limit at ${name} is used up`, 'Raise it there, or use another model.');
  if (AGAINST_POLICY.test(body) && (status ?? 400) < 429) {
    return rejected(`${name} refused the request under its usage policy`, 'Reword it, or use another model.');
  }
  if (status === 401 || status === 403 || BAD_KEY.test(body)) {
    const account = status === 403 ? `. The account may also lack access to ${id}` : '';
    return rejected(`${name} refused access`, advice ?? `${keyAdvice(provider, request.env)}${account}.`);
  }
  if (OVER_RATE.test(body)) {
    const fix = `Raise the account's limit, or set ${setting}.context_window below it`;
    return failure('too_long', `The request is more than ${name} allows in a minute (${detail}). ${fix}.`);
  }
  if (status === 402 || OUT_OF_CREDIT.test(body)) {
    // Google names a few seconds even when a day's quota is gone.
    if ((limitEndsInMs(complaint) ?? 0) > MOST_PAUSE_MS)
      return retryable('rate_limit', `${name} has no quota left for now`);
    return rejected(`${name} has no quota or credit left`, 'Add some, or use another model.');
  }
  if (status === 429 || /rate_limit_e/.test(body)) return retryable('rate_limit', `${name} is limiting requests`);
  const sharedContext = SHARED_CONTEXT_FULL.test(body);
  if (sharedContext || status === 413 || TOO_LONG.test(body)) {
    const message = `The prompt is too long for ${name}/${id} (${detail}). Check ${setting}.context_window.`;
    return { ...failure('too_long', message), ...(sharedContext && { sharedContext }) };
  }
  if (status === 404 && !advice && !/model/i.test(body) && new URL(provider.baseUrl).pathname === '/')
    return rejected(`${name} serves nothing at that address`, `Check ${setting}.base_url, which usually ends in /v1.`);
  if ((status === 404 && !advice) || NO_MODEL.test(body)) {
    return rejected(`${name} has no model ${id}`, `Check the name with \`brood models\`, and ${setting}.base_url.`);
  }
  if (status === 407) return rejected('The proxy wants credentials', 'Put them in its URL.');
  if (status && status >= 300 && status < 400) {
    const target = quote(complaint.headers?.location ?? 'another address', request);
    const cause = `${name} redirects to ${target}, and keys do not follow redirects`;
    return failure('rejected', `${cause}. Check ${setting}.base_url.`);
  }
  const passing = status ? status >= 500 || status === 408 || status === 409 : !LASTING.test(body);
  if (passing && !TEMPLATE_FAULT.test(body)) return retryable('transient', `${name} failed`);
  return rejected(`${name} rejected the request for ${id}`, advice);
}
