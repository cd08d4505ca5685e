import { contentsToKeep } from '../../lib/checkpoints/eviction.ts';
import type { ChangeRecord, Checkpoint } from '../../lib/records/change.ts';
import { prefixes } from '../../lib/records/keys.ts';
import type { Merges } from './merges.ts';

const PAGE_RECORDS = 200;
/** Past the limit, contents are cut to this share of it, so that it is not passed again at once. */
const SHARE_KEPT = 0.75;

/**
 * Deletes the contents that no record needs, and past the limit the least useful of the others. With `idleToo`, for `prune`, also the
 * copies of the present files, which the next command takes again.
 */
export function freeCheckpoints(merges: Merges, { idleToo }: { idleToo: boolean }): Promise<void> {
  const { ledger, recorder, services } = merges;
  const limits = services.checkpoints.limits();
  return merges.mutex.run(() =>
    recorder.withNeeded(idleToo, async (needed) => {
      const contents = await services.checkpoints.contents();
      const sizeOf = (hash: string): number => contents.sizeOf(hash) ?? 0;
      const over = contents.bytes > limits.totalBytes;
      await contents.keepOnly(async () => {
        const present = await needed();
        await ledger.durable();
        const records: ChangeRecord[] = [];
        for await (const page of ledger.pages<ChangeRecord>(prefixes.changes(), PAGE_RECORDS)) {
          ledger.decide((world) => {
            // A record can be made just after its session was pruned. Only then is every session loaded.
            for (const [key, record] of page)
              if (idleToo && !world.tree.find(record.session)) world.put(key, undefined);
              else records.push(record);
          });
        }
        let room = limits.totalBytes * (over ? SHARE_KEPT : 1);
        for (const hash of present) room -= sizeOf(hash);
        // However large the present files are, records get a quarter.
        room = Math.max(room, limits.totalBytes * (1 - SHARE_KEPT));
        return [...present, ...contentsToKeep(records, room, (hash) => (present.has(hash) ? 0 : sizeOf(hash)))];
      });
      const stored = await ledger.scan<Checkpoint>(prefixes.checkpoints);
      const stale = stored.filter(([, { folder }]) => !recorder.follows(folder));
      ledger.decide((world) => {
        for (const [key] of stale) world.put(key, undefined);
      });
    }),
  );
}
