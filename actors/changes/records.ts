/** Stores and finds change records. */
import { resolve } from 'node:path';
import { shorten } from '../../lib/authority/paths.ts';
import { byAge, type ChangeRecord, type PathChange } from '../../lib/records/change.ts';
import { keys, prefixes } from '../../lib/records/keys.ts';
import type { SessionId } from '../../lib/records/session.ts';
import type { World } from '../../lib/rules/world.ts';
import type { Ledger } from '../../lib/state/ledger.ts';
import { scanSessions } from './scan-sessions.ts';

/** The next `order`. */
export function nextOrder({ meta }: World): number {
  meta.changes ??= { count: 0, since: meta.seq };
  return ++meta.changes.count;
}

export function putRecord(world: World, record: ChangeRecord): void {
  world.put(keys.change(record), record);
}

/** Changes with absolute paths, in the form that a record of `root` holds. */
export function relativeTo(root: string, changes: readonly PathChange[]): PathChange[] {
  return changes.map(({ path, before, after }) => ({ path: shorten(path, { root }), before, after }));
}

/** A record's changes, with absolute paths. */
export function changesOf(record: Pick<ChangeRecord, 'folder' | 'changes'>, workspace: string): PathChange[] {
  return record.changes.map((change) => ({ ...change, path: resolve(record.folder ?? workspace, change.path) }));
}

/** The stored records of these sessions, oldest first. */
export async function readRecords(ledger: Ledger, sessions: readonly SessionId[]): Promise<ChangeRecord[]> {
  await ledger.durable();
  const found = await scanSessions(ledger, sessions, prefixes.changes, (_key, record: ChangeRecord) => record);
  return [...found.values()].flat().sort(byAge);
}
