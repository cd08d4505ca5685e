/** Lists change records, and takes back any set of them. The caller holds `merges.mutex` from the list to the end. */

import { shorten } from '../../lib/authority/paths.ts';
import { isRefusal, type Refusal, refuse } from '../../lib/base/refusal.ts';
import { attempt, listNames } from '../../lib/changes/failure.ts';
import { obstructed } from '../../lib/changes/file-state.ts';
import { planReversal, type ReversalPlan } from '../../lib/checkpoints/plan.ts';
import { changedPaths, fileChanges } from '../../lib/checkpoints/restore.ts';
import type { Undone } from '../../lib/protocol/results.ts';
import { byAge, type ChangeRecord, type PathChange } from '../../lib/records/change.ts';
import { type Caller, label, PERSON, type Session } from '../../lib/records/session.ts';
import { convertFormerRecords, withFormerRecords } from './former-records.ts';
import { applyIntent, type ReversalIntent } from './intents.ts';
import type { Merges } from './merges.ts';
import { changesOf, readRecords, relativeTo } from './records.ts';

/**
 * What to do with changes that a command of someone else may have made. Without a choice they are refused,
 * except that those made while only background processes ran are kept: in a day's work, most are the person's.
 */
export type SharedChoice = 'undo' | 'keep';

export interface Reversal extends ReversalPlan {
  /** The records that it takes back. */
  records: ChangeRecord[];
  /** The changes that stay because only background processes ran, if no choice was made. */
  left: PathChange[];
  /** Changes that may be someone else's, and whose, if no choice was made. */
  shared: { changes: PathChange[]; callers: Caller[] };
}

/** Every record of these sessions, oldest first, reversals and reversed ones included. */
export async function listChangeRecords(merges: Merges, sessions: readonly Session[]): Promise<ChangeRecord[]> {
  const { ledger, recorder } = merges;
  const resting = sessions.filter(({ id }) => ledger.world.tree.activeWithin(id) === 0);
  // A command that was cancelled may still be ending.
  await recorder.ended(new Set(resting.map(({ id }) => id)));
  await recorder.catchUp();
  for (const session of await withFormerRecords(ledger, sessions)) await convertFormerRecords(merges, session);
  return readRecords(
    ledger,
    sessions.map(({ id }) => id),
  );
}

/** Whether a record is a session's own work that has not been taken back. */
export function isStanding({ cause, reversedBy }: ChangeRecord): boolean {
  return cause !== 'reversal' && reversedBy === undefined;
}

/** Works out what taking back `chosen` would do. To take back a reversal, choose its record. No file changes. */
export async function prepareReversal(
  merges: Merges,
  chosen: readonly ChangeRecord[],
  choice?: SharedChoice,
): Promise<Reversal> {
  const { workspace } = merges.services.locations;
  const copies = new Set(chosen.map(({ order, session }) => `${order} ${session}`));
  const others = ({ order, sharedWith = [] }: ChangeRecord): Caller[] =>
    sharedWith.filter((caller) => !copies.has(`${order} ${caller}`));
  const changesIn = (records: readonly ChangeRecord[]): PathChange[] =>
    [...new Map(records.map((each) => [each.order, each])).values()]
      .sort(byAge)
      .flatMap((each) => changesOf(each, workspace));
  const contents = await merges.services.checkpoints.contents();
  const records = chosen.filter((record) =>
    choice ? choice === 'undo' || others(record).length === 0 : !record.background,
  );
  const planned = await planReversal(changesIn(records), contents);
  const blocked = new Set(await obstructed(fileChanges(planned.changes, contents)));
  const affected = new Set([...planned.changes, ...planned.conflicts].map(({ path }) => path));
  const doubtful = choice ? [] : records.filter((record) => others(record).length > 0);
  return {
    ...planned,
    changes: planned.changes.filter(({ path }) => !blocked.has(path)),
    conflicts: [...planned.conflicts, ...reversed(planned.changes.filter(({ path }) => blocked.has(path)))],
    records,
    left: choice ? [] : changesIn(chosen.filter(({ background }) => background)),
    shared: {
      changes: changesIn(doubtful).filter(({ path }) => affected.has(path)),
      callers: [...new Set(doubtful.flatMap(others))],
    },
  };
}

