import type { SessionUpdate } from '@agentclientprotocol/sdk';
import type { Client } from '../../actors/client/client.ts';
import { accepted, BroodError, fail, refusalOf } from '../../actors/client/failure.ts';
import { readHistory } from '../../actors/client/history.ts';
import { type Refusal, refuse } from '../../lib/base/refusal.ts';
import { isUnfinished } from '../../lib/base/statuses.ts';
import type { ApprovalView, SessionView } from '../../lib/operations/views.ts';
import type { Frame } from '../../lib/protocol/feed.ts';
import type { HistoryEvent } from '../../lib/records/events.ts';
import { isHidden } from '../../lib/records/rewind.ts';
import type { SessionId } from '../../lib/records/session.ts';
import { ChildCall } from './child-call.ts';
import type { Editor } from './editor.ts';
import { Inbox } from './inbox.ts';
import type { ShownCall } from './tool-calls.ts';
import { Transcript } from './transcript.ts';
import { stateUpdateOf, TreeOutput } from './tree-output.ts';

/** Without a replay, this many of a busy session's latest events are read, to find its open calls. */
const EVENTS_FOR_OPEN_CALLS = 200;
const CLOSED = refuse('invalid_state', 'The editor has closed this session, or opened it again.');

export interface TreeListener {
  /** The root's view has changed. */
  rootChanged(root: SessionView): void;
  /** A new supervisor, or a new connection to it, serves the tree. */
  reconnected(): void;
}

/** Follows one tree's event stream, and shows each event in the editor once. The stream's cursor carries it over a restart. */
export class FollowedTree {
  readonly output: TreeOutput;
  readonly inbox: Inbox;
  readonly transcript: Transcript;
  private readonly listener: TreeListener;
  private readonly children = new Map<SessionId, Transcript | ChildCall>();
  /** How many of each session's events have been shown or passed over. */
  private readonly seen = new Map<SessionId, number>();
  /** The sessions whose views tell of events that have not come yet, as a snapshot's do after a restart. */
  private readonly behind = new Set<SessionId>();
  private readonly frames: Frame[] = [];
  private readonly waiters = new Set<(trouble?: Refusal) => void>();
  private readonly usageSent = new Map<SessionId, string>();
  private draining = false;
  private unsubscribe = (): void => {};

  constructor(editor: Editor, client: Client, root: SessionId, listener: TreeListener) {
    this.listener = listener;
    this.output = new TreeOutput(editor, client, root);
    this.transcript = new Transcript(this.output, root);
    this.inbox = new Inbox(this.output, {
      callFor: (request) => this.callFor(request),
      prompting: () => this.transcript.prompting,
      changed: () => this.wake(),
    });
  }

  get root(): SessionView {
    const { live, root } = this.output;
    return live.sessions.get(root) ?? fail('unknown_session', `${root} was deleted, or moved below another session.`);
  }

  /** Subscribes, and reads the history up to that point, showing it if `replays`. Later frames wait for `goLive`. */
  async open(replays: boolean): Promise<void> {
    const { output, frames } = this;
    const { client, root, editor, live } = output;
    const eager = editor.can.subagents ? 'tree' : 'root';
    this.unsubscribe = client.subscribe(
      { root, sessions: true, events: 'all', text: true, eager },
      (frame) => this.receive(frame),
      (trouble) => trouble.retryable || this.wake(trouble),
    );
    await this.until(() => frames.length > 0);
    live.apply(frames.shift() as Frame);
    const histories: HistoryEvent[][] = [];
    for (const { id, events: to, status, rewound = [] } of live.sessions.values()) {
      this.seen.set(id, to);
      if (!replays && !isUnfinished(status)) continue;
      const from = replays ? 0 : Math.max(0, to - EVENTS_FOR_OPEN_CALLS);
      histories.push(accepted(await readHistory(client, id, { from, to })).filter(({ n }) => !isHidden(rewound, n)));
    }
    output.phase = replays ? 'replay' : 'silent';
    for (const event of histories.flat().sort((a, b) => a.seq - b.seq)) {
      await output.loadImages(event);
      this.shownAs(event.session).show(event);
      await editor.written;
    }
  }

  goLive(): void {
    const { output } = this;
    const replayed = output.phase === 'replay';
    output.phase = 'live';
    for (const { id, status } of output.live.sessions.values())
      if (!replayed && isUnfinished(status)) output.showState(id, stateUpdateOf(status));
    this.receive({ sessions: [this.root], cursor: 0 }, 'first');
  }

  close(): void {
    this.unsubscribe();
    this.frames.length = 0;
    this.inbox.update([]);
    this.output.phase = 'silent';
    this.wake(CLOSED);
  }

