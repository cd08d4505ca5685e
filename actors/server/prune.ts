import { isRefusal, refuse } from '../../lib/base/refusal.ts';
import { isActive } from '../../lib/base/statuses.ts';
import { attempt } from '../../lib/changes/failure.ts';
import type { ParamsOf, ResultOf } from '../../lib/protocol/methods.ts';
import { type MethodReceipt, putReceipt, type ReceiptSlot } from '../../lib/protocol/receipts.ts';
import type { Pruned } from '../../lib/protocol/results.ts';
import { keys, prefixes } from '../../lib/records/keys.ts';
import { type RequestSetup, textsOf } from '../../lib/records/request.ts';
import { label, PERSON, type Session, type SessionId } from '../../lib/records/session.ts';
import { forget, prunable } from '../../lib/rules/pruning.ts';
import type { World } from '../../lib/rules/world.ts';
import type { Ledger, LogEntry } from '../../lib/state/ledger.ts';
import { inheritedRecords } from '../changes/inherited-records.ts';
import type { Merges } from '../changes/merges.ts';
import { putRecord } from '../changes/records.ts';
import { scanSessions } from '../changes/scan-sessions.ts';
import { lineOf } from '../feed/affected.ts';
import {
  discardFolder,
  removeFolder,
  removeTempAndOutput,
  scratchFolder,
  sessionsWithScratch,
} from '../services/scratch.ts';
import { sandboxState } from '../services/shell.ts';
import { type Context, type Lookup, sessionFor } from './context.ts';
import { pruneImages } from './images.ts';
import { once } from './once.ts';

const PAGE_RECORDS = 2000;
const SCANNED_PREFIXES = [
  prefixes.results,
  prefixes.changes,
  prefixes.formerEdits,
  prefixes.workflow,
  prefixes.requestSetups,
  (id: SessionId): string => `${prefixes.receipts}${id}/`,
];

type PruneContext = Context<Lookup | 'services' | 'feed' | 'view' | 'merges'>;

/** Deletes finished sessions for good. */
export async function prune(context: PruneContext, params: ParamsOf<'prune'>): Promise<ResultOf<'prune'>> {
  const { ledger, loader, services } = context;
  const { operation, ids, olderThanMs, idle, dryRun } = params;
  const command = { prune: ids ?? null, olderThanMs, idle };
  await loader.everything();
  const outcome = await once(ledger, dryRun ? undefined : operation, command, async (slot) => {
    const merges = await context.merges();
    return merges.mutex.run(() => chooseAndForget(context, merges, params, slot));
  });
  if (isRefusal(outcome) || dryRun || context.storeProblem) return outcome;
  // This comes after the commit, and is safe to repeat, so a retry finishes what a crash cut off.
  for (const { id } of outcome.sessions) await removeFolder(scratchFolder(services.locations, id));
  if (!ids || outcome.sessions.length > 0) await freeSpace(context, await context.merges(), !ids);
  await pruneImages(ledger);
  await pruneRequestTexts(ledger);
  if (outcome.sessions.length === 0) return outcome;
  await pruneLog(ledger);
  await pruneAnswers(ledger, operation && keys.receipt(PERSON, operation));
  return outcome;
}

/** Deletes the checkpoints that no session needs. With `sharedToo`, also commands' package caches, and what a kill left. */
async function freeSpace({ ledger, services }: PruneContext, merges: Merges, sharedToo: boolean): Promise<void> {
  const { locations } = services;
  const failure = await attempt('free the checkpoints', () => merges.freeCheckpoints({ idleToo: true }));
  if (failure) console.error(failure.message);
  if (!sharedToo) return;
  for (const id of await sessionsWithScratch(locations))
    if (id !== PERSON && !ledger.world.tree.find(id)) await removeFolder(scratchFolder(locations, id));
  if (!ledger.world.tree.all().some(({ status }) => isActive(status))) await discardFolder(sandboxState(locations));
}

