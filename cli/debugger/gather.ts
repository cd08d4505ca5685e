/** Reads a session's subtree into an archive. Every text passes the supervisor's masks. */

import type { Client } from '../../actors/client/client.ts';
import { accepted, fail } from '../../actors/client/failure.ts';
import { historyPages } from '../../actors/client/history.ts';
import type { Refusal } from '../../lib/base/refusal.ts';
import { printableJson } from '../../lib/base/terminal.ts';
import type { SessionView } from '../../lib/operations/views.ts';
import type { Method, ParamsOf, ResultOf } from '../../lib/protocol/methods.ts';
import type { DiffChoice } from '../../lib/protocol/turn-changes.ts';
import type { HistoryEvent } from '../../lib/records/events.ts';
import { isRequestEvent } from '../../lib/records/request.ts';
import { type ChartName, chartOfKind } from '../chart-names.ts';
import { DRAWINGS } from '../drawings.ts';
import { type Archive, type ArchivedRequests, type ArchivedSession, diffKey, LOG_BYTES } from './archive.ts';

const MOST_EXPORT_MB = 100;
/** The page's own script and styles fit in this. */
const PAGE_BYTES = 500_000;
/** No event is stored in fewer bytes. */
const LEAST_EVENT_BYTES = 100;
/** With more turns that changed files, the sum of the changes is kept only for the last: all sums grow as their square. */
const MOST_SUMS = 20;
const SESSIONS_AT_ONCE = 8;

/** Signatures mean something only to the provider that made them. */
function unsigned(event: HistoryEvent): HistoryEvent {
  return event.type === 'reply' ? { ...event, parts: event.parts.map(({ signed: _signed, ...part }) => part) } : event;
}

/** JSON that can stand in a script element, and be printed to a terminal. */
export function inertJson(value: unknown): string {
  return printableJson(value).replaceAll('<', '\\u003c');
}

class Gatherer {
  private readonly client: Client;
  private readonly id: string;
  private readonly mostMb: number;
  private readonly texts = new Map<string, number>();
  private readonly images = new Map<string, string>();
  private bytes = PAGE_BYTES;

  constructor(client: Client, id: string, mostMb: number) {
    this.mostMb = mostMb;
    this.client = client;
    this.id = id;
  }

  async archive(): Promise<Archive> {
    const at = Date.now();
    const sessions = await this.masked(await this.request('tree', { id: this.id, all: true }));
    this.checkSize(sessions.reduce((sum, { events }) => sum + events * LEAST_EVENT_BYTES, 0));
    const inside = new Set(sessions.map(({ id }) => id));
    const inbox = (await this.request('approvals', {})).filter(({ session_id }) => inside.has(session_id));
    const approvals = await this.masked(
      inbox.map((each) => ({ ...each, ancestry: each.ancestry.filter(({ id }) => inside.has(id)) })),
    );
    const bySession: Archive['bySession'] = {};
    for (let from = 0; from < sessions.length; from += SESSIONS_AT_ONCE) {
      const some = sessions.slice(from, from + SESSIONS_AT_ONCE);
      const read = await Promise.all(some.map(async (each) => [each.id, await this.session(each)]));
      Object.assign(bySession, Object.fromEntries(read));
    }
    const logs: Archive['logs'] = [];
    for (const { id } of await this.request('processes', { id: this.id, all: true }))
      logs.push(await this.masked(await this.request('processLog', { id, from: -LOG_BYTES })));
    const charts: Archive['charts'] = {};
    for (const name of new Set<ChartName>(['lifecycle', ...sessions.map(({ kind }) => chartOfKind(kind))]))
      charts[name] = this.counted(DRAWINGS[name]);
    const [texts, images] = [[...this.texts.keys()], Object.fromEntries(this.images)];
    return { at, sessions, approvals, bySession, texts, images, logs, charts };
  }

  private async session({ id, events: to }: SessionView): Promise<ArchivedSession> {
    const events: HistoryEvent[] = [];
    for await (const page of historyPages(this.client, id, { to }))
      events.push(...(await this.masked(accepted(page).map(unsigned))));
    for (const { hash } of events.flatMap((event) => ('images' in event && event.images) || [])) await this.image(hash);
    const requests = events.some(isRequestEvent) ? await this.requests(id, to) : [];
    const turns = (await this.request('changes', { id })).turns.filter(({ n }) => n < to);
    const choices = turns.flatMap(({ turn }, at): DiffChoice[] =>
      turns.length <= MOST_SUMS || at === turns.length - 1 ? [{ turn }, { turn, so_far: true }] : [{ turn }],
    );
    const diffs: ArchivedSession['diffs'] = {};
    for (let from = 0; from < choices.length; from += MOST_SUMS) {
      const some = choices.slice(from, from + MOST_SUMS);
      const texts = this.counted((await this.request('changes', { id, diffs: some })).diffs);
      for (const [at, choice] of some.entries()) diffs[diffKey(choice)] = texts[at] ?? '';
    }
    return { events, requests, turns: this.counted(turns), diffs };
  }

  private async requests(id: string, to: number): Promise<ArchivedRequests[]> {
    const pages: ArchivedRequests[] = [];
    for (let from: number | undefined = 0; from !== undefined; from = pages.at(-1)?.next) {
      const page = await this.request('requests', { id, from, to });
      // A fork's requests hold images that none of its own events does.
      for (const { image } of page.parts) if (image) await this.image(image.hash);
      pages.push(this.counted({ ...page, parts: page.parts.map((part) => ({ ...part, text: this.text(part.text) })) }));
    }
    return pages;
  }

  private text(text: string): number {
    if (!this.texts.has(text)) this.texts.set(this.counted(text), this.texts.size);
    return this.texts.get(text) as number;
  }

  private async image(hash: string): Promise<void> {
    if (this.images.has(hash)) return;
    this.images.set(hash, '');
    this.images.set(hash, this.counted((await this.request('image', { hash })).data));
  }

  private async request<M extends Method>(method: M, params: ParamsOf<M>): Promise<Exclude<ResultOf<M>, Refusal>> {
    return accepted(await this.client.request(method, params)) as Exclude<ResultOf<M>, Refusal>;
  }

  private async masked<T>(value: T): Promise<T> {
    return this.counted((await this.request('mask', { fields: { value } })).fields.value as T);
  }

  private counted<T>(value: T): T {
    this.bytes += Buffer.byteLength(inertJson(value));
    this.checkSize(this.bytes);
    return value;
  }

  private checkSize(bytes: number): void {
    if (bytes <= this.mostMb * 1e6) return;
    const otherwise = 'Export a session below it, or use --format jsonl, which has no limit.';
    fail('limit_exceeded', `The page of ${this.id} would take more than ${this.mostMb} MB. ${otherwise}`);
  }
}

export function gather(client: Client, id: string, mostMb = MOST_EXPORT_MB): Promise<Archive> {
  return new Gatherer(client, id, mostMb).archive();
}
