import { extended } from '../../lib/base/extended.ts';
import type { Reply } from '../../lib/providers/exchange.ts';
import { keys } from '../../lib/records/keys.ts';
import type { Session } from '../../lib/records/session.ts';
import type { Usage } from '../../lib/records/usage.ts';
import { recordReply } from '../../lib/rules/turn.ts';
import type { World } from '../../lib/rules/world.ts';
import { summarizeCalls } from '../../lib/tools/summaries.ts';
import type { Transcript } from '../../lib/transcript/transcript.ts';
import { BYTES_PER_TOKEN } from '../../lib/transcript/window.ts';
import type { GatewayRequest } from '../gateway/gateway.ts';
import { missingKey } from '../services/models.ts';
import type { Happening, TurnFacts } from '../session/protocol.ts';
import { startOwnCalls } from './own-calls.ts';
import type { StepConfig } from './step-config.ts';
import type { ModelTurn } from './turn-parts.ts';

/** Text in some scripts takes a token for every two bytes, and a budget must not be overshot. */
export const BYTES_PER_TOKEN_AT_WORST = 2;
const BYTES_PER_TOKEN_AT_BEST = 4;
const LEAST_REPLY_TOKENS = 256;

/** How large the next request is, beside the model's window. */
export function measure(
  transcript: Transcript,
  { model, window }: StepConfig,
): Pick<TurnFacts, 'tokens' | 'leastTokens' | 'window'> {
  return {
    tokens: transcript.tokens(model, window.fixedBytes, BYTES_PER_TOKEN),
    leastTokens: transcript.tokens(model, window.fixedBytes, BYTES_PER_TOKEN_AT_BEST),
    window: { compactAbove: window.input, most: model.window - Math.min(window.output, LEAST_REPLY_TOKENS) },
  };
}

/** Makes one request through the gateway. Anything but a reply comes back as the event that tells the machine of it. */
export async function sendRequest(
  turn: ModelTurn,
  question: GatewayRequest,
): Promise<{ reply: Reply; usage: Usage } | Happening> {
  const keyless = missingKey(question.model, question.env, 'resume');
  if (keyless) return { type: 'failure', reason: 'provider', detail: keyless };
  const { gateway, ledger } = turn.parts;
  const readImage = async (hash: string) => (await ledger.read<string>([keys.image(hash)]))[0];
  const exchange = await gateway.exchange(turn, turn.transcript.imageBytes > 0 ? { ...question, readImage } : question);
  if (exchange.kind === 'reply') return exchange;
  if (exchange.kind === 'limited') return { type: 'limited' };
  if (exchange.kind === 'interrupt') return { type: 'failure', reason: exchange.reason, detail: exchange.detail };
  return { type: exchange.kind === 'too_long' ? 'tooLong' : 'failure', detail: exchange.detail };
}

/** The person hears once of the tools that a session goes without, and again when those change. */
function tellOfMissingTools(world: World, session: Session, { toolsLeftOut }: Reply): void {
  if (toolsLeftOut === session.toolsLeftOut) return;
  world.edit(session).toolsLeftOut = toolsLeftOut;
  if (!toolsLeftOut) return;
  const detail = `${toolsLeftOut} An agent file's \`tools\` chooses which are offered.`;
  world.record(session, { type: 'fault', kind: 'missing_tools', detail });
}

/** Asks for the model's next reply, and stores it. */
export async function askModel(turn: ModelTurn, config: StepConfig): Promise<Happening> {
  const { session, transcript, parts } = turn;
  if (session.turn?.queuedCalls) return startOwnCalls(turn);
  const { model, env, system, sharedSystem, sections, tools, window } = config;
  const { tokens, leastTokens } = measure(transcript, config);
  const answer = await sendRequest(turn, {
    model,
    env,
    system,
    sharedSystem,
    sections,
    messages: transcript.messages,
    tools: tools.definitions,
    maxOutput: Math.min(window.output, Math.max(LEAST_REPLY_TOKENS, model.window - tokens)),
    inputTokens: transcript.tokens(model, window.fixedBytes, BYTES_PER_TOKEN_AT_WORST),
    onText: (text) => parts.feed.stream(session, text),
    onThinking: (text) => parts.feed.stream(session, text, 'thinking'),
  });
  if ('type' in answer) return answer;
  const { reply, usage } = answer;
  const stored = summarizeCalls(transcript.withUniqueIds(reply.parts, `${session.id} ${session.steps}`));
  turn.decide((world) => {
    tellOfMissingTools(world, session, reply);
    if (reply.imagesLeftOut)
      world.record(session, { type: 'fault', kind: 'missing_images', detail: reply.imagesLeftOut });
    recordReply(world, session, model.ref, extended(reply, { parts: stored }), usage);
    session.context = { tokens: Math.max(leastTokens, usage.input_tokens) + usage.output_tokens, window: model.window };
  });
  return { type: 'reply' };
}
