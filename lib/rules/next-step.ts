/** The command that moves a stopped session on. Every view of a session offers this one. */
import { hasEnded } from '../base/statuses.ts';
import { kindOf } from '../records/kinds.ts';
import type { Session } from '../records/session.ts';
import { type Amount, spent } from '../records/usage.ts';
import { checkName } from './names.ts';
import { budgetHolders } from './reservations.ts';
import type { Tree } from './tree.ts';

/** A dollar budget that a model with no price cannot run under is replaced by tokens for about this many requests. */
const UNPRICED_REQUESTS = 50;

/** Rounds up to two significant digits. */
function roundUp(amount: number): number {
  const unit = 10 ** (Math.floor(Math.log10(amount)) - 1);
  return Number((Math.ceil(amount / unit - 1e-9) * unit).toPrecision(2));
}

/** The flags of a budget that covers `need`, or none if the holder's does. A cap that is raised is at least doubled. */
function raisedBudget({ budget = {}, total }: Session, need: Amount, unpriced: boolean): string[] {
  const used = spent(total);
  const raised = (unit: keyof Amount): number | undefined => {
    const cap = budget[unit];
    if (cap === undefined || used[unit] + need[unit] <= cap) return cap;
    return roundUp(Math.max(2 * cap, used[unit] + 2 * need[unit]));
  };
  const dropsUsd = unpriced && budget.usd !== undefined;
  const tokens = raised('tokens') ?? (dropsUsd ? roundUp(used.tokens + UNPRICED_REQUESTS * need.tokens) : undefined);
  const usd = dropsUsd ? undefined : raised('usd');
  if (tokens === budget.tokens && usd === budget.usd) return [];
  // A budget replaces the whole of the one before, so a cap that stays is given again.
  return Object.entries({ tokens, usd }).flatMap(([unit, cap]) => (cap === undefined ? [] : `--budget-${unit} ${cap}`));
}

/** Raises each budget that cannot pay for the requests that a resume of `top` would send again. */
function raiseBudgets(tree: Tree, top: Session): string[] {
  const needs = new Map<Session, Amount & { unpriced: boolean }>();
  for (const session of tree.subtree(top).filter(({ reason }) => reason === 'budget')) {
    // Older stores lack `unaffordable`.
    const { tokens, usd } = session.turn?.unaffordable ?? spent(session.own);
    for (const holder of budgetHolders(tree, session)) {
      const sum = needs.get(holder) ?? { tokens: 0, usd: 0, unpriced: false };
      const unpriced = sum.unpriced || usd === undefined;
      needs.set(holder, { tokens: sum.tokens + tokens, usd: sum.usd + (usd ?? 0), unpriced });
    }
  }
  return [...needs].flatMap(([holder, need]) => {
    const flags = raisedBudget(holder, need, need.unpriced);
    return flags.length > 0 ? `configure ${holder.id} ${flags.join(' ')}` : [];
  });
}

/** Nothing below a session that has ended takes work. So a workflow runs again, and any other's child is detached. */
function resumeFailed(tree: Tree, session: Session): string[] {
  const { id } = session;
  const ended = tree.line(session).findLast((each) => each !== session && hasEnded(each.status));
  if (!ended) return [`resume ${id}`];
  if (kindOf(ended).replays && session.parent === ended.id) return [`resume ${ended.id}`];
  const rename = checkName(tree, { ...session, parent: null }) ? [`configure ${id} --name resumed-${id}`] : [];
  return [...rename, `detach ${id}`, `resume ${id}`];
}

/** A workflow that runs again starts a new agent for each that had failed, if it still wants one. */
function isSuperseded(tree: Tree, session: Session): boolean {
  return session.status === 'failed' && session.since < (tree.parent(session)?.workflow?.passAt ?? 0);
}

/** A shell line for a person. Undefined unless the session is interrupted, or has failed and is still wanted. */
export function nextStep(tree: Tree, session: Session): string | undefined {
  if (session.status !== 'interrupted' && session.status !== 'failed') return undefined;
  if (isSuperseded(tree, session)) return undefined;
  const commands =
    session.status === 'failed'
      ? resumeFailed(tree, session)
      : [...raiseBudgets(tree, session), `resume ${session.id}`];
  return commands.map((command) => `brood ${command}`).join(' && ');
}
