import type { ToolContext } from '../../lib/authority/paths.ts';
import { sleep } from '../../lib/base/clock.ts';
import { plural } from '../../lib/base/figures.ts';
import type { Requirement } from '../../lib/records/requirement.ts';
import { failedResult, imagesIn, storedForm, type ToolResult } from '../../lib/records/tool-result.ts';
import { type ApprovalRequest, authorize } from '../../lib/rules/approvals.ts';
import { callIdentity, finishCall, holdResult, markCall, noteDenial, UNKNOWN_OUTCOME } from '../../lib/rules/calls.ts';
import { storeImages } from '../../lib/rules/images.ts';
import type { World } from '../../lib/rules/world.ts';
import { maskObjection } from '../../lib/secrets/write-back.ts';
import { type CallEnding, holdsFor, type ResultRule, type ThreadResult } from '../../lib/tools/tool.ts';
import { fit } from '../../lib/workspace/output.ts';
import type { ToolSet } from '../services/toolbox.ts';
import type { CallFacts, CallToStart } from '../session/protocol.ts';
import type { ActiveTurn } from './active-turn.ts';
import { checkpointed, checkpointFailure, withUncovered } from './checkpointed.ts';
import { FileWrite } from './file-write.ts';
import { unguidedWrite, withInstructionEdits } from './instruction-edits.ts';
import { MOST_TOGETHER, ReplyCalls, type ValidCall } from './reply-calls.ts';
import type { Screening } from './screening.ts';
import { supervisorAccess } from './supervisor-access.ts';

/** After this many, other work gets a turn, so the first children of a wide reply start while the rest are created. */
const CALLS_IN_ONE_GO = 12;
const STALE_READ = 'The path changed just before it was read. Try again.';

/**
 * Takes the tool calls of one reply through the same stages, whatever their tools: parse, screen, prepare, authorize, commit the
 * intent, run, record. File tools are prepared and run on the session's thread, when its machine says so.
 */
export class Pipeline {
  private readonly turn: ActiveTurn;
  private readonly context: ToolContext;
  private readonly calls: ReplyCalls;
  /** The reply came in this incarnation, so none of its calls was tried before. */
  private readonly firstAttempt: boolean;
  private readonly running = new Set<Promise<unknown>>();
  /** The calls that wait for children, by index. */
  private readonly waiting = new Map<number, Promise<void>>();
  /** The calls whose start has been recorded. */
  private readonly started = new Set<number>();
  private readonly screening?: Screening;
  private write?: FileWrite;
  /** People are being shown how many children it waits for. */
  private childrenShown = false;

  constructor(
    turn: ActiveTurn,
    tools: ToolSet,
    context: ToolContext,
    firstAttempt: boolean,
    hooks?: { screening(calls: ReplyCalls, context: ToolContext): Screening },
  ) {
    this.turn = turn;
    this.context = context;
    this.calls = new ReplyCalls(turn.session, turn.transcript.calls, tools);
    this.firstAttempt = firstAttempt;
    this.screening = hooks?.screening(this.calls, context);
  }

  facts(): CallFacts {
    const nextCalls = this.calls.next((index) => this.waiting.has(index), this.context, this.screening !== undefined);
    const facts = { nextCalls, runningCalls: this.running.size, waitingCalls: this.waiting.size };
    return this.screening?.amend(facts) ?? facts;
  }

  /** Has hooks and tool rules deal with what waits for them. */
  async screen(): Promise<void> {
    await this.screening?.run(this.facts().nextCalls);
  }

  /** Shows people that the session waits for these calls. */
  announce(calls: readonly { index: number }[]): void {
    const first = calls[0] && this.calls.at(calls[0].index);
    if (!first || !('summary' in first)) return;
    this.turn.waitOn('tool', calls.length > 1 ? `${first.summary}, and ${calls.length - 1} more` : first.summary);
  }

