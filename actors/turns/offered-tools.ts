/** Which of a session's tools its model is shown. It can still call the others, and is told why if they are refused. */
import type { Model } from '../../lib/providers/exchange.ts';
import type { Session } from '../../lib/records/session.ts';
import type { Situation } from '../../lib/records/situation.ts';
import { forkSourcesOf } from '../../lib/rules/forks.ts';
import { planModeOf } from '../../lib/rules/plan-mode.ts';
import type { Tree } from '../../lib/rules/tree.ts';
import { showing, type ToolSet } from '../services/toolbox.ts';

/** The models that were trained on the format of `apply_patch`. */
const WRITES_PATCHES = /(^|[/.])(gpt-(4\.1|[5-9]|oss)|codex-)/i;
const TEXT_EDITORS = ['write', 'edit'];

/** The same object for the same tools, so that nothing is worked out again at each step. */
const cache = new WeakMap<ToolSet, Map<string, ToolSet>>();

/** Its plan mode is its own, or that of a session which it was forked from, whose tools it needs to share its cache. */
export function isPlanner(tree: Tree, session: Session): boolean {
  return [session, ...forkSourcesOf(session)].some(({ id }) => {
    const each = tree.find(id);
    return each !== undefined && planModeOf(tree, each) === 'own';
  });
}

export function offeredTools(tools: ToolSet, model: Model, { mode, plan }: Situation, proposes: boolean): ToolSet {
  const patches = !model.simple && WRITES_PATCHES.test(model.baseId);
  const readsOnly = mode === 'read_only';
  const fetches = (plan?.after ?? mode) !== 'read_only';
  const key = [patches, readsOnly, fetches, proposes].join();
  const known = cache.get(tools) ?? new Map<string, ToolSet>();
  cache.set(tools, known);
  const cached = known.get(key);
  if (cached) return cached;

  const mayPatch = tools.definitions.some(({ name }) => name === 'apply_patch');
  const hidden = new Set(patches && mayPatch ? TEXT_EDITORS : ['apply_patch']);
  if (!fetches) hidden.add('fetch');
  if (!proposes) hidden.add('propose_plan');
  if (readsOnly) {
    const withEffects = tools.external.filter(({ reads }) => !reads).map(({ name }) => name);
    for (const name of [...TEXT_EDITORS, 'apply_patch', ...withEffects]) hidden.add(name);
  }
  const definitions = tools.definitions.filter(({ name }) => !hidden.has(name));
  const offered = showing(tools, definitions);
  known.set(key, offered);
  return offered;
}
