/** A fork starts from its parent's conversation, and sends the same start of a request, so that the cache serves it. */
import type { Fork, History, Session, SessionId } from '../records/session.ts';

const FORKED =
  'You are now a subagent, forked from the agent whose conversation is above. That agent goes on with its own task. Do only what this message asks. Your last reply is all that it gets, so make it complete on its own.';
const IN_WORKTREE =
  "You work in a git worktree, your own copy of the files at the same path: changes reach the user's files only when they are merged.";

/** What a child's record takes from its parent, in place of a copy of the conversation. */
export function forkOf(parent: Session): Pick<Session, 'fork' | 'situation' | 'namesSenders'> {
  const { id, events, contextFrom, hidden, fork, situation } = parent;
  const { parent: above, createdAt, folder } = promptOwner(parent);
  return {
    fork: structuredClone({ id, events, contextFrom, hidden, fork, prompt: { parent: above, createdAt, folder } }),
    situation: structuredClone(situation),
    // The messages above came from others, and its system prompt may not say that it has a parent.
    namesSenders: true,
  };
}

/** The session as its system prompt describes it. */
export function promptOwner(session: Session): Session {
  if (!session.fork) return session;
  const { parent, createdAt, folder } = session.fork.prompt;
  return { ...session, parent, createdAt, folder };
}

/** What that prompt leaves out. It follows the fork's first message. */
export function announceFork({ fork, turns, worktree }: Session): string[] {
  return fork && turns === 1 ? [FORKED, ...(worktree ? [IN_WORKTREE] : [])] : [];
}

/** The sessions whose events it inherits, nearest first. */
export function forkSourcesOf({ fork }: History): Fork[] {
  return fork ? [fork, ...forkSourcesOf(fork)] : [];
}

/** Providers send requests with the same key to the same cache. */
export function cacheKeyOf(session: Session): SessionId {
  return (forkSourcesOf(session).at(-1) ?? session).id;
}
