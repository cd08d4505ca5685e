/** Turns what earlier releases stored for `undo`, with the files' contents inside, into change records. */

import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { shorten } from '../../lib/authority/paths.ts';
import type { FileChange } from '../../lib/changes/file-state.ts';
import type { Contents } from '../../lib/checkpoints/contents.ts';
import { PresentFiles } from '../../lib/checkpoints/plan.ts';
import { keepChanges } from '../../lib/checkpoints/restore.ts';
import type { ChangeRecord, PathChange, PathState } from '../../lib/records/change.ts';
import { keys, prefixes } from '../../lib/records/keys.ts';
import type { Session } from '../../lib/records/session.ts';
import type { Ledger } from '../../lib/state/ledger.ts';
import type { Merges } from './merges.ts';
import { nextOrder, putRecord, relativeTo } from './records.ts';
import { scanSessions } from './scan-sessions.ts';

/** A change that held a secret is only the path of a private file. */
export type FormerChange = FileChange | { withheld: string };

/** What a session did to one file. Its later edits are under a second key, without `before`. */
interface FormerEdit {
  path: string;
  /** The bytes before its first edit in base64, null if there was no file. */
  before: string | null;
  /** The hashes after and before its last edit, which may have failed. */
  after: string;
  prior?: string | null;
  /** Someone else changed the file between two of its edits. */
  mixed?: boolean;
  /** The hash of a secret file, kept in place of `before`. */
  secret?: string | null;
}

export async function recall(stored: readonly FormerChange[]): Promise<FileChange[]> {
  const changes: FileChange[] = [];
  for (const change of stored)
    changes.push('withheld' in change ? JSON.parse(await readFile(change.withheld, 'utf8')) : change);
  return changes;
}

async function changeOf(edit: FormerEdit, contents: Contents): Promise<PathChange> {
  // This keeps the present bytes, which are the edit's result if nobody has changed them.
  const now = await new PresentFiles(contents).stateOf(edit.path);
  const file = (hash: string): PathState => ({ kind: 'file', mode: now?.kind === 'file' ? now.mode : 0o644, hash });
  const first = edit.secret ?? (edit.before === null ? null : await contents.put(Buffer.from(edit.before, 'base64')));
  const last = edit.prior && now?.hash === edit.prior ? edit.prior : edit.after;
  // No file has this hash, so mixed edits are a conflict.
  return { path: edit.path, before: first ? file(first) : null, after: file(edit.mixed ? 'mixed' : last) };
}

export async function convertFormerRecords(merges: Merges, session: Session): Promise<void> {
  const { ledger, services } = merges;
  const parts = await ledger.scan<FormerEdit>(prefixes.formerEdits(session.id));
  const [merged = []] = await ledger.read<FormerChange[]>([keys.formerMerges(session.id)]);
  if (parts.length + merged.length === 0) return;
  const contents = await services.checkpoints.contents();
  const edits = new Map<string, FormerEdit>();
  for (const [, part] of parts) edits.set(part.path, { ...edits.get(part.path), ...part });
  const edited: PathChange[] = [];
  for (const edit of edits.values()) edited.push(await changeOf(edit, contents));
  const root = merges.rootOf(session);
  // The checkout may have been renamed since.
  const moved = (await recall(merged)).map((each) => ({
    ...each,
    path: resolve(root, shorten(each.path, { root: each.root ?? root })),
  }));
  const byCause = { edit: edited, merge: await keepChanges(moved, contents) };
  await contents.sync();
  ledger.decide((world) => {
    for (const [cause, changes] of Object.entries(byCause) as [ChangeRecord['cause'], PathChange[]][]) {
      if (changes.length === 0) continue;
      const where = { folder: merges.folderAt(root), changes: relativeTo(root, changes) };
      putRecord(world, { session: session.id, order: nextOrder(world), turn: 0, seq: 0, cause, ...where });
    }
    for (const key of [...parts.map(([key]) => key), keys.formerMerges(session.id)]) world.put(key, undefined);
  });
}

/** Those of the sessions that have such records. */
export async function withFormerRecords(ledger: Ledger, sessions: readonly Session[]): Promise<Session[]> {
  const ids = sessions.map(({ id }) => id);
  const edits = await scanSessions(ledger, ids, prefixes.formerEdits, (key) => key);
  const merged = await ledger.read<FormerChange[]>(ids.map(keys.formerMerges));
  return sessions.filter(({ id }, at) => edits.get(id)?.length || merged[at]?.length);
}
