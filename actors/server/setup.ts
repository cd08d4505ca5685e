/** The methods that say how the workspace is set up: its models, agents and sandbox. */

import { loadAgents } from '../../lib/agents/agents.ts';
import { isRefusal, refuse } from '../../lib/base/refusal.ts';
import type { ParamsOf, ResultOf } from '../../lib/protocol/methods.ts';
import { loadCost } from '../../lib/providers/catalog.ts';
import { PERSON } from '../../lib/records/session.ts';
import { placesOf } from '../../lib/setup/places.ts';
import { gatherFacts } from '../operations/facts.ts';
import { everyModel, missingKey, modelFor, rootModel } from '../services/models.ts';
import type { Context } from './context.ts';
import { untrustedFiles } from './instruction-files.ts';
import { untrustedServers } from './mcp.ts';

export async function defaults(context: Context<'services'>): Promise<ResultOf<'defaults'>> {
  const { services, env, settingsProblem } = context;
  const settings = services.settings.current;
  const { effort, permission_mode, ignored } = settings;
  const ref = rootModel(settings, env);
  const model = isRefusal(ref) ? undefined : await modelFor(settings, ref, env);
  const unusable = isRefusal(ref)
    ? ref.message
    : model
      ? missingKey(model, env)
      : `The model ${ref} has no provider in settings.`;
  return {
    model: model?.ref ?? null,
    picked: !settings.model,
    problem: settingsProblem ?? unusable,
    effort,
    permission_mode,
    ignored: [...ignored, ...(await untrustedFiles(context)), ...(await untrustedServers(context))],
  };
}

/** Refuses a model or an agent that a person's new root could not work with. It creates nothing. */
export async function vetRoot(
  { ledger, services, env, settingsProblem }: Context<'ledger' | 'services'>,
  { model, agent }: ParamsOf<'vetRoot'>,
): Promise<ResultOf<'vetRoot'>> {
  if (settingsProblem) return refuse('invalid_settings', settingsProblem);
  const create = { branch: 'create', fields: { mode: 'persistent', model, agent } } as const;
  const facts = await gatherFacts(services, ledger, PERSON, create, env);
  if (isRefusal(facts)) return facts;
  const keyless = facts.model && missingKey(facts.model, env);
  return keyless ? refuse('invalid_settings', keyless) : { ok: true };
}

export function sandbox({ services, env }: Context<'services'>): Promise<ResultOf<'sandbox'>> {
  return services.shell.sandbox(env);
}

export async function models({ services, env, settingsProblem }: Context<'services'>): Promise<ResultOf<'models'>> {
  if (settingsProblem) return refuse('invalid_settings', settingsProblem);
  const none = { input: 0, output: 0, cache_read: 0, cache_write: 0 };
  const all = await everyModel(services.settings.current, env);
  const costs = await Promise.all(all.map(loadCost));
  return all.map((model, at) => {
    const cost = costs[at];
    // A thousand tokens, because some prices rise for long requests.
    const perMillion = (kind: 'input' | 'output'): number =>
      Number(((cost?.({ ...none, [kind]: 1000 }) ?? 0) * 1000).toFixed(4));
    return {
      model: model.ref,
      context_window: model.window,
      window_assumed: model.windowAssumed,
      price: cost ? { input: perMillion('input'), output: perMillion('output') } : null,
      key_variable: model.provider.keyVariable ?? null,
      usable: !missingKey(model, env),
      ...(model.program && { command: model.program.command }),
    };
  });
}

export function agents({ services, env }: Context<'services'>): Promise<ResultOf<'agents'>> {
  return loadAgents(placesOf(services.locations, env));
}
