import type { ToolContext } from '../../lib/authority/paths.ts';
import { extended } from '../../lib/base/extended.ts';
import { needsThread, startRunning, turnOf } from '../../lib/rules/turn.ts';
import { readableWorktrees } from '../../lib/rules/worktrees.ts';
import { resultChars } from '../../lib/transcript/window.ts';
import { Pipeline } from '../pipeline/pipeline.ts';
import { toolContextOf } from '../services/services.ts';
import type { CallFacts, Happening, Order, TurnEvent, TurnFacts } from '../session/protocol.ts';
import { measure } from './asking.ts';
import { checkFacts } from './checks.ts';
import { deliverMail } from './delivery.ts';
import { unseenInstructions } from './guidance.ts';
import { carryOut, pause } from './orders.ts';
import { hooksFor } from './safeguards.ts';
import { SessionRun } from './session-run.ts';
import { loadStepConfig, type StepConfig } from './step-config.ts';
import type { TurnHooks } from './turn-hooks.ts';

/** After these the machine may go on to a request, so mail that has come is moved into the transcript first. */
const BRINGS_MAIL: readonly Happening['type'][] = ['mail', 'takeUp', 'results', 'reminded', 'woke'];
/**
 * After these the step's config is read again. A request that was too long may have taught us the real window, a summary
 * brings the tool that recalls, and a sleep may end with another model.
 */
const CHANGES_CONFIG: readonly Happening['type'][] = ['tooLong', 'summary', 'woke'];

/** One turn of a model's loop, in one incarnation. It gathers the facts for the session machine, and carries out its orders. */
export class ModelRun extends SessionRun {
  hooks?: TurnHooks;
  private pipeline?: Pipeline;
  private config?: StepConfig;

  protected async work(): Promise<void> {
    const { session, parts } = this;
    this.transcript = await parts.transcripts.open(session);
    let config = await this.loadConfig();
    if (!config) return;
    let pipeline = this.openPipeline(config, false);
    let happened: Happening | undefined = { type: session.turn ? 'takeUp' : 'mail' };
    while (happened) {
      if (this.expectsChanges(config)) parts.recorder.warm(session.folder);
      const order = await this.consult(happened, config, pipeline);
      happened = order && (await carryOut(order, this, config, pipeline));
      if (happened?.type === 'reply' || happened?.type === 'checked') pipeline = this.openPipeline(config, true);
      else if (happened && (CHANGES_CONFIG.includes(happened.type) || this.isBetweenSteps(happened)))
        config = await this.loadConfig();
      if (!config) return;
    }
  }

  unseenInstructions(paths: readonly string[], context: ToolContext): Promise<string[]> {
    return unseenInstructions(this, paths, context);
  }

  protected override release(): void {
    this.pipeline?.unlock();
  }

  protected override whenLong(): void {
    const { config } = this;
    const { shell, locations } = this.parts.services;
    if (config?.situation.sandbox)
      shell.warm(config.env, this.expectsChanges(config) ? locations.workspace : undefined);
  }

  private async loadConfig(): Promise<StepConfig | undefined> {
    const config = await loadStepConfig(this.parts, this.session, this.transcript);
    this.config = config;
    const loading = config && hooksFor(this, config.safeguards, resultChars(config.window, 2));
    this.hooks = loading && (await loading);
    this.signal.throwIfAborted();
    return config ?? pause(this, 'provider', `The provider of ${this.session.model} is not in settings.`);
  }

  /**
   * Whether to read the workspace ahead. Before the first call, that is done only in a repository and in a mode that does
   * not ask, so that a mere question does not have a person's downloads or home folder copied.
   */
  private expectsChanges({ situation: { mode, branch } }: StepConfig): boolean {
    if (this.transcript.calls.length > 0) return mode !== 'read_only';
    return branch !== undefined && (mode === 'auto' || mode === 'yolo');
  }

  private openPipeline({ model, tools, window, skillFolders }: StepConfig, firstAttempt: boolean): Pipeline {
    const limit = resultChars(window, this.transcript.calls.length);
    const context = toolContextOf(this.parts.services.locations, this.session, limit);
    context.worktrees = readableWorktrees(this.parts.ledger.world.tree, this.session);
    this.pipeline = new Pipeline(
      this,
      tools,
      extended(context, { skillFolders, marksEnd: model.simple }),
      firstAttempt,
      this.hooks,
    );
    return this.pipeline;
  }

  /** No turn is running, or its latest reply has been dealt with in full and was not its last. */
  private isBetweenSteps({ type }: Happening): boolean {
    const { turn } = this.session;
    if (!BRINGS_MAIL.includes(type) || turn?.outcome || turn?.onlyCompacts) return false;
    return !turn || ((!turn.reply || turn.calls.length > 0) && turn.calls.every(({ state }) => state === 'done'));
  }

  /** Sends the machine an event, with the facts. Gives no order if the mail that woke the session has gone meanwhile. */
  private async consult(happened: Happening, config: StepConfig, pipeline: Pipeline): Promise<Order | undefined> {
    const { session, machine } = this;
    this.signal.throwIfAborted();
    // Both are read at one moment, or a call that ended during the wait for a thread would let a request pass its mail by.
    const betweenSteps = this.isBetweenSteps(happened);
    const calls = pipeline.facts();
    if (betweenSteps && this.hooks) await this.hooks.beforeMail();
    const prepares = calls.nextCalls.some(({ toPrepare }) => toPrepare);
    await machine.acquire(!prepares, () => this.waitOn('thread', 'a free thread'));
    while (betweenSteps && this.hooks?.holdsMail) await this.hooks.beforeMail();
    if (!session.turn && !needsThread(this.parts.ledger.world, session)) return undefined;
    if (session.status === 'queued') this.decide((world) => startRunning(world, session));
    if (betweenSteps) deliverMail(this, config);
    if (prepares) pipeline.announce(calls.nextCalls);

    const event: TurnEvent = { facts: Object.assign(this.facts(config), calls), ...happened };
    const order = await this.step<Order>(event);
    if (order.op === 'awaitApproval') this.waitingOn = undefined;
    if (order.op === 'awaitApproval' || order.op === 'execute') this.claimThread();
    return order;
  }

  private facts(config: StepConfig): Omit<TurnFacts, keyof CallFacts> {
    const { session, transcript } = this;
    const {
      outcome,
      onlyCompacts = false,
      reply,
      calls,
      badReplies = 0,
      emptyReplies = 0,
      replies = 0,
    } = turnOf(session);
    return {
      hasOutcome: outcome !== undefined,
      onlyCompacts,
      awaitsApproval: session.status === 'awaiting_approval',
      reply: reply && extended(reply, { calls: calls.length }),
      badReplies,
      emptyReplies,
      requestsLeft: (session.role?.maxTurns ?? Infinity) - replies,
      repeats: transcript.repeats.count,
      toldOfRepeats: transcript.repeats.reminded,
      hasHistory: transcript.unanswered > 0 || session.turns > 1,
      check: reply && calls.length === 0 ? checkFacts(this) : undefined,
      ...measure(transcript, config),
    };
  }
}
