import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'uvu';
import * as assert from 'uvu/assert';
import { scanSessions } from '../../../actors/changes/scan-sessions.ts';
import { systemClock } from '../../../lib/base/clock.ts';
import { prefixes } from '../../../lib/records/keys.ts';
import { idFor } from '../../../lib/rules/ids.ts';
import { World } from '../../../lib/rules/world.ts';
import { Ledger } from '../../../lib/state/ledger.ts';
import { openSqlite } from '../../../lib/store/sqlite.ts';

test("many sessions' records take few scans, a few sessions' read no others, and both find just their own", async () => {
  const folder = mkdtempSync(join(tmpdir(), 'brood-spec-'));
  const store = await openSqlite(join(folder, 'store.sqlite'));
  try {
    const all = Array.from({ length: 600 }, (_, serial) => idFor(serial, 7));
    // Two kinds whose names begin alike, and one whose id ends at a dot.
    const kinds = [prefixes.requestSetups, prefixes.workflow, prefixes.results];
    const own = (prefixOf, id) => ['1', '2', 'j/3'].map((rest) => prefixOf(id) + rest);
    const decoys = all.flatMap((id) => [`qt/${id}/1`, `w/${id}/1`, `x/${id}/1`, `q/${id}z/1`]);
    const written = [...decoys, ...kinds.flatMap((prefixOf) => all.flatMap((id) => own(prefixOf, id)))];
    await store.commit(new Map(written.map((key) => [key, '0'])));
    let pages = [];
    const scan = async (prefix, range) => {
      pages.push(await store.scan(prefix, range));
      return pages.at(-1);
    };
    const world = new World({ format: 2, salt: 7, ids: 600, sessions: 600, seq: 0, aliveAt: 0 });
    const ledger = new Ledger(world, { ...store, scan }, systemClock);

    for (const prefixOf of kinds) {
      const check = async (ids) => {
        pages = [];
        const found = await scanSessions(ledger, ids, prefixOf, (key) => key);
        assert.equal(
          [...found],
          ids.map((id) => [id, own(prefixOf, id)]),
        );
      };
      await check(all.slice(100));
      assert.ok(pages.length <= 6, `${pages.length} scans`);
      await check(all.slice(0, 2));
      assert.equal([pages.length, pages.flat().length], [2, 6]);
    }
  } finally {
    await store.close();
    rmSync(folder, { recursive: true });
  }
});

test.run();
