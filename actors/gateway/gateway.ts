import { sleep } from '../../lib/base/clock.ts';
import { extended } from '../../lib/base/extended.ts';
import { clockTime } from '../../lib/base/figures.ts';
import type { InterruptReason } from '../../lib/base/statuses.ts';
import type { WaitingOn } from '../../lib/operations/views.ts';
import type { Failure, Model, ModelRequest, Reply, Sending } from '../../lib/providers/exchange.ts';
import { MOST_PAUSE_MS } from '../../lib/providers/retry-time.ts';
import type { PromptSection } from '../../lib/records/request.ts';
import { label, type Session } from '../../lib/records/session.ts';
import { type Cost, noUsage, type Usage, usageOf } from '../../lib/records/usage.ts';
import { cacheKeyOf } from '../../lib/rules/forks.ts';
import { budgetHolders, charge, reserve } from '../../lib/rules/reservations.ts';
import { keepPartial } from '../../lib/rules/turn.ts';
import { limitOn, setLimit } from '../../lib/rules/usage-limits.ts';
import { counterHolder, requestLimit } from '../../lib/rules/workflows.ts';
import type { World } from '../../lib/rules/world.ts';
import type { SettingsSource } from '../../lib/settings/settings.ts';
import type { Ledger } from '../../lib/state/ledger.ts';
import { bytesOf } from '../../lib/transcript/transcript.ts';
import { BYTES_PER_TOKEN } from '../../lib/transcript/window.ts';
import { ProviderQueue, type RequestSlot } from './provider-queue.ts';
import { logRequest } from './request-log.ts';

const FIRST_BACKOFF_MS = 500;
const MOST_BACKOFF_MS = 30_000;
/** A weekly limit is waited out. A later time interrupts the session. */
const MOST_SLEEP_MS = 8 * 86_400_000;
/** A server that has never answered is more likely a wrong address than an outage. */
const RETRIES_IF_NEVER_REACHED = 1;

export type RequestReply = (request: ModelRequest) => Promise<Reply | Failure>;

/** The turn on whose behalf a request is made. */
export interface Requester {
  readonly session: Session;
  readonly signal: AbortSignal;
  /** Throws if the turn's incarnation is over. */
  decide<T>(rule: (world: World) => T): T;
  waitOn(kind: WaitingOn['kind'], detail: string, until?: number): void;
}

export interface GatewayRequest extends Omit<ModelRequest, 'signal' | 'silenceMs' | 'cacheKey' | 'effort'> {
  /** A safe upper bound, for budgets. */
  inputTokens: number;
  /** The parts of `system`, for the log of requests. */
  sections?(): PromptSection[];
  /** It asks for a summary with this text, which is its last message, or with `alone` its only one. */
  summary?: { text: string; alone: boolean };
}

/** A reply's reservation is still held: whoever stores the reply charges `usage` in the same decision. */
export type Exchange =
  | { kind: 'reply'; reply: Reply; usage: Usage }
  | { kind: 'too_long' | 'rejected'; detail: string }
  /** The provider has named a later time for this model. */
  | { kind: 'limited' }
  | { kind: 'interrupt'; reason: InterruptReason; detail: string };

/** Every model request goes through here: request slots, the request counter, budgets and retries. */
export class Gateway {
  private readonly ledger: Ledger;
  private readonly settings: SettingsSource;
  private readonly requestReply: RequestReply;
  private readonly queues = new Map<string, ProviderQueue>();

  constructor(ledger: Ledger, settings: SettingsSource, requestReply: RequestReply) {
    this.ledger = ledger;
    this.settings = settings;
    this.requestReply = requestReply;
  }

