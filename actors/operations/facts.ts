import type { Environment } from '../../lib/base/environment.ts';
import { extended } from '../../lib/base/extended.ts';
import { isRefusal, type Refusal, refuse } from '../../lib/base/refusal.ts';
import { loadValidator } from '../../lib/checks/late.ts';
import { conversationAbove, parentFor, toolFiltersFor } from '../../lib/operations/create.ts';
import type { Change } from '../../lib/operations/decide.ts';
import type { Facts } from '../../lib/operations/facts.ts';
import type { Fields } from '../../lib/operations/schema.ts';
import type { Model } from '../../lib/providers/exchange.ts';
import { kindOf } from '../../lib/records/kinds.ts';
import { type Caller, PERSON } from '../../lib/records/session.ts';
import { resolve } from '../../lib/rules/names.ts';
import type { Tree } from '../../lib/rules/tree.ts';
import type { Ledger } from '../../lib/state/ledger.ts';
import { chooseModel, missingKey, modelFor, rootModel } from '../services/models.ts';
import type { Services } from '../services/services.ts';
import { passesFilters } from '../services/toolbox.ts';
import { chooseAgent } from './agent-choice.ts';

let scripts: Promise<typeof import('./scripts.ts')> | undefined;

/** Only a workflow needs this part. */
export function loadScripts(): NonNullable<typeof scripts> {
  scripts ??= import('./scripts.ts');
  return scripts;
}

/** Looks up what a decision needs from settings, the model catalogue and agent files. */
export async function gatherFacts(
  services: Services,
  ledger: Ledger,
  caller: Caller,
  command: Change,
  env: Environment,
): Promise<Facts | Refusal> {
  const { tree } = ledger.world;
  const settings = services.settings.current;
  const facts: Facts = {
    limits: settings.limits,
    defaults: { effort: settings.effort, permission: settings.permission_mode },
  };
  const { schema } =
    (command.branch === 'create' ? command.fields : command.branch === 'message' && command.fields.send) || {};
  const problem = schema && (await loadValidator()).schemaProblem(JSON.stringify(schema));
  if (problem) return refuse('invalid_command', `schema is not a JSON Schema that can be used: ${problem}.`);
  if (command.branch === 'create') return factsForCreate(services, tree, caller, command.fields, env, facts);
  if (command.branch === 'lifecycle' && command.fields.action === 'resume') {
    const resumed = resolve(tree, caller, command.fields.id);
    if (isRefusal(resumed) || !resumed.workflow) return facts;
    const script = await (await loadScripts()).editedScript(services, ledger, resumed);
    return isRefusal(script) ? script : { ...facts, script };
  }
  if (command.branch !== 'configure') return facts;

  const { id, model: asked, budget } = command.fields;
  const session = resolve(tree, caller, id);
  if (isRefusal(session)) return session;
  const model = asked
    ? await chooseModel(settings, tree, caller, asked, env)
    : budget && (await modelFor(settings, session.model, env));
  return isRefusal(model) ? model : { ...facts, model };
}

async function factsForCreate(
  services: Services,
  tree: Tree,
  caller: Caller,
  fields: Fields<'create'>,
  env: Environment,
  facts: Facts,
): Promise<Facts | Refusal> {
  const settings = services.settings.current;
  const found = parentFor(tree, caller, fields);
  if (isRefusal(found)) return found;
  const parent = found;
  if (fields.script !== undefined) {
    const asker = { byPerson: caller === PERSON, folder: parent?.folder, env };
    const script = await (await loadScripts()).scriptToCreate(services, fields.script, asker);
    if (isRefusal(script)) return script;
    Object.assign(facts, { kind: 'workflow', script });
  }
  const chosen = await chooseAgent(services, caller === PERSON ? undefined : parent, fields.agent, env);
  if (isRefusal(chosen)) return chosen;
  const agent = chosen;
  if (fields.without_tools) {
    const { withoutTools, rules } = (await import('../../lib/agents/restrictions.ts')).denyList(fields.without_tools);
    facts.filter = { except: withoutTools, rules: rules && [{ source: 'without_tools', rules }] };
  }
  if (fields.until && !passesFilters({ toolFilters: toolFiltersFor(parent, { ...facts, agent }) }, 'shell'))
    return refuse('invalid_command', 'until needs the shell tool, which this session would not have.');

  /** An agent file written for another tool may name a model that cannot be had here. */
  async function agentModel(): Promise<Model | undefined> {
    const model = agent?.model ? await chooseModel(settings, tree, parent?.id ?? caller, agent.model, env) : undefined;
    return model && !isRefusal(model) && !missingKey(model, env) ? model : undefined;
  }
  async function inherited(): Promise<Model | Refusal> {
    const source = fields.context === 'fork' ? conversationAbove(tree, parent) : undefined;
    if (source) return isRefusal(source) ? source : chooseModel(settings, tree, PERSON, source.model, env);
    const preferred = parent && kindOf(parent).passesModelOn ? undefined : settings.subagent_model;
    const ref = parent ? (preferred ?? parent.model) : ((facts.script && preferred) ?? rootModel(settings, env));
    return isRefusal(ref) ? ref : chooseModel(settings, tree, PERSON, ref, env);
  }
  const model = fields.model
    ? await chooseModel(settings, tree, caller, fields.model, env)
    : ((await agentModel()) ?? (await inherited()));
  if (isRefusal(model)) return model;
  // A person learns at once. Work that a model starts is interrupted instead, and a person can resume it with the key.
  const keyless = caller === PERSON && (fields.prompt ?? fields.script) && missingKey(model, env);
  return keyless
    ? refuse('invalid_settings', keyless)
    : extended(facts, { model, agent: services.redactor.redact(agent) });
}
