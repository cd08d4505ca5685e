/** One prompt to an agent: what it is sent, and how that can end. */

import type { ContentBlock, PromptResponse } from '@agentclientprotocol/sdk';
import { updated } from '../../../lib/acp/calls.ts';
import { AgentFault } from '../../../lib/acp/connection.ts';
import { costSince, reportedTokens } from '../../../lib/acp/usage.ts';
import { briefing, GO_ON, PAUSED } from '../../../lib/acp/wording.ts';
import { snippet } from '../../../lib/base/clip.ts';
import { afterRunningFor } from '../../../lib/base/running-time.ts';
import type { PromptMessage } from '../../../lib/providers/exchange.ts';
import { imagesOf } from '../../../lib/providers/vision.ts';
import { keys } from '../../../lib/records/keys.ts';
import type { ReplyContent } from '../../../lib/records/parts.ts';
import { type Usage, usageOf } from '../../../lib/records/usage.ts';
import { withdrawRequests } from '../../../lib/rules/approvals.ts';
import { withdraw } from '../../../lib/rules/mailbox.ts';
import { remind, takeMail, turnOf } from '../../../lib/rules/turn.ts';
import { counterHolder } from '../../../lib/rules/workflows.ts';
import type { World } from '../../../lib/rules/world.ts';
import { renderReminder } from '../../../lib/transcript/tags.ts';
import { BYTES_PER_TOKEN } from '../../../lib/transcript/window.ts';
import { MAX_TIMEOUT_MS } from '../../../lib/workspace/shell.ts';
import type { AcpHappening } from '../../acp/protocol.ts';
import type { SessionRun } from '../session-run.ts';
import type { Admitted } from './admission.ts';
import { failureOf } from './connecting.ts';
import type { LiveAgent } from './live-agents.ts';
import { Recording } from './recording.ts';
import { Requests } from './requests.ts';

export const NOTES_CHARS = 100_000;
const MOST_HELD_CHARS = 8 * 2 ** 20;
/** An agent that stops at each refusal is told to go on this many times in a turn. */
const MOST_REFUSALS = 5;
/** How long an agent has to end a cancelled prompt, and so to leave its own history whole. */
const CANCEL_MS = 1500;

const FINISHES: Record<string, ReplyContent['finish']> = {
  max_tokens: 'length',
  max_turn_requests: 'length',
  refusal: 'refusal',
};

export class Prompt {
  private readonly run: SessionRun;
  private readonly admitted: Admitted;
  private readonly agent: LiveAgent;
  private readonly over = new AbortController();
  private readonly recording: Recording;
  private readonly requests: Requests;
  private sentChars = 0;
  /** brood has cancelled it, to give the agent a steer. */
  private pausing = false;
  private stopWatch?: () => void;

  constructor(run: SessionRun, admitted: Admitted, agent: LiveAgent) {
    this.run = run;
    this.admitted = admitted;
    this.agent = agent;
    this.recording = new Recording(run, () => this.pauseForSteer());
    this.requests = new Requests(run, AbortSignal.any([run.signal, this.over.signal]));
  }

  /** The whole prompt is one command to the checkpoints, so `undo` covers whatever the agent changes. */
  async make(): Promise<AcpHappening> {
    const { run, agent, admitted } = this;
    const { session, parts } = run;
    let response: PromptResponse | undefined;
    let failure: AcpHappening | undefined;
    run.waitOn('model', session.model);
    await parts.recorder
      .runRecorded(session, session.folder, async () => {
        try {
          response = await this.exchange();
          await agent.inspect();
        } catch (error) {
          // Its processes must be dead before the files are looked at.
          failure = await failureOf(run, admitted, error, agent);
        }
      })
      .catch(async (error) => {
        failure = await failureOf(run, admitted, error, agent);
      });
    parts.services.folderFacts.clear();
    // What a revoked agent was running stays in the open prompt, so that it can be told.
    if (failure?.type !== 'changed') await this.recording.close();
    if (response) failure ??= this.stuck(response);
    run.decide((world) => this.settle(world, response, failure));
    return failure ?? { type: 'changed' };
  }