  async exchange(requester: Requester, wanted: GatewayRequest): Promise<Exchange> {
    const { provider } = wanted.model;
    const queue = this.queueOf(provider.name);
    const { limits } = counterHolder(this.ledger.world.tree, requester.session);
    const lift = limits?.lifts_requests && limits.concurrency;
    let failures = 0;
    for (let attempt = 0; ; attempt++) {
      const repliesBefore = queue.replies;
      const slot: RequestSlot = { peak: 0, lift };
      const result = await this.attempt(requester, wanted, queue, slot, attempt === 0, failures);
      if (!('ok' in result)) return result;
      if (wasCrowdedOut(result, slot)) {
        const detail = `${provider.name} ran out of the context that ${slot.peak} requests shared. Fewer are sent at once now.`;
        requester.decide((world) => world.record(requester.session, { type: 'fault', kind: 'retry', detail }));
        continue;
      }
      if (result.kind === 'too_long' || result.kind === 'rejected')
        return { kind: result.kind, detail: result.message };

      // Being turned away while the provider serves others is queueing, not failing.
      failures = result.kind === 'rate_limit' && queue.replies > repliesBefore ? 1 : failures + 1;
      const { max_retries } = this.settings.current.limits;
      const unheardOf = result.kind === 'unreachable' && queue.replies === 0;
      const retries = unheardOf ? Math.min(max_retries, RETRIES_IF_NEVER_REACHED) : max_retries;
      if (failures > retries) return { kind: 'interrupt', reason: 'provider', detail: result.message };
      requester.decide((world) =>
        world.record(requester.session, { type: 'fault', kind: 'retry', detail: result.message }),
      );
      if (result.kind === 'rate_limit') continue;
      requester.waitOn('model', `retry ${failures} of ${retries}: ${result.message}`);
      await sleep(this.ledger.clock, result.retryAfterMs ?? backoff(failures - 1), requester.signal);
    }
  }

  private noteLimit(requester: Requester, { ref }: Model, { retryAfterMs = 0, message }: Failure): Exchange {
    const now = this.ledger.clock.now();
    const until = now + retryAfterMs;
    if (retryAfterMs > MOST_SLEEP_MS)
      return { kind: 'interrupt', reason: 'provider', detail: `${message} It names ${clockTime(until, now)}.` };
    requester.decide((world) => setLimit(world, { model: ref, until, message }));
    return { kind: 'limited' };
  }

  private queueOf(provider: string): ProviderQueue {
    const queue =
      this.queues.get(provider) ??
      new ProviderQueue(this.ledger.clock, () => this.settings.current.limits.max_concurrent_requests);
    this.queues.set(provider, queue);
    return queue;
  }

  private async attempt(
    requester: Requester,
    wanted: GatewayRequest,
    queue: ProviderQueue,
    slot: RequestSlot,
    counts: boolean,
    failures: number,
  ): Promise<Exchange | Failure> {
    const { session, signal } = requester;
    const { model } = wanted;
    const { listedCost } = model;
    let cost = model.fixedCost;
    let replied = false;
    for (;;) {
      if (!queue.tryEnter(slot)) {
        requester.waitOn(
          'rate_limit',
          queue.paused ? `${model.provider.name} asked for a pause` : `a free request slot at ${model.provider.name}`,
        );
        await queue.enter(slot, signal);
      }
      try {
        // A request under any budget reserves its price. For others, the price list loads while the model thinks.
        if (listedCost && budgetHolders(this.ledger.world.tree, session).length > 0) cost = await listedCost();
        const admission = requester.decide((world) => this.admit(world, session, wanted, cost, counts));
        if (admission.kind === 'interrupt' || admission.kind === 'limited') return admission;
        if (admission.kind === 'granted') {
          requester.waitOn('model', model.ref);
          await this.ledger.durable();
          const silenceMs = this.settings.current.limits.max_silence_ms;
          let sent: Sending | undefined;
          const request = extended(wanted, {
            maxOutput: admission.maxOutput,
            effort: session.turn?.terms?.effort ?? session.effort,
            cacheKey: cacheKeyOf(session),
            silenceMs,
            signal,
            onSend: (sending: Sending) => (sent = sending),
            onWritten: () => void listedCost?.().catch(() => {}),
          });
          const result = await this.requestReply(request);
          replied = result.ok;
          // An upgrade may have removed the list. The reply is kept all the same, and counts as unpriced.
          if (listedCost) cost ??= await listedCost().catch((error) => void console.error(error));
          if (sent && (result.ok || result.partial !== undefined))
            logRequest(requester, wanted, sent, result.ok && !result.tokens);
          if (result.ok) return { kind: 'reply', reply: result, usage: usageOfReply(wanted, cost, result) };
          if (result.kind === 'rate_limit' && !isLongWait(result))
            queue.pause(result.retryAfterMs ?? backoff(failures));
          if (wasCrowdedOut(result, slot)) queue.thinOut(slot);
          requester.decide((world) => chargeFailure(world, session, wanted, cost, result));
          // Before the slot is given up, or the next in line would be sent.
          return isLongWait(result) ? this.noteLimit(requester, model, result) : result;
        }
        requester.waitOn('budget', `other requests under the budget of ${label(admission.by)}`);
      } finally {
        queue.leave(slot, replied);
      }
      let checks = 0;
      await this.ledger.until(['budget'], () => checks++ > 0, signal);
    }
  }

