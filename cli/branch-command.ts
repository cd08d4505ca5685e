import { randomUUID } from 'node:crypto';
import { accepted } from '../actors/client/failure.ts';
import type { Refusal } from '../lib/base/refusal.ts';
import type { Attachment } from '../lib/images/admit.ts';
import type { Acceptance } from '../lib/operations/answer.ts';
import { BroodCommand, EXIT } from './command.ts';
import { flags } from './flags.ts';
import { canRedraw } from './show/live-lines.ts';
import { howToResume } from './show/next-step.ts';
import { remarksOn } from './show/replies.ts';
import { Unanswered, WaitingCommand } from './waiting/waiting-command.ts';

export function exitFor({ status, outcome }: Acceptance): number {
  if (outcome) return outcome === 'completed' ? EXIT.done : EXIT.failed;
  return status === 'interrupted' || status === 'awaiting_approval' ? EXIT.needsPerson : EXIT.done;
}

/** A command that is one branch of the `subagent` tool, and answers at once. */
export abstract class BranchCommand extends BroodCommand {
  operationId = flags.operationId();

  protected async perform(
    command: object,
    text = (answer: Acceptance): string => `${answer.child_id} ${answer.status}`,
  ): Promise<number> {
    const answer = accepted(await this.client.call({ command, operation_id: this.operationId }));
    await this.show(answer, () => (answer.approval_id ? `${answer.note}` : text(answer)));
    return answer.approval_id ? EXIT.needsPerson : EXIT.done;
  }
}

/** A command that waits for results, and prints them. */
export abstract class ResultCommand extends WaitingCommand {
  /** As `attend`. Meanwhile a terminal shows the live tree, if there is just one session to wait for. */
  protected async watch<T>(
    ids: readonly string[],
    wait: (signal: AbortSignal) => Promise<T | Refusal>,
  ): Promise<T | Unanswered> {
    const [id, ...others] = ids;
    if (!id || others.length > 0 || !canRedraw(process.stderr) || this.client.inSession) return this.attend(ids, wait);
    const [{ root_id }, { liveTree }] = await Promise.all([
      this.request('session', { id }),
      import('./waiting/progress.ts'),
    ]);
    const progress = liveTree(root_id);
    // A result can overtake the last frame, so the tree is not left on the screen.
    return this.attend(ids, wait, progress).finally(() => progress.hide(true));
  }

  protected async printResult(answer: Acceptance): Promise<void> {
    const { child_id: id, status, outcome } = answer;
    this.print(answer.result ?? answer.partial ?? '');
    // Unlike `session`, `tree` is open to a session's shell.
    const [paused] = status === 'interrupted' && !outcome ? await this.request('tree', { id }) : [];
    if (paused?.status === 'interrupted') this.tell(howToResume(paused));
    else if (outcome !== 'completed') this.tell(`${id} ${outcome ?? `is ${status}`}.`);
    // The reason of an interruption has just been told.
    for (const remark of remarksOn(paused ? { ...answer, reason: undefined } : answer)) this.tell(remark);
  }
}

/** A command that is a branch of the tool, and may wait for a result. */
export abstract class AwaitingBranchCommand extends ResultCommand {
  operationId = flags.operationId();

  /** Has the command decided, and if it waits, sends it again under the same identity to wait for its result. */
  protected async perform(
    input: unknown,
    how: { allow?: string[]; as?: string; mentions?: string[]; images?: Attachment[] } = {},
  ): Promise<number> {
    this.waitFlags();
    const operation = this.operationId ?? randomUUID();
    const decide = async (firstAttempt: boolean): Promise<Acceptance> =>
      accepted(await this.client.call(input, { ...how, operation, firstAttempt, noWait: true }));
    let decided = await decide(!this.operationId);
    if (decided.approval_id && how.as !== undefined && !this.client.inSession) {
      const asker = await this.request('session', { id: how.as });
      const approved = await this.attendOwn(asker.id, decided.approval_id);
      if (approved instanceof Unanswered) return this.leavePending(approved, decided);
      decided = await decide(false);
    }
    const { would_wait: waits, ...first } = decided;
    const { child_id: id, not_attached: notAttached = [] } = first;
    for (const { source, text } of notAttached) this.tell(`brood: ${source}: ${text}`);
    if (!waits || !id) {
      await this.show(first, () => first.note ?? `${id}`);
      return first.approval_id ? EXIT.needsPerson : EXIT.done;
    }
    const answer = await this.watch([id], (signal) => this.client.call(input, { ...how, operation, signal }));
    if (answer instanceof Unanswered) return this.leavePending(answer, first);
    if (this.json) this.printJson(answer);
    else await this.printResult(answer);
    return exitFor(answer);
  }
}