export function reversed(changes: readonly PathChange[]): PathChange[] {
  return changes.map(({ path, before, after }) => ({ path, before: after, after: before }));
}

/** Why a reversal cannot be made, if so. Paths are named from `root`. */
export function whyNotReversible(merges: Merges, { conflicts, shared }: Reversal, root: string): Refusal | undefined {
  const refusal = (changes: PathChange[], why: (names: string) => string): Refusal => {
    const names = changedPaths(relativeTo(root, changes));
    return { ...refuse('merge_conflict', `Nothing was changed: ${why(listNames(names))}`), conflicts: names };
  };
  const nameOf = (id: Caller): string =>
    id === PERSON
      ? 'you, after brood was cut off'
      : `a command of ${label(merges.ledger.world.tree.find(id) ?? { id, name: null })} that ran at the same time`;
  if (shared.changes.length > 0) {
    const who = listNames(shared.callers.map(nameOf));
    const ways = 'Add `--shared undo` to take those changes back too, or `--shared keep` to leave them.';
    return refusal(shared.changes, (names) => `${names} may have been changed by ${who}. ${ways}`);
  }
  if (conflicts.length === 0) return undefined;
  return refusal(conflicts, (names) => `${names} has changed since in the same lines, or cannot be merged.`);
}

/**
 * Makes a planned reversal, or refuses and changes nothing. It is recorded under `session`, with what it replaced, and
 * `job.receipt` is stored in the same commit. `discards` are absolute.
 */
export async function applyReversal(
  merges: Merges,
  session: Session,
  reversal: Reversal,
  job: Omit<ReversalIntent, 'reverses'>,
): Promise<Refusal | undefined> {
  const root = merges.rootOf(session);
  const refusal = whyNotReversible(merges, reversal, root);
  if (refusal) return refusal;
  // The other sessions' copies of a shared record are taken back with it.
  const reverses = reversal.records.flatMap(({ session: own, order, sharedWith = [] }) =>
    [own, ...sharedWith].map((id) => ({ session: id, order })),
  );
  const outcome = await applyIntent(merges, {
    session: session.id,
    by: PERSON,
    folder: merges.folderAt(root),
    paths: relativeTo(root, reversal.changes),
    reversal: { ...job, reverses, discards: job.discards && relativeTo(root, job.discards) },
  });
  return isRefusal(outcome) ? outcome : undefined;
}

export function namesFrom(root: string, paths: readonly string[]): string[] {
  return paths.map((path) => shorten(path, { root })).sort();
}

export async function orRefuse<T extends object>(work: () => Promise<T>): Promise<T | Refusal> {
  const outcome = await attempt('read the files', async () => ({ value: await work() }));
  return 'value' in outcome ? outcome.value : refuse('worktree_failure', outcome.message);
}

/** Files in the worktrees of a session and those below it are named from there, as they will be once merged. */
export function resultOf(merges: Merges, session: Session, reversal: Reversal, discards: PathChange[] = []): Undone {
  const root = merges.rootOf(session);
  let own = [...reversal.changes, ...discards];
  for (const folder of new Set(merges.ledger.world.tree.subtree(session).flatMap((each) => each.folder ?? [])))
    own = relativeTo(folder, own);
  const files = changedPaths(relativeTo(root, own));
  const left = reversal.left.length > 0 ? changedPaths(relativeTo(root, reversal.left)) : undefined;
  return {
    ok: true,
    session_id: session.id,
    files,
    not_kept: namesFrom(root, reversal.notRestored),
    commands: [],
    left,
  };
}
