import { snippet } from '../base/clip.ts';
import { keys } from '../records/keys.ts';
import type { Result } from '../records/mail.ts';
import { type Caller, PERSON, type Session } from '../records/session.ts';
import { deliver } from './mailbox.ts';
import type { World } from './world.ts';

const FAILURE_CHARS = 300;

/** Gives one result to everyone who is owed it. A turn woken from below reports to the latest sender. */
export function report(world: World, session: Session, outcome: Result, quietFor?: (to: Caller) => boolean): void {
  const { owed, denied, worktree } = session;
  const result: Result = {
    ...outcome,
    ...(denied.length > 0 && { denied }),
    ...(worktree?.changed && { changed_files: worktree.changed }),
    ...(worktree?.ignored && { ignored_files: worktree.ignored }),
    ...((worktree?.changed?.length || worktree?.ignored) && { worktree: session.folder }),
  };
  const event = world.record(session, { type: 'result', result, answers: owed.map(({ message }) => message) });
  Object.assign(session, { owed: [], denied: [], lastResult: event.n });
  session.lastFailure = result.status === 'failed' ? snippet(result.reason ?? '', FAILURE_CHARS) : undefined;
  for (const { message } of owed) world.put(keys.result(message), event.n);

  const passed = session.mode === 'one_off' || session.notifications?.terminal?.[result.status] !== false;
  for (const to of owed.length > 0 ? new Set(owed.map((each) => each.to)) : [session.reportTo]) {
    const theirs = owed.filter((each) => each.to === to);
    if (to === PERSON || !(passed || theirs.some(({ awaited }) => awaited))) continue;
    const answers = theirs.map(({ message }) => message);
    deliver(world, session, world.tree.get(to), { kind: 'result', ...result }, { answers, quiet: quietFor?.(to) });
  }
}