  private admit(world: World, session: Session, wanted: GatewayRequest, cost: Cost | undefined, counts: boolean) {
    const { model, inputTokens, maxOutput } = wanted;
    if (limitOn(world, model.ref)) return { kind: 'limited' } as const;
    const holder = counterHolder(world.tree, session);
    const detail = counts && requestLimit(holder, this.settings.current.limits);
    if (detail) return { kind: 'interrupt', reason: 'limit', detail } as const;
    const reservation = reserve(world, session, { ref: model.ref, cost }, inputTokens, maxOutput);
    if (reservation.kind === 'exhausted')
      return { kind: 'interrupt', reason: 'budget', detail: reservation.detail } as const;
    if (counts && reservation.kind === 'granted' && holder.counters) {
      holder.counters.requests++;
      world.edit(holder);
    }
    return reservation;
  }
}

/** Only a request that fills the server's context while it runs alone is too long. */
function wasCrowdedOut({ sharedContext }: Failure, { peak }: RequestSlot): boolean {
  return sharedContext === true && peak > 1;
}

function isLongWait({ retryAfterMs = 0 }: Failure): boolean {
  return retryAfterMs > MOST_PAUSE_MS;
}

function backoff(failures: number): number {
  return Math.min(MOST_BACKOFF_MS, FIRST_BACKOFF_MS * 2 ** failures);
}

function estimate(cost: Cost | undefined, input: number, outputBytes: number): Usage {
  const tokens = { input, output: Math.ceil(outputBytes / BYTES_PER_TOKEN), cache_read: 0, cache_write: 0 };
  return usageOf(tokens, cost?.(tokens));
}

function usageOfReply({ model, inputTokens }: GatewayRequest, cost: Cost | undefined, { tokens, parts }: Reply): Usage {
  if (tokens) return usageOf(tokens, cost?.(tokens));
  return estimate(cost, inputTokens, bytesOf({ role: 'assistant', model: model.ref, parts }));
}

/** A request that the server accepted and then dropped may be billed for what it had produced. */
function chargeFailure(
  world: World,
  session: Session,
  { model, inputTokens }: GatewayRequest,
  cost: Cost | undefined,
  { partial }: Failure,
): void {
  if (partial === undefined) {
    charge(world, session);
    return;
  }
  const { input_tokens, output_tokens, usd } = estimate(cost, inputTokens, Buffer.byteLength(partial));
  const usage = { ...noUsage(), unconfirmed_tokens: input_tokens + output_tokens, unconfirmed_usd: usd };
  world.record(session, { type: 'cut_off', model: model.ref, turn: session.turns, usage });
  keepPartial(session, partial);
  charge(world, session, usage);
}
