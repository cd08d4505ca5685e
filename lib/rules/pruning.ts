import { hasEnded, isUnfinished } from '../base/statuses.ts';
import { keys } from '../records/keys.ts';
import type { Session, SessionId } from '../records/session.ts';
import { revoke } from './approvals.ts';
import { forkSourcesOf } from './forks.ts';
import { forgetProcess, runningProcesses } from './processes.ts';
import type { World } from './world.ts';

export interface PruneChoice {
  /** Only sessions that have not changed since this time. */
  before: number;
  /** Also whole trees whose sessions are merely idle. */
  idle: boolean;
  /** Sessions that hold unmerged work. */
  spared: ReadonlySet<SessionId>;
}

/** The tops of the subtrees that may be deleted. A tree with any unfinished work or running process is left whole. */
export function prunable(world: World, { before, idle, spared }: PruneChoice): Session[] {
  const { tree } = world;
  const busy = new Set(
    [...world.approvals.values(), ...runningProcesses(world)].map(({ session }) => tree.get(session).root),
  );
  const tops: Session[] = [];
  const forks = new Map<SessionId, SessionId[]>();
  for (const session of tree.all()) {
    for (const { id } of forkSourcesOf(session)) (forks.get(id) ?? forks.set(id, []).get(id))?.push(session.id);
  }
  const visit = (session: Session, finishedAbove: boolean): void => {
    const finished = finishedAbove || session.status === 'closed' || hasEnded(session.status);
    const parent = tree.parent(session);
    const subtree = tree.subtree(session);
    const inside = new Set(subtree.map(({ id }) => id));
    // A result that nobody has read points into its sender's history.
    const unread =
      parent &&
      tree.line(parent).some((above) => above.unread > 0 && world.mailbox(above).some(({ from }) => inside.has(from)));
    // So does a fork that was moved elsewhere.
    const inherited = subtree.some(({ id }) => forks.get(id)?.some((fork) => !inside.has(fork)));
    const free = !unread && !inherited && subtree.every(({ id, since }) => since < before && !spared.has(id));
    if (free && (finished || (idle && !parent))) tops.push(session);
    else for (const child of tree.children(session.id)) visit(child, finished);
  };
  for (const root of tree.children(null)) {
    if (!busy.has(root.id) && !tree.subtree(root).some(({ status }) => isUnfinished(status))) visit(root, false);
  }
  return tops;
}

/** Deletes a session. `stored` are its records that only a scan can find. Receipts of people's commands stay. */
export function forget(world: World, session: Session, stored: readonly string[]): void {
  const { id, name } = session;
  const mail = world.mailbox(session).map(({ seq }) => keys.mail(id, seq));
  const events = Array.from({ length: session.events }, (_, n) => keys.event(id, n));
  const own = [keys.session(session), keys.ref(id, id), keys.formerMerges(id), ...(name ? [keys.ref(name, id)] : [])];
  for (const key of [...own, ...mail, ...events, ...stored]) world.put(key, undefined);
  for (const grant of world.grants.values()) {
    if (grant.root === id) revoke(world, grant.id);
  }
  for (const process of world.processes.values()) if (process.session === id) forgetProcess(world, process);
  world.setMailbox(session, []);
  world.tree.remove(session);
  world.meta.sessions--;
}