  /** Starts calls in order, until one needs a person. Resolves to those that may now run on the session's thread. */
  async start(calls: readonly CallToStart[]): Promise<number[]> {
    await this.turn.parts.services.redactor.load();
    const forThread: number[] = [];
    const together: Promise<boolean>[] = [];
    for (const [at, { index, requirement, overwrites, runsOnThread }] of calls.entries()) {
      if (at % CALLS_IN_ONE_GO === CALLS_IN_ONE_GO - 1) await sleep(this.turn.parts.ledger.clock, 0, this.turn.signal);
      if (this.needsPerson) break;
      const call = this.calls.at(index);
      const unguided = overwrites && (await unguidedWrite(this.turn, this.context, overwrites));
      if ('problem' in call) this.finish(index, failedResult(call.problem, { harmless: true }));
      else if (unguided) this.finish(index, unguided);
      else if (runsOnThread && requirement) {
        this.write = overwrites && new FileWrite(this.turn, this.context, overwrites);
        const needed = await withInstructionEdits(this.turn, this.context, overwrites ?? [], requirement);
        if (await this.beginOnThread(call, needed)) forThread.push(index);
      } else if (holdsFor(call.tool.parallel, requirement)) {
        while (this.running.size >= MOST_TOGETHER) await Promise.race(this.running);
        const running: Promise<boolean> = this.supervise(call, requirement).finally(() => this.running.delete(running));
        running.catch((error) => this.turn.fail(error));
        this.running.add(running);
        together.push(running);
      } else {
        // A call that must start again keeps its place, so nothing that could change its result may start.
        if ((await Promise.all(together.splice(0))).includes(false) || !(await this.supervise(call, requirement)))
          break;
      }
    }
    if (forThread.length > 0) await this.turn.parts.ledger.durable();
    return forThread;
  }

  /** Stores what the calls on the thread gave. */
  async record(results: readonly { index: number; result: ThreadResult }[]): Promise<void> {
    const { write } = this;
    await this.turn.parts.services.redactor.load();
    for (const { index, result } of results) {
      const call = this.calls.at(index);
      // A quick read has run without asking, so this is the first that the supervisor hears of it.
      if ('tool' in call && !this.started.has(index)) this.turn.decide((world) => this.recordStart(world, call));
      if (result !== 'stale')
        this.finish(index, result, (world) => (result.failed ? write?.abandon(world) : write?.succeed(world)));
      else this.finish(index, failedResult((await write?.lostRace()) ?? STALE_READ), (world) => write?.abandon(world));
    }
    this.unlock();
  }

  /** Resolves when no call runs in the supervisor. */
  async finished(): Promise<void> {
    await Promise.all(this.running);
  }

  /** Resolves when every wait for a child is over, or after `limitMs`. */
  awaitChildren(limitMs?: number): Promise<void> {
    const over = Promise.all(this.waiting.values());
    this.childrenShown = limitMs === undefined;
    if (this.childrenShown) this.announceChildren();
    return new Promise((resolve, reject) => {
      const cancel = limitMs === undefined ? undefined : this.turn.parts.ledger.clock.after(limitMs, resolve);
      over.then(() => resolve(), reject).finally(cancel);
    });
  }

  /** Gives up the lock on the file that is being written, if there is one. */
  unlock(): void {
    this.write?.unlock();
    this.write = undefined;
  }

  private get needsPerson(): boolean {
    return this.turn.session.status === 'awaiting_approval' || this.screening?.holdsCall === true;
  }

  private announceChildren(): void {
    if (this.waiting.size > 0) this.turn.waitOn('child', plural(this.waiting.size, 'subagent'));
  }

  private async beginOnThread(call: ValidCall, requirement: Requirement): Promise<boolean> {
    const { turn, write } = this;
    const objection = await write?.objection(call.text, requirement.mode !== 'yolo');
    const fingerprint = write?.fingerprint;
    if (objection) {
      // Whether a change fits a guarded file tells something of it, so there a person is asked first.
      const guarded = requirement.mode === 'yolo';
      if (!guarded || turn.decide((world) => this.authorize(world, call, { requirement, fingerprint })))
        this.finish(call.index, objection);
      return false;
    }
    const unkept = await write?.lock().catch(checkpointFailure);
    if (unkept) {
      this.unlock();
      this.finish(call.index, unkept);
      return false;
    }
    const begun = turn.decide((world) => {
      if (!this.begin(world, call, requirement, fingerprint)) return false;
      write?.begin(world, call);
      return true;
    });
    if (!begun) this.unlock();
    return begun;
  }

  /** Takes one call through the stages in the supervisor. Resolves to false if it is still open, and must start again. */
  private async supervise(call: ValidCall, prepared: Requirement | undefined): Promise<boolean> {
    const { turn, context, firstAttempt } = this;
    const { index, tool, input, summary } = call;
    if (!tool.supervise) throw new Error(`The tool ${tool.name} does not run in the supervisor.`);
    const job = await tool.supervise(
      input,
      supervisorAccess(turn, { index, summary, context, firstAttempt, screening: this.screening }),
      prepared,
    );
    if ('content' in job) return this.finish(index, { ...job, details: { harmless: true } });

    const { requirement } = job;
    const objection = requirement && maskObjection(call.text);
    if (objection && requirement().mode !== 'read_only')
      return this.finish(index, failedResult(objection, { harmless: true }));
    let ending: CallEnding;
    if (requirement) {
      let hasEffects = false;
      const begun = turn.decide((world) => {
        const needed = requirement();
        hasEffects = !holdsFor(tool.repeatable, needed);
        return this.begin(world, call, hasEffects ? withUncovered(turn, context, needed) : needed);
      });
      if (!begun) return turn.session.turn?.calls[index]?.state === 'done';
      const run = async (): Promise<CallEnding> => {
        await turn.parts.ledger.durable();
        turn.signal.throwIfAborted();
        return job.run();
      };
      ending = await (hasEffects ? checkpointed(turn, call, run) : run());
    } else {
      if (this.screening?.asks(index) && !turn.decide((world) => this.confirm(world, call)))
        return turn.session.turn?.calls[index]?.state === 'done';
      turn.decide((world) => this.recordStart(world, call));
      ending = await job.run();
    }
    if (ending === 'cut_off') return this.finish(index, failedResult(UNKNOWN_OUTCOME));
    if (ending === 'again') turn.decide((world) => markCall(world, turn.session, index, 'pending'));
    else if ('later' in ending) this.waitForChild(index, ending.later);
    else this.finish(index, ending);
    return ending !== 'again';
  }

