/** What a session changed in each turn, from the checkpoints alone: the files as they are now play no part. */
import { stepsByPath } from '../../lib/checkpoints/plan.ts';
import { changedPaths } from '../../lib/checkpoints/restore.ts';
import type { ChangedTurn, DiffChoice, TurnChanges } from '../../lib/protocol/turn-changes.ts';
import { type ChangeRecord, type PathChange, samePathState } from '../../lib/records/change.ts';
import type { Session } from '../../lib/records/session.ts';
import type { Ledger } from '../../lib/state/ledger.ts';
import { joinedAt, type Outline, readOutline, type TurnStart } from '../../lib/transcript/outline.ts';
import type { Services } from '../services/services.ts';
import { describe } from './diff.ts';
import { withFormerRecords } from './former-records.ts';
import type { Merges } from './merges.ts';
import { changesOf, readRecords, relativeTo } from './records.ts';
import { listChangeRecords } from './reversal.ts';

const BEFORE_TURNS: TurnStart = { turn: 0, n: 0, seq: 0, at: 0, opening: '' };

/** One change for each path, or several where someone else changed the file between two of the session's. */
function netChanges(records: readonly ChangeRecord[], workspace: string): PathChange[] {
  return [...stepsByPath(records.flatMap((record) => changesOf(record, workspace)))]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .flatMap(([, steps]) => steps)
    .filter(({ before, after }) => !samePathState(before, after) || (after?.kind === 'file' && !after.hash));
}

/** An open view asks every few seconds, and most sessions of a large tree have not changed meanwhile. */
const outlines = new WeakMap<Session, { events: number; outline: Outline }>();

async function outlineOf(ledger: Ledger, session: Session): Promise<Outline> {
  const { events } = session;
  const known = outlines.get(session);
  const outline = known?.events === events ? known.outline : await readOutline(ledger, session);
  outlines.set(session, { events, outline });
  return outline;
}

/** Leaves out what a session changed before it was moved into the subtree. */
async function madeWithin(ledger: Ledger, subtree: Session[], records: ChangeRecord[]): Promise<ChangeRecord[]> {
  const { tree } = ledger.world;
  const makers = new Set(records.map(({ session }) => session));
  const concerned = new Set(subtree.flatMap((each) => (makers.has(each.id) ? tree.line(each) : [])));
  const read: Outline[] = [];
  for (const each of subtree) if (concerned.has(each)) read.push(await outlineOf(ledger, each));
  const joined = joinedAt(read, new Set(subtree.map(({ id }) => id)));
  return records.filter(({ session, seq }) => seq >= (joined.get(session) ?? 0));
}

export interface ChangeSource {
  ledger: Ledger;
  services: Pick<Services, 'locations' | 'checkpoints'>;
  /** Without a supervisor there is none, and the records are read as they are stored. */
  merges?: Merges;
}

async function recordsOf({ ledger, merges }: ChangeSource, sessions: Session[]): Promise<ChangeRecord[]> {
  if (merges) return merges.mutex.run(() => listChangeRecords(merges, sessions));
  if ((await withFormerRecords(ledger, sessions)).length > 0)
    throw new Error(
      'An earlier release recorded some, and only a supervisor converts them. Reload the page to start one.',
    );
  return readRecords(
    ledger,
    sessions.map(({ id }) => id),
  );
}

export async function turnChanges(
  source: ChangeSource,
  session: Session,
  choices: readonly DiffChoice[],
): Promise<TurnChanges> {
  const { ledger, services } = source;
  const { workspace } = services.locations;
  const root = session.folder ?? workspace;
  const subtree = ledger.world.tree.subtree(session);
  const inside = new Set(subtree.map(({ id }) => id));
  const all = await recordsOf(source, subtree);
  const reversedAt = new Map(all.flatMap(({ cause, order, seq }) => (cause === 'reversal' ? [[order, seq]] : [])));
  // Work in a worktree below it counts once it is merged. Sessions that may have made the same change each have a copy.
  const here = all.filter(({ cause, folder }) => cause !== 'reversal' && folder === session.folder);
  const records = [
    ...new Map((await madeWithin(ledger, subtree, here)).map((record) => [record.order, record])).values(),
  ];
  if (records.length === 0) return { turns: [], diffs: choices.map(() => '') };

  const starts = [BEFORE_TURNS, ...(await outlineOf(ledger, session)).turns];
  const byTurn = new Map<TurnStart, ChangeRecord[]>();
  for (const record of records) {
    const start = starts.findLast(({ seq }) => seq <= record.seq) ?? BEFORE_TURNS;
    if (!byTurn.get(start)?.push(record)) byTurn.set(start, [record]);
  }
  const changed = starts.filter((start) => byTurn.has(start));
  const turns = changed.map((start): ChangedTurn => {
    const own = byTurn.get(start) ?? [];
    return {
      turn: start.turn,
      n: start.n,
      opening: start.opening,
      files: changedPaths(relativeTo(root, netChanges(own, workspace))),
      checkpoints: own.length,
      taken_back: own.filter(({ reversedBy }) => reversedBy !== undefined).length,
      shared: own.some(({ sharedWith }) => sharedWith?.some((other) => !inside.has(other))),
    };
  });

  const diffs: string[] = [];
  for (const { turn, so_far } of choices) {
    const begun = starts.findLast((start) => start.turn <= turn) ?? BEFORE_TURNS;
    const stood = ({ reversedBy = 0 }: ChangeRecord): boolean => (reversedAt.get(reversedBy) ?? Infinity) > begun.seq;
    const chosen = changed
      .filter((start) => (so_far ? start.turn <= turn : start.turn === turn))
      .flatMap((start) => byTurn.get(start) ?? []);
    diffs.push(await describe(services, session, netChanges(chosen.filter(stood), workspace), root));
  }
  return { turns, diffs };
}