async function chooseAndForget(
  context: PruneContext,
  merges: Merges,
  params: ParamsOf<'prune'>,
  slot?: ReceiptSlot,
): Promise<ResultOf<'prune'>> {
  const { ledger, services, feed, view, storeProblem } = context;
  const { world } = ledger;
  const { asOf = ledger.clock.now(), olderThanMs = 0, idle = false, dryRun = false } = params;
  const before = asOf + 1 - olderThanMs;
  const named = await Promise.all((params.ids ?? []).map((id) => sessionFor(context, id)));
  const refusal = named.find(isRefusal);
  if (refusal) return refusal;

  const within = (session: Session): boolean => (named as Session[]).some(({ id }) => world.tree.isWithin(session, id));
  const spared = new Set(params.ids ? world.tree.all().flatMap((session) => (within(session) ? [] : session.id)) : []);
  const candidates = (): Session[] =>
    prunable(world, { before, idle, spared }).flatMap((top) => world.tree.subtree(top));
  const kept: Pruned['kept'] = [];
  const keep = ({ id, name }: Session, reason: string): void => {
    kept.push({ id, name, reason });
    spared.add(id);
  };
  // A session that was moved away may still work in a worktree, or have work to merge into it.
  const spareUsed = (): void => {
    const going = new Set(candidates());
    const staying = world.tree.all().filter((session) => session.folder && !going.has(session));
    const users = new Map(staying.flatMap((each) => [each.folder, merges.targetOf(each)].map((at) => [at, each])));
    const count = spared.size;
    for (const session of going) {
      const user = session.worktree && users.get(session.folder);
      if (user) keep(session, `${label(user)} uses its worktree`);
    }
    if (spared.size > count) spareUsed();
  };
  for (const session of candidates().filter(({ worktree }) => worktree)) {
    const reason = await merges.whyKeep(session);
    if (reason) keep(session, reason);
  }
  const orphans = (params.orphans ?? !params.ids) ? await merges.sweep(dryRun) : [];
  spareUsed();
  const chosen = candidates();
  if (dryRun) return { ok: true, dry_run: true, sessions: chosen.map(view), kept, orphans };
  if (storeProblem) {
    for (const session of chosen) {
      await removeTempAndOutput(services.locations, session);
      await merges.release(session);
    }
    const freed = chosen.length > 0 ? " The chosen sessions' files were deleted, and their records remain." : '';
    return refuse('store_failure', storeProblem + freed);
  }

  const chosenIds = new Set(chosen.map(({ id }) => id));
  const survivors = new Set(chosen.flatMap(({ root }) => (chosenIds.has(root) ? [] : root)));
  const survivingTrees = world.tree.all().filter(({ root }) => survivors.has(root));
  const records = await (await import('../changes/reversal.ts')).listChangeRecords(merges, survivingTrees);
  await ledger.durable();
  const eventCounts = new Map(chosen.map((session) => [session, session.events]));
  const stored = await storedKeys(ledger, [...chosenIds]);
  // A session that has changed since it was chosen stays.
  for (const session of candidates()) if (eventCounts.get(session) !== session.events) spared.add(session.id);
  spareUsed();
  const gone = candidates();
  const result: Pruned = { ok: true, dry_run: false, sessions: gone.map(view), kept, orphans };
  ledger.decide(() => {
    for (const record of inheritedRecords(world.tree, gone, records)) putRecord(world, record);
    for (const session of gone.reverse()) forget(world, session, stored.get(session.id) ?? []);
    // A title and a detail quote the session, and nothing that it said may outlive it.
    const sessions = result.sessions.map(({ title: _title, detail: _detail, ...rest }) => rest);
    putReceipt(world, slot, { result: { ...result, sessions } });
  });
  const survivingAbove = gone.flatMap(({ parent }) => lineOf(world.tree, parent));
  for (const session of [...gone, ...survivingAbove]) feed.touch(session);
  await ledger.durable();
  for (const session of gone) await merges.release(session);
  return result;
}

/** Each session's keys that only a scan can find. */
async function storedKeys(ledger: Ledger, ids: readonly SessionId[]): Promise<Map<SessionId, string[]>> {
  const stored = new Map<SessionId, string[]>();
  for (const prefixOf of SCANNED_PREFIXES)
    for (const [id, found] of await scanSessions(ledger, ids, prefixOf, (key) => key))
      stored.set(id, found.concat(stored.get(id) ?? []));
  return stored;
}

/** Applies a rule to each record under a prefix, with one commit for each page. */
async function forEachRecord<T>(
  ledger: Ledger,
  prefix: string,
  rule: (world: World, key: string, record: T) => void,
): Promise<void> {
  for await (const page of ledger.pages<T>(prefix, PAGE_RECORDS)) {
    ledger.decide((world) => {
      for (const [key, record] of page) rule(world, key, record);
    });
    await ledger.durable();
  }
}

/** Deletes the system prompts and tool definitions that only deleted sessions were sent. */
async function pruneRequestTexts(ledger: Ledger): Promise<void> {
  const { storedTexts } = ledger.world;
  // A setup that is stored from here on may be missed by the scan, but it stores its texts again, and notes them.
  storedTexts.clear();
  await ledger.durable();
  const needed = new Set<string>();
  await forEachRecord<RequestSetup>(ledger, prefixes.requestSetups(), (_world, _key, setup) => {
    for (const hash of textsOf(setup)) needed.add(hash);
  });
  await forEachRecord(ledger, prefixes.requestTexts, (world, key) => {
    const hash = key.slice(prefixes.requestTexts.length);
    if (!needed.has(hash) && !storedTexts.has(hash)) world.put(key, undefined);
  });
}

/** Drops the commits that concern only deleted sessions from the event stream. */
function pruneLog(ledger: Ledger): Promise<void> {
  return forEachRecord<LogEntry>(ledger, prefixes.log, (world, key, entry) => {
    if (!entry.some(([id]) => world.tree.find(id))) world.put(key, undefined);
  });
}

/** Empties the receipts of earlier prunes, and those about deleted sessions, which quote commands and diffs. */
function pruneAnswers(ledger: Ledger, ownReceipt?: string): Promise<void> {
  return forEachRecord<MethodReceipt>(
    ledger,
    `${prefixes.receipts}${PERSON}/`,
    (world, key, { command, session, result }) => {
      if (result !== undefined && key !== ownReceipt && !world.tree.find(session ?? '')) world.put(key, { command });
    },
  );
}
