import { isActive } from '../../lib/base/statuses.ts';
import { acceptableHistory } from '../../lib/providers/history.ts';
import { bytesOf } from '../../lib/transcript/transcript.ts';
import { checkConversation } from '../support/protocols/rules.ts';
import { randomCommand } from './commands.ts';
import type { Simulation } from './simulation.ts';
import { type Lifetime, never, spend } from './timeline.ts';
import { randomToolCall } from './tools.ts';

const REPLY_TOKENS = 30;
export const LIMIT_MS = 20 * 60_000;

/** The scripted servers' own rules, on the history that any protocol would send. */
function whyRefused(request): string | undefined {
  try {
    checkConversation(
      acceptableHistory(request).map(({ role, id, parts = [] }) => ({
        role,
        callId: id,
        calls: parts
          .filter(({ type }) => type === 'call')
          .map((call) => ({ id: call.id, name: call.tool, args: JSON.parse(call.input) })),
      })),
    );
  } catch (error) {
    return error.message;
  }
}

function randomFailure(sim: Simulation) {
  const kind = sim.dice.pick([
    'rate_limit',
    'rate_limit',
    'transient',
    'transient',
    'unreachable',
    'too_long',
    'rejected',
  ]);
  return {
    ok: false,
    kind,
    message: `The server says ${kind}.`,
    retryAfterMs: kind === 'rate_limit' ? sim.dice.pick([undefined, 100, 2000, LIMIT_MS, 1000 * LIMIT_MS]) : undefined,
    partial: kind === 'transient' ? sim.dice.maybe(0.5, sim.mint('partial')) : undefined,
  };
}

export const asksForSummary = (messages) => Boolean(messages.at(-1).text?.includes('Put it between <summary>'));

/** Every text is unique, so that each can be traced to where it lands. */
function randomReply(sim: Simulation, { session, tools, messages }) {
  const { dice } = sim;
  if ((tools.length === 0 || asksForSummary(messages)) && dice.chance(0.7)) {
    const text = `<summary>${sim.mint('summary')}${' and more'.repeat(25)}</summary>`;
    return { ok: true, parts: [{ type: 'text', text }], finish: 'stop' };
  }
  const words = `${sim.mint('said')}${dice.chance(0.1) ? ' and more'.repeat(110) : ''}`;
  const text = sim.history.sessions.get(session).checks?.schema && dice.chance(0.6) ? JSON.stringify(words) : words;
  const count = tools.length > 0 && sim.repliesLeft > 0 && dice.chance(0.75) ? dice.pick([1, 1, 2, 3, 4]) : 0;
  if (count > 0) sim.repliesLeft--;
  const calls = Array.from({ length: count }, () => {
    const recalls = tools.some(({ name }) => name === 'recall_history') && dice.chance(0.15);
    const [tool, input] = recalls
      ? ['recall_history', { query: 'more' }]
      : dice.chance(0.06)
        ? ['ask_user', { question: sim.mint('question') }]
        : dice.chance(0.55)
          ? ['subagent', sim.noteCommand(randomCommand(sim, session))]
          : randomToolCall(sim, session);
    const json = JSON.stringify(input);
    return {
      type: 'call',
      id: dice.pick(['', 'same', sim.mint('call')]),
      tool,
      input: dice.chance(0.02) ? json.slice(0, 9) : json,
    };
  });
  const finish = sim.strikes('model', 0.15) ? dice.pick(['length', 'refusal']) : 'stop';
  return { ok: true, parts: [{ type: 'text', text }, ...calls], finish };
}

/** A passing turn may borrow a long turn's thread for a moment, so it is looked for several times. */
async function expectOwnThread(sim: Simulation, life: Lifetime, session: string, waiting: () => boolean) {
  const { modelMs, faults, limits } = sim.weather;
  if (modelMs < 2500 || faults.threadDeath > 0) return;
  for (const ms of [1500, 300, 300, 300]) {
    await spend(life, ms);
    const active = [...sim.history.sessions.values()].filter(({ status }) => isActive(status));
    if (!waiting() || active.length > limits.max_threads || sim.process.services.pool.threadOf(session)) return;
  }
  sim.require(false, 'own thread', `the long turn of ${session} has no thread`);
}

/** A strict provider with a random model. It bills every request that it accepts, even if nobody waits for the reply. */
export function simulatedModel(sim: Simulation, life: Lifetime) {
  const inFlight = new Set();
  return async (request) => {
    if (life.over) return never();
    const { model, signal, messages, system, tools, maxOutput, session } = request;
    signal.throwIfAborted();
    const refusal = whyRefused(request);
    sim.require(!refusal, 'strict', `a request of ${session} would be refused: ${refusal}`);
    inFlight.add(request);
    const beside = [...inFlight].filter(
      (each) => !each.signal.aborted && each.model.provider.name === model.provider.name,
    );
    sim.require(
      beside.length <= sim.weather.limits.max_concurrent_requests,
      'limits',
      'too many requests are in flight',
    );

    // A reply costs no more as input than it did as output.
    const sizeOf = (message) => Math.min(bytesOf(message), message.role === 'assistant' ? REPLY_TOKENS * 4 : Infinity);
    const bytes = messages.reduce(
      (sum, message) => sum + sizeOf(message),
      system.length + JSON.stringify(tools).length,
    );
    const output = sim.dice.chance(0.2) ? maxOutput : REPLY_TOKENS;
    const tokens = { input: Math.floor(bytes / 4), output, cache_read: messages.length % 2, cache_write: 0 };
    const failure = sim.strikes('model') ? randomFailure(sim) : undefined;
    const billed = !failure ? tokens : failure.partial ? { ...tokens, output: 1 } : undefined;
    const over = sim.watch.requested(
      request,
      life,
      billed && { tokens: billed.input + billed.output, usd: model.fixedCost(billed) },
    );

    expectOwnThread(sim, life, session, () => inFlight.has(request) && !signal.aborted);
    const finished = await spend(life, sim.dice.upTo(sim.weather.modelMs), signal);
    inFlight.delete(request);
    over();
    if (!finished) throw signal.reason;
    return failure ?? { ...randomReply(sim, request), tokens };
  };
}