  private waitForChild(index: number, result: Promise<ResultRule>): void {
    const { turn } = this;
    const waiting = result.then((rule) => {
      this.finish(index, rule);
      this.waiting.delete(index);
      if (this.childrenShown) this.announceChildren();
    });
    waiting.catch((error) => turn.fail(error));
    this.waiting.set(index, waiting);
    turn.decide((world) => markCall(world, turn.session, index, 'waiting'));
  }

  /** Authorizes a call, and stores its intent. Once that is committed, a crash can never repeat an effect. */
  private begin(world: World, call: ValidCall, requirement: Requirement, fingerprint?: string): boolean {
    const repeatable = holdsFor(call.tool.repeatable, requirement);
    if (this.needsPerson || !this.authorize(world, call, { requirement, fingerprint, repeatable })) return false;
    if (!repeatable) markCall(world, this.turn.session, call.index, 'started');
    this.recordStart(world, call);
    return true;
  }

  /** Asks a person, at the wish of a hook or rule, about a call that would authorize its own steps. */
  private confirm(world: World, call: ValidCall): boolean {
    const requirement: Requirement = {
      mode: 'read_only',
      summary: call.summary,
      detail: call.text,
      reason: '',
      scopes: null,
    };
    const approved = this.authorize(world, call, { requirement });
    if (approved) this.screening?.confirm(world, call.index);
    return approved;
  }

  /** Whether the call may run now. If not, it has been answered, or waits for a person. */
  private authorize(
    world: World,
    call: ValidCall,
    asked: Pick<ApprovalRequest, 'requirement' | 'fingerprint' | 'repeatable'>,
  ): boolean {
    const { session, parts } = this.turn;
    const { index, tool, input, replaced } = call;
    const narrowed = { ...asked, ...this.screening?.narrow(world, call, asked.requirement) };
    const request = {
      ...narrowed,
      requirement: this.mask(narrowed.requirement, replaced ? undefined : input),
      tool: tool.name,
      call: callIdentity(session, index),
    };
    const verdict = authorize(world, session, request, parts.services.settings.current.allow);
    if (verdict.kind === 'ask') this.screening?.judgeAgain(index);
    if (verdict.kind === 'denied') {
      noteDenial(world, session, tool.name, request.requirement.summary);
      finishCall(world, session, index, { text: verdict.message, failed: true, harmless: true });
    }
    return verdict.kind === 'run';
  }

  private recordStart(world: World, { index, tool, summary: given, replaced }: ValidCall): void {
    const summary = replaced ? this.mask(given) : given;
    this.started.add(index);
    world.record(this.turn.session, { type: 'tool_start', index, tool: tool.name, summary });
  }

  /** Records a call's result, together with whatever `also` decides. */
  private finish(index: number, result: ToolResult | ResultRule, also?: (world: World) => void): true {
    const given = typeof result === 'function' ? undefined : this.mask(storedForm(result));
    // Cutting saves the whole text to a file, so it comes after masking, and outside the decision.
    const cut = given && { ...given, text: fit(given.text, this.context, 'start') };
    if (this.turn.session.turn?.calls[index]?.state === 'started') this.turn.parts.services.folderFacts.clear();
    this.turn.decide((world) => {
      const { session } = this.turn;
      const images = typeof result === 'function' ? undefined : storeImages(world, session, imagesIn(result));
      const stored = { ...(cut ?? this.mask(storedForm((result as ResultRule)(world)))), ...images };
      (!stored.failed && this.screening?.holdsResult(index) ? holdResult : finishCall)(world, session, index, stored);
      also?.(world);
    });
    return true;
  }

  /** Everything that a tool says passes through here before it is stored. */
  private mask<T>(value: T, written?: unknown): T {
    return this.turn.parts.services.redactor.mask(value, written);
  }
}
