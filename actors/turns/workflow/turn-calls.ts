import { matchesTool } from '../../../lib/authority/tool-rules.ts';
import { abortable } from '../../../lib/base/clock.ts';
import { explain, fromJson } from '../../../lib/base/forgiving.ts';
import { Mutex } from '../../../lib/base/mutex.ts';
import { isRefusal, type Refusal, refuse } from '../../../lib/base/refusal.ts';
import { SUBAGENT_NAMES } from '../../../lib/hooks/claude-calls.ts';
import { compileMatcher, type LoadedHook } from '../../../lib/hooks/hook.ts';
import type { Receipt } from '../../../lib/operations/decide.ts';
import { keys } from '../../../lib/records/keys.ts';
import type { StoredToolResult } from '../../../lib/records/tool-result.ts';
import type { ToolRule } from '../../../lib/records/tool-rule.ts';
import type { CallOutcome } from '../../../lib/records/workflow.ts';
import { forgetApproval } from '../../../lib/rules/approvals.ts';
import { callIdentity, closeOpenCalls } from '../../../lib/rules/calls.ts';
import { askPerson } from '../../../lib/rules/questions.ts';
import { rulesOf } from '../../../lib/rules/safeguards.ts';
import { turnOf } from '../../../lib/rules/turn.ts';
import { workflowOf } from '../../../lib/rules/workflows.ts';
import { eventPages } from '../../../lib/state/loader.ts';
import { askUser } from '../../../lib/tools/ask-user.ts';
import type { ScriptCall } from '../../../lib/workflow/execution.ts';
import { awaitPerson, runOpenCall } from '../open-call.ts';
import { sessionSafeguards } from '../safeguards.ts';
import type { SessionRun } from '../session-run.ts';

/** A script parses what a command prints, and has no window to fill. */
const OUTPUT_CHARS = 2 ** 20;

type Journal = (key: string, outcome: CallOutcome) => void;

/** The calls of a script that can make the session itself wait for a person, and so are made one at a time. */
export class TurnCalls {
  /** Why a hook has stopped the session, if one has. */
  halt?: string;
  private readonly run: SessionRun;
  private readonly signal: AbortSignal;
  private readonly journal: Journal;
  private readonly mutex = new Mutex();

  constructor(run: SessionRun, signal: AbortSignal, journal: Journal) {
    this.run = run;
    this.signal = signal;
    this.journal = journal;
  }

  make({ key, op, input }: ScriptCall): Promise<void> {
    return this.mutex.run(async () => {
      await this.mayStart();
      if (op === 'ask') return this.ask(key, JSON.parse(input));
      this.journal(key, commandOutcome(await this.throughPipeline(key, 'shell', input)));
    });
  }

  /** Whether a hook or a rule could have a say in a command of the `subagent` tool. */
  async screensCommands(): Promise<boolean> {
    const { hooks, rules } = await sessionSafeguards(this.run.parts, this.run.session);
    const hooked = ({ event, matcher }: LoadedHook): boolean =>
      /ToolUse|PermissionRequest/.test(event) && SUBAGENT_NAMES.some(compileMatcher(matcher));
    const ruled = ({ effect, tools }: ToolRule): boolean =>
      effect !== 'allow' && tools.some((tool) => matchesTool(tool, 'subagent'));
    return hooks.some(hooked) || rulesOf(this.run.session, rules).some((list) => list.rules.some(ruled));
  }

  /** Gives such a command as a model's call is given. It must not wait for its child. */
  command(identity: string, command: object): Promise<Receipt | Refusal> {
    const { run } = this;
    const { session } = run;
    return this.mutex.run(async () => {
      await this.mayStart();
      const { text } = await this.throughPipeline(
        identity,
        'subagent',
        JSON.stringify({ command, operation_id: identity }),
      );
      // A hook that rewrites the call drops its operation_id.
      const [own, rewritten] = [identity, callIdentity(session, 0)].map((id) => keys.receipt(session.id, id)) as [
        string,
        string,
      ];
      const receipt = (await run.parts.ledger.read<Receipt>([own, rewritten])).find(Boolean);
      if (receipt) run.decide((world) => world.put(own, receipt));
      const answer = fromJson(text);
      return receipt ?? (isRefusal(answer) ? answer : refuse('permission_denied', text));
    });
  }

  /** A hook that would end a model's turn has stored an outcome. A workflow is paused instead, with its work kept. */
  private heedHook(): void {
    const { run } = this;
    const { outcome } = turnOf(run.session);
    if (!outcome) return;
    const reason = outcome.reason ?? 'A hook stopped it.';
    this.halt = reason;
    run.decide((world) => {
      closeOpenCalls(world, run.session, reason);
      turnOf(world.edit(run.session)).outcome = undefined;
    });
  }

  /** After a halt no call starts, and each waits for the end of the incarnation. */
  private async mayStart(): Promise<void> {
    this.signal.throwIfAborted();
    if (this.halt !== undefined) await abortable(this.signal, () => () => {});
  }

  private async ask(key: string, input: unknown): Promise<void> {
    const { run } = this;
    const { session } = run;
    const schema = askUser.input as NonNullable<typeof askUser.input>;
    const parsed = schema.safeParse(input);
    if (!parsed.success) return this.journal(key, { error: `ask(): ${explain(schema, parsed.error)}`, failed: true });
    const { question: text, options = [] } = parsed.data;
    const call = `${session.id}:${key}`;
    for (;;) {
      const answer = run.decide((world) =>
        askPerson(world, session, { kind: 'question', tool: 'ask_user', call, text, options }),
      );
      if (answer) {
        this.journal(key, answer.allow ? { value: answer.text } : { value: null, failed: true });
        return run.decide((world) => forgetApproval(world, call));
      }
      await awaitPerson(run, this.signal);
    }
  }

  /** The call becomes the turn's open one, so the pipeline judges it, and a crash never repeats its effect. */
  private async throughPipeline(key: string, tool: string, input: string): Promise<StoredToolResult> {
    const { run } = this;
    const { session } = run;
    const { ledger } = run.parts;
    const identity = `${workflowOf(session).pass} ${key}`;
    const firstAttempt = turnOf(session).scriptCall?.identity !== identity;
    if (firstAttempt) {
      await awaitPerson(run, this.signal);
      run.decide((world) => {
        closeOpenCalls(world, session, 'The script no longer makes this call.');
        world.edit(session).steps++;
        turnOf(session).calls = [{ tool, state: 'pending' }];
        turnOf(session).scriptCall = { identity, from: session.events };
      });
    }
    run.transcript.calls = [{ type: 'call', id: key, tool, input }];
    await runOpenCall(run, tool, { signal: this.signal, firstAttempt, outputChars: OUTPUT_CHARS });
    this.heedHook();
    for await (const page of eventPages(ledger, session, turnOf(session).scriptCall?.from))
      for (const event of page) if (event.type === 'tool_result') return event;
    throw new Error(`The result of a command of ${session.id} is missing from the store.`);
  }
}

/** The shell tool ends its text with how the command ended. There is no exit code if it was refused, cut off or timed out. */
function commandOutcome({ text, failed }: StoredToolResult): CallOutcome {
  const exit = /\[exit code (\d+)\]$/.exec(text);
  const value = { ok: !failed, code: exit ? Number(exit[1]) : null, output: exit ? text.slice(0, exit.index) : text };
  return { value, failed };
}