  /** Resolves once `holds`, which is tried after each frame. Rejects if the frames stop, as on `brood stop`. */
  until(holds: () => boolean): Promise<void> {
    return new Promise((resolve, reject) => {
      const check = (trouble?: Refusal): void => {
        try {
          if (trouble) throw new BroodError(trouble);
          if (!holds()) return;
          resolve();
        } catch (error) {
          reject(error);
        }
        this.waiters.delete(check);
      };
      this.waiters.add(check);
      check();
    });
  }

  /** Has each `until` try its condition again, or with `trouble` reject. */
  wake(trouble?: Refusal): void {
    for (const check of [...this.waiters]) check(trouble);
  }

  /** Resolves once the editor has been sent all that the root has done so far. */
  async caughtUp(): Promise<void> {
    const { events } = accepted(await this.output.client.request('session', { id: this.output.root }));
    await this.until(() => (this.seen.get(this.root.id) ?? 0) >= events && this.isCurrent);
  }

  /** The views say no more than the editor has been shown. */
  get isCurrent(): boolean {
    return this.behind.size === 0 && !this.draining && this.output.phase === 'live';
  }

  private receive(frame: Frame, place: 'first' | 'last' = 'last'): void {
    if (place === 'first') this.frames.unshift(frame);
    else this.frames.push(frame);
    if (this.output.phase !== 'live') this.wake();
    else if (!this.draining) void this.drain();
  }

  private async drain(): Promise<void> {
    this.draining = true;
    let trouble: Refusal | undefined;
    for (let frame = this.frames.shift(); frame; frame = this.frames.shift())
      await this.take(frame).catch((error) => {
        trouble = refusalOf(error);
        console.error(error);
      });
    this.draining = false;
    this.wake(trouble);
  }

  private async take(frame: Frame): Promise<void> {
    const { output, behind, seen } = this;
    const { snapshot, sessions = [], events = [] } = frame;
    const { live } = output;
    live.apply(frame);
    if (snapshot) this.startAgain();
    for (const id of snapshot ? [...this.children.keys()] : (frame.removed ?? []))
      if (!live.sessions.has(id)) this.forget(id);
    for (const event of events) {
      if (!live.sessions.has(event.session)) continue;
      const loading = output.loadImages(event);
      if (loading) await loading;
      this.shownAs(event.session).show(event);
      this.inbox.note(event);
      seen.set(event.session, event.n + 1);
    }
    for (const kind of ['thinking', 'text'] as const)
      for (const { session, text, anew } of frame[kind] ?? []) this.transcriptOf(session)?.stream(kind, text, anew);
    for (const { session, index, lines } of frame.output ?? []) this.transcriptOf(session)?.calls.print(index, lines);

    // A session that was moved in brings a history that this stream does not carry.
    for (const { id, events: length } of sessions)
      if (snapshot) behind.add(id);
      else seen.set(id, length);
    for (const id of behind) if ((seen.get(id) ?? 0) >= (live.sessions.get(id)?.events ?? 0)) behind.delete(id);
    for (const session of sessions) this.showView(session);
    if (behind.size === 0) this.inbox.update(live.approvals.filter(({ session_id }) => live.sessions.has(session_id)));
  }

  private startAgain(): void {
    for (const id of this.output.live.sessions.keys()) this.transcriptOf(id)?.restart();
    this.listener.reconnected();
  }

  private showView(session: SessionView): void {
    const { id, context, subtree_usage: usage } = session;
    if (id === this.output.root) this.listener.rootChanged(session);
    if (!context || !this.transcriptOf(id)) return;
    const cost = usage.usd > 0 ? { amount: usage.usd, currency: 'USD' } : undefined;
    const update: SessionUpdate = {
      sessionUpdate: 'usage_update',
      used: Math.round(context.tokens),
      size: context.window,
      cost,
    };
    if (this.usageSent.get(id) !== JSON.stringify(update)) this.output.send(id, update);
    this.usageSent.set(id, JSON.stringify(update));
  }

  private forget(id: SessionId): void {
    const child = this.children.get(id);
    if (child instanceof ChildCall) child.leave();
    else if (child) this.output.showState(id, { state: 'unknown' });
    this.children.delete(id);
  }

  private shownAs(id: SessionId): Transcript | ChildCall {
    const { output, children } = this;
    if (id === output.root) return this.transcript;
    const child = children.get(id) ?? new (output.editor.can.subagents ? Transcript : ChildCall)(output, id);
    children.set(id, child);
    return child;
  }

  private transcriptOf(id: SessionId): Transcript | undefined {
    const shown = id === this.output.root ? this.transcript : this.children.get(id);
    return shown instanceof Transcript ? shown : undefined;
  }

  private callFor({ session_id, call_index }: ApprovalView): ShownCall | undefined {
    return this.transcriptOf(session_id)?.calls.at(call_index);
  }
}
