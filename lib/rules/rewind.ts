/** The part of a rewind that changes sessions. It is decided in the commit that records the changed files. */
import type { Mail } from '../records/mail.ts';
import type { MovedNote, Rewind, SessionRewind } from '../records/rewind.ts';
import { PERSON, type Session } from '../records/session.ts';
import { LIFECYCLE_ACTIONS } from './lifecycle-actions.ts';
import { deliverAgain, withdraw } from './mailbox.ts';
import { addNews, removeNews } from './news.ts';
import type { World } from './world.ts';

function isAmong(notes: readonly MovedNote[], mail: Mail): boolean {
  return mail.kind === 'note' && notes.some(({ note, event }) => note.child_id === mail.from && event === mail.event);
}

function rewindSession(world: World, session: Session, change: SessionRewind, redo: Rewind['redo']): void {
  const { conversation, lifecycle, notes, news, base } = change;
  if (conversation) {
    const { hidden, contextFrom, lastResult, situation } = conversation.state;
    if (lastResult !== session.lastResult) session.lastFailure = undefined;
    Object.assign(world.edit(session), { hidden, contextFrom, lastResult, context: undefined, acp: undefined });
    if (session.situation) session.situation.latest = situation;
    world.record(session, { type: 'rewound', turn: conversation.turn, redo });
  }
  // A session whose name has been taken since cannot be reopened, and stays closed.
  if (lifecycle) LIFECYCLE_ACTIONS[lifecycle](world, PERSON, session);
  withdraw(world, session, (mail) => isAmong(notes.remove, mail));
  for (const moved of notes.add) {
    const isThere = world.mailbox(session).some((mail) => isAmong([moved], mail));
    if (!isThere && world.tree.find(moved.note.child_id)) deliverAgain(world, session, moved);
  }
  removeNews(world, session, news.remove);
  for (const text of news.add) addNews(world, session, text);
  if (base && session.worktree?.base === base.from.base)
    world.edit(session).worktree = { ...session.worktree, base: base.to.base, start: base.to.start };
}

export function applyRewind(world: World, { sessions, redo }: Rewind): void {
  for (const change of sessions) {
    const session = world.tree.find(change.id);
    if (session) rewindSession(world, session, change, redo);
  }
}