  private async exchange(): Promise<PromptResponse> {
    const { run, agent, recording, requests } = this;
    const { connection } = agent;
    const blocks = await this.open();
    await run.parts.ledger.durable();
    run.signal.throwIfAborted();
    let killTimer: NodeJS.Timeout | undefined;
    const cancel = (): void => {
      connection.cancel();
      killTimer = setTimeout(() => void agent.close(), CANCEL_MS);
    };
    run.signal.addEventListener('abort', cancel);
    connection.process.onMessage = () => this.watch();
    agent.tools.serve = (input, signal) => requests.subagent(input, signal).finally(() => this.watch());
    this.watch();
    try {
      const response = await connection.prompt(blocks, {
        update(update) {
          if (run.signal.aborted) return;
          recording.update(update);
          if (recording.heldChars > MOST_HELD_CHARS) connection.process.kill('it wrote over 8 MiB of text in a row');
        },
        permission: (request) =>
          requests
            .permission(request, updated(recording.running.get(request.toolCall.toolCallId), request.toolCall))
            .finally(() => this.watch()),
      });
      run.signal.throwIfAborted();
      if (recording.hasFailed) throw new AgentFault(`failed: ${snippet(recording.lastText, 1000)}`);
      // Codex ends its turn so when it is refused a permission.
      if (response.stopReason === 'cancelled' && !this.pausing && !requests.refusal)
        throw new AgentFault('cancelled its turn by itself.');
      return response;
    } finally {
      this.over.abort();
      this.stopWatch?.();
      clearTimeout(killTimer);
      run.signal.removeEventListener('abort', cancel);
      connection.process.onMessage = undefined;
      agent.tools.serve = undefined;
    }
  }

  /** Stores that the unsent messages of the transcript are being sent, and gives them as a prompt. */
  private async open(): Promise<ContentBlock[]> {
    const { run } = this;
    const { session, transcript, parts } = run;
    const { sessionId: id, takesImages } = this.agent.connection;
    const isNew = !session.acp?.id;
    const from = session.acp?.sent ?? transcript.unanswered;
    const unsent = (): PromptMessage[] => transcript.messages.slice(from).filter(({ role }) => role === 'user');
    run.decide((world) => takeMail(world, session, NOTES_CHARS));
    if (unsent().length === 0) run.decide((world) => remind(world, session, 'agent', GO_ON));
    const messages = unsent();
    const images = messages.flatMap(imagesOf);
    run.decide((world) => {
      world.edit(session).acp = { ...session.acp, id, sent: transcript.messages.length };
      turnOf(session).prompt = { from, running: [] };
      const { counters } = world.edit(counterHolder(world.tree, session));
      if (counters) counters.requests++;
      const detail = `${session.model} takes no images, so it got only their names.`;
      if (images.length > 0 && !takesImages) world.record(session, { type: 'fault', kind: 'missing_images', detail });
    });
    const history = transcript.messages.filter(({ role }, at) => at < from || role !== 'user');
    const brief = isNew ? briefing(session, history) : '';
    const texts = messages.flatMap((message) => (message.role === 'user' ? message.text : []));
    const text = parts.services.redactor.redact(
      [...(brief ? [renderReminder({ text: brief })] : []), ...texts].join('\n\n'),
    );
    this.sentChars = text.length;
    const stored = takesImages ? await parts.ledger.read<string>(images.map(({ hash }) => keys.image(hash))) : [];
    const pictures = images.flatMap(({ mediaType: mimeType }, at): ContentBlock[] =>
      stored[at] ? [{ type: 'image', mimeType, data: stored[at] }] : [],
    );
    return [{ type: 'text', text }, ...pictures];
  }

