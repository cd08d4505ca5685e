import type { SessionId } from '../../lib/records/session.ts';
import type { Ledger } from '../../lib/state/ledger.ts';

const PAGE_RECORDS = 500;
/** Sessions are scanned one by one up to this number, or up to this share of all that are stored. */
const FEW_SESSIONS = 20;
const SMALL_SHARE = 0.05;
/** A key that is filed under a session: the kind of record, and then the session's id. */
const FILED_KEY = /^(\w+\/)(\w+)/;

/**
 * What `pick` takes from each committed record under each session's prefix, in the order of the keys. A scan is a round
 * trip to the store, so for many sessions all records of that kind are read in pages, and those of others passed over.
 */
export async function scanSessions<Stored, Picked>(
  ledger: Ledger,
  ids: readonly SessionId[],
  prefixOf: (id: SessionId) => string,
  pick: (key: string, record: Stored) => Picked,
): Promise<Map<SessionId, Picked[]>> {
  const found = new Map<SessionId, Picked[]>(ids.map((id) => [id, []]));
  const take = (entries: [string, Stored][]): void => {
    for (const [key, record] of entries) {
      const [, , id = ''] = FILED_KEY.exec(key) ?? [];
      if (key.startsWith(prefixOf(id))) found.get(id)?.push(pick(key, record));
    }
  };
  if (ids.length <= Math.max(FEW_SESSIONS, ledger.world.meta.sessions * SMALL_SHARE)) {
    for (const id of found.keys()) take(await ledger.scan(prefixOf(id)));
    return found;
  }
  const [, kind = ''] = FILED_KEY.exec(prefixOf(ids[0] ?? '')) ?? [];
  for await (const page of ledger.pages<Stored>(kind, PAGE_RECORDS)) take(page);
  return found;
}
