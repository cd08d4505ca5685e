/** What is known of each model: from settings, the price list, and what its server has taught us. */

import type { Environment } from '../base/environment.ts';
import type { Cost } from '../records/usage.ts';
import { entry, findKey, findProvider, type Logins, type Providers } from './access.ts';
import { azureDeploymentIn, BUILT_IN_PROVIDERS } from './built-in.ts';
import type { Model, Price, Provider } from './exchange.ts';
import { memoryOf } from './memory.ts';
import type { ListedLimits } from './price-list.ts';
import { isSmall } from './small-models.ts';

export * from './access.ts';
export { BUILT_IN_PROVIDERS };

/** What describes a model besides settings. */
export interface Sources {
  env?: Environment;
  logins?: Logins;
  /** `$BROOD_HOME`. Without it, what is learned of a model ends with the process. */
  home?: string;
}

const CUSTOM_WINDOW_TOKENS = 32_768;
const HOSTED_WINDOW_TOKENS = 128_000;
const UNKNOWN_OUTPUT_TOKENS = 8192;
const FREE: Price = { input: 0, output: 0 };

export const isHosted = (name: string): boolean => entry(BUILT_IN_PROVIDERS, name)?.keyVariable !== undefined;

/** Loopback, the private ranges (Tailscale's too), and names that only a local network resolves. */
const NEARBY_HOST =
  /^((127|10|0|192\.168|172\.(1[6-9]|2\d|3[01])|100\.(6[4-9]|[7-9]\d|1[01]\d|12[0-7]))(\.\d+)+|\[(::1|f[cd][\da-f]{2}:.*)\]|[\w-]+|.*\.(localhost|local|lan|internal|home\.arpa|ts\.net))$/;

/** Whether a person runs the server, so that it answers quickly and may be restarted with another window. */
export function isLocal({ name, baseUrl }: Provider): boolean {
  if (Object.hasOwn(BUILT_IN_PROVIDERS, name)) return !isHosted(name);
  return NEARBY_HOST.test(new URL(baseUrl).hostname);
}

/** Whether its server may be asked what it serves. `BROOD_NO_PROBE` keeps brood from addresses that nobody gave it. */
export function mayProbe({ name }: Provider, providers: Providers, env: Environment): boolean {
  return !isHosted(name) && (!env.BROOD_NO_PROBE || entry(providers, name)?.base_url !== undefined);
}

export function providerNames(providers: Providers): string[] {
  return Object.keys({ ...BUILT_IN_PROVIDERS, ...providers });
}

/** The model that a provider's key stands for. One with no default offers the first of its `models`. */
export function defaultModelOf(name: string, providers: Providers, env: Environment): string | undefined {
  const id =
    (name === 'azure' ? azureDeploymentIn(env) : entry(BUILT_IN_PROVIDERS, name)?.defaultModel) ??
    Object.keys(entry(providers, name)?.models ?? {})[0];
  return id && `${name}/${id}`;
}

/** A model of the first provider whose key is in the environment, or else of the first that has a stored key. */
export function defaultModel(providers: Providers, env: Environment, logins: Logins = {}): string | undefined {
  for (const stored of [{}, logins])
    for (const name of providerNames(providers)) {
      const provider = findProvider(name, providers, env, stored);
      const ref = provider && findKey(provider, env) && defaultModelOf(name, providers, env);
      if (ref) return ref;
    }
  return undefined;
}

export function costAt(price: Price): Cost {
  return ({ input, output, cache_read, cache_write }) =>
    ((input - cache_read - cache_write) * price.input +
      cache_read * (price.cache_read ?? price.input) +
      cache_write * (price.cache_write ?? price.input) +
      output * price.output) /
    1e6;
}

export const hasPrice = ({ fixedCost, listedCost }: Model): boolean => Boolean(fixedCost ?? listedCost);

/** Undefined if no price is known. */
export async function loadCost({ fixedCost, listedCost }: Model): Promise<Cost | undefined> {
  return fixedCost ?? listedCost?.();
}

async function listedLimits(name: string, id: string): Promise<ListedLimits | 'unlisted' | undefined> {
  const { CURRENT_LIMITS } = await import('./current-limits.ts');
  return CURRENT_LIMITS[`${name}/${id}`] ?? (await import('./price-list.ts')).lookUp(name, id);
}

/** The `context_window` that settings give a model. */
export function setWindow({ provider, id }: Model, providers: Providers): number | undefined {
  const shared = entry(providers, provider.name);
  return entry(shared?.models, id)?.context_window ?? shared?.context_window;
}

/** Undefined for a malformed ref or an unknown provider. It uses no network. */
export async function describeModel(
  ref: string,
  providers: Providers,
  { env, logins, home }: Sources = {},
): Promise<Model | undefined> {
  const [, name, id] = /^([^/]+)\/(\S+)$/.exec(ref) ?? [];
  const provider = name && findProvider(name, providers, env, logins);
  if (!name || !id || !provider) return undefined;

  const shared = entry(providers, name);
  const own = entry(shared?.models, id);
  const baseId = own?.base_model ?? id;
  const settings = { ...shared, ...own };
  const settled = own && settings.context_window && settings.price && settings.max_output_tokens;
  const listing = isHosted(name) && !settled ? await listedLimits(name, baseId) : undefined;
  const listed = listing === 'unlisted' ? undefined : listing;

  const memory = memoryOf(provider, id, home);
  const { localWindow } = entry(BUILT_IN_PROVIDERS, name) ?? {};
  const assumed = localWindow ?? (isHosted(name) ? HOSTED_WINDOW_TOKENS : CUSTOM_WINDOW_TOKENS);
  const known = settings.context_window ?? listed?.window;
  const window = Math.min(known ?? memory.window ?? assumed, memory.window ?? Infinity);
  // A cap that was set for a larger window would leave no room for the prompt.
  const setMaxOutput =
    settings.max_output_tokens && memory.window === window
      ? Math.min(settings.max_output_tokens, Math.ceil(window / 2))
      : settings.max_output_tokens;
  const price = settings.price ?? (localWindow ? FREE : undefined);
  const listedCost = async (): Promise<Cost> => (await import('./price-list.ts')).listedCost(name, baseId);
  return {
    ref,
    id,
    baseId,
    provider,
    window,
    windowAssumed: known === undefined && memory.window === undefined,
    maxOutput: setMaxOutput ?? Math.min(listed?.maxOutput ?? UNKNOWN_OUTPUT_TOKENS, Math.ceil(window / 4)),
    setMaxOutput,
    simple: settings.simple_prompt ?? isSmall(baseId, window),
    vision: settings.vision,
    memory,
    unlisted: listing === 'unlisted' && !own,
    ...(price ? { fixedCost: costAt(price) } : listed && { listedCost }),
  };
}

async function publishedModels(name: string): Promise<readonly string[]> {
  if (!isHosted(name) || name === 'azure') return [];
  return entry(BUILT_IN_PROVIDERS, name)?.models ?? (await import('./price-list.ts')).currentModels(name);
}

/** Those that settings name, and a hosted provider's current ones. */
export async function listModels(name: string, providers: Providers, sources?: Sources): Promise<Model[]> {
  const ids = new Set([...Object.keys(entry(providers, name)?.models ?? {}), ...(await publishedModels(name))]);
  const models = await Promise.all([...ids].map((id) => describeModel(`${name}/${id}`, providers, sources)));
  return models.filter((model) => model !== undefined);
}