  /** Starts the wait for its next message again. A call may take as long as a command of brood's own. */
  private watch(): void {
    const { max_silence_ms } = this.run.parts.services.settings.current.limits;
    this.stopWatch?.();
    if (this.over.signal.aborted) return;
    const expire = (waitedMs: number): void => {
      if (this.requests.open > 0) return;
      if (this.recording.running.size > 0 && waitedMs < MAX_TIMEOUT_MS)
        this.stopWatch = afterRunningFor(MAX_TIMEOUT_MS - waitedMs, () => expire(MAX_TIMEOUT_MS));
      else this.agent.connection.process.kill(`it was silent for ${waitedMs / 1000} s (limits.max_silence_ms)`);
    };
    this.stopWatch = afterRunningFor(max_silence_ms, () => expire(max_silence_ms));
  }

  /** ACP cannot add to a prompt. So between two calls, where a model would read a steer, the prompt is ended for one. */
  private pauseForSteer(): void {
    const { session, parts } = this.run;
    if (this.pausing || this.recording.running.size > 0 || this.requests.open > 0) return;
    const steered = parts.ledger.world.mailbox(session).some((mail) => mail.kind === 'message' && mail.steer === true);
    this.pausing = steered || this.requests.refusal?.hasNote === true;
    if (this.pausing) this.agent.connection.cancel();
  }

  /** Codex and opencode end their turn at a refusal, with no answer. */
  private stoppedAtRefusal({ stopReason }: PromptResponse): boolean {
    return this.requests.refusal !== undefined && (stopReason === 'cancelled' || !this.recording.lastText.trim());
  }

  /** The failure of an agent that has been told to go on too often. A steer or a person's note still reaches it. */
  private stuck(response: PromptResponse): AcpHappening | undefined {
    const { denied } = this.run.session;
    if (!this.stoppedAtRefusal(response) || denied.length <= MOST_REFUSALS) return undefined;
    if (this.pausing || this.requests.refusal?.hasNote) return undefined;
    const detail = `The agent ${this.admitted.model.program.name} gave no answer, after ${denied.length} of its calls were refused.`;
    return { type: 'failure', detail };
  }

  private usage(response: PromptResponse | undefined): Usage {
    const { context, writtenChars, usd } = this.recording;
    const input = context?.tokens ?? Math.ceil(this.sentChars / BYTES_PER_TOKEN);
    const estimate = { input, output: Math.ceil(writtenChars / BYTES_PER_TOKEN), cache_read: 0, cache_write: 0 };
    const tokens = reportedTokens(response) ?? estimate;
    const reported = usd === undefined ? undefined : costSince(this.run.session.acp?.usd, usd);
    return usageOf(tokens, this.admitted.model.fixedCost?.(tokens) ?? reported);
  }

  private settle(world: World, response: PromptResponse | undefined, failure: AcpHappening | undefined): void {
    const { session } = this.run;
    const { recording } = this;
    const turn = turnOf(session);
    const goesOn = response && !failure && this.stoppedAtRefusal(response);
    withdrawRequests(world, session);
    if (response || recording.writtenChars > 0 || recording.context)
      recording.finish(world, FINISHES[response?.stopReason ?? ''] ?? 'stop', this.usage(response));
    if (session.acp) world.edit(session).acp = { ...session.acp, usd: recording.usd ?? session.acp.usd };
    if (failure) turn.reply = undefined;
    if (failure?.type === 'changed') return;
    Object.assign(turn, { prompt: undefined, cutOffs: undefined });
    if (!response) return;
    withdraw(world, session, (mail) => this.requests.told.has(mail));
    const { refusal } = this.requests;
    if (this.pausing && response.stopReason === 'cancelled') remind(world, session, 'agent', PAUSED);
    if (refusal && (refusal.hasNote || goesOn)) remind(world, session, 'agent', refusal.text);
  }
}
