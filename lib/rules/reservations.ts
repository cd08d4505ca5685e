import { dollars } from '../base/figures.ts';
import { label, type Session } from '../records/session.ts';
import type { PricedModel } from '../records/usage.ts';
import { type Amount, noUsage, plus, spent, type Usage } from '../records/usage.ts';
import type { Tree } from './tree.ts';
import type { World } from './world.ts';

/** A request with less room than this for its reply is not worth sending. */
const LEAST_OUTPUT_TOKENS = 256;
/** Under a budget a reply may take this share of what is left, so that one cut-off request cannot use it all up... */
const OUTPUT_SHARE = 1 / 8;
/** ...but it always gets this much, if there is that much. */
const USUAL_OUTPUT_TOKENS = 4096;

export type Reservation =
  | { kind: 'granted'; maxOutput: number }
  /** Only other reservations are in the way. */
  | { kind: 'blocked'; by: Session }
  | { kind: 'exhausted'; detail: string };

export function budgetHolders(tree: Tree, session: Session): Session[] {
  return tree.line(session).filter(({ budget }) => budget);
}

/** Holds the most that a request can cost against every budget above the session. */
export function reserve(
  world: World,
  session: Session,
  model: PricedModel,
  input: number,
  outputCap: number,
): Reservation {
  const capped = budgetHolders(world.tree, session);
  const refused = (detail: string): Reservation => {
    const { tokens, usd } = worstCase(model, input, Math.min(USUAL_OUTPUT_TOKENS, outputCap));
    const { turn } = world.edit(session);
    if (turn) turn.unaffordable = { tokens, usd: model.cost && usd };
    return { kind: 'exhausted', detail };
  };
  let maxOutput = outputCap;
  for (const holder of capped) {
    if (holder.budget?.usd !== undefined && !model.cost) return refused(unpriced(model, holder));
    const room = outputRoom(holder, model, input);
    if (room < Math.min(LEAST_OUTPUT_TOKENS, outputCap)) return refused(exhausted(holder));
    maxOutput = Math.floor(Math.min(maxOutput, room, Math.max(USUAL_OUTPUT_TOKENS, room * OUTPUT_SHARE)));
  }
  if (capped.length === 0 || !session.turn) return { kind: 'granted', maxOutput };

  const amount = worstCase(model, input, maxOutput);
  const by = capped.find((holder) => !fitsBesideOthers(world, holder, amount));
  if (by) return { kind: 'blocked', by };
  session.turn.reserved = amount;
  world.reserving.add(world.edit(session));
  return { kind: 'granted', maxOutput };
}

/** Ends a request: its reservation is freed, and what it used is charged all the way up. */
export function charge(world: World, session: Session, usage?: Usage): void {
  if (session.turn?.reserved) {
    session.turn.reserved = undefined;
    world.reserving.delete(world.edit(session));
    world.signal('budget');
  }
  if (!usage) return;
  session.own = plus(session.own, usage);
  for (const each of world.tree.line(session)) world.edit(each).total = plus(each.total, usage);
}

/** A request was cut off, so nobody knows its cost. Budgets assume the worst. */
export function chargeCutOff(world: World, session: Session): void {
  const reserved = session.turn?.reserved;
  if (!reserved) return;
  const usage = { ...noUsage(), unconfirmed_tokens: reserved.tokens, unconfirmed_usd: reserved.usd };
  world.record(session, { type: 'cut_off', abandoned: true, model: session.model, turn: session.turns, usage });
  charge(world, session, usage);
}

export function unpriced(model: { ref: string }, holder?: Session): string {
  const [provider] = model.ref.split('/');
  const budget = holder ? `the dollar budget of ${label(holder)}` : 'a dollar budget';
  return `${model.ref} has no known price, so it cannot run under ${budget}. Set providers.${provider}.price in settings, or use a token budget (--budget-tokens).`;
}

function worstCase({ cost }: PricedModel, input: number, output: number): Amount {
  // Writing the cache costs more than plain input with some providers, and less with none.
  const price = (cache_write: number): number => cost?.({ input, output, cache_read: 0, cache_write }) ?? 0;
  return { tokens: input + output, usd: Math.max(price(0), price(input)) };
}

/** How many output tokens the budget still pays for, after this input. */
function outputRoom({ budget, total }: Session, model: PricedModel, input: number): number {
  const used = spent(total);
  const byTokens = (budget?.tokens ?? Infinity) - used.tokens - input;
  const forInput = worstCase(model, input, 0).usd;
  const left = (budget?.usd ?? Infinity) - used.usd - forInput;
  const forEach = (worstCase(model, input, 1000).usd - forInput) / 1000;
  return left < 0 ? 0 : Math.min(byTokens, forEach > 0 ? left / forEach - 1 : Infinity);
}

function fitsBesideOthers(world: World, holder: Session, amount: Amount): boolean {
  const sum = spent(holder.total);
  let others = 0;
  for (const other of world.reserving) {
    if (!other.turn?.reserved || !world.tree.isWithin(other, holder.id)) continue;
    sum.tokens += other.turn.reserved.tokens;
    sum.usd += other.turn.reserved.usd;
    others++;
  }
  const { tokens = Infinity, usd = Infinity } = holder.budget ?? {};
  return others === 0 || (sum.tokens + amount.tokens <= tokens && sum.usd + amount.usd <= usd);
}

function exhausted(holder: Session): string {
  const used = spent(holder.total);
  const { tokens, usd } = holder.budget ?? {};
  const parts = [
    tokens !== undefined && `${used.tokens} of ${tokens} tokens`,
    usd !== undefined && `${dollars(used.usd)} of $${usd}`,
  ].filter(Boolean);
  return `The budget of ${label(holder)} cannot cover another request (${parts.join(', ')} used). Raise it, then resume.`;
}
