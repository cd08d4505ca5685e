import { extended } from '../base/extended.ts';
import type { Approval, Grant } from '../records/approval.ts';
import type { EventBody, HistoryEvent } from '../records/events.ts';
import { keys } from '../records/keys.ts';
import type { Mail } from '../records/mail.ts';
import type { BackgroundProcess } from '../records/process.ts';
import type { Session, SessionId } from '../records/session.ts';
import type { UsageLimit } from '../records/usage.ts';
import { idFor } from './ids.ts';
import { Tree } from './tree.ts';

export interface Meta {
  format: number;
  salt: number;
  /** How many ids, sessions and events there have been. */
  ids: number;
  sessions: number;
  seq: number;
  /** How many background processes there have been. */
  processes?: number;
  /** When a supervisor last committed. */
  aliveAt: number;
  /** The latest times at which a supervisor took over from one that had died. */
  restarts?: number[];
  /** How many change records there have been, and the cursor from which commands have had checkpoints. */
  changes?: { count: number; since: number };
  limits?: UsageLimit[];
}

/** What rules have done since it was last taken. */
export interface Changes {
  /** Records by key; undefined deletes. */
  writes: Map<string, unknown>;
  /** The keys among them that the store has never held. */
  inserted: string[];
  events: HistoryEvent[];
  sessions: Set<Session>;
  /** Conditions that someone may be waiting for. */
  signals: Set<string>;
}

export function noChanges(): Changes {
  return { writes: new Map(), inserted: [], events: [], sessions: new Set(), signals: new Set() };
}

/**
 * The state that rules decide on. Rules do no I/O and read no clock: they check, then change this object,
 * and what must be stored or announced collects here as data. A rule that refuses has changed nothing.
 */
export class World {
  readonly tree = new Tree();
  /** By the identity of the call that waits. */
  readonly approvals = new Map<string, Approval>();
  readonly grants = new Map<string, Grant>();
  /** The background processes that run and the latest that have ended, oldest first. */
  readonly processes = new Map<string, BackgroundProcess>();
  /** The sessions that hold a reservation. */
  readonly reserving = new Set<Session>();
  /** The sessions whose turns must wait, because they are being rewound. A restart finishes the rewind first. */
  readonly rewinding = new Set<Session>();
  readonly meta: Meta;
  now = 0;
  /** How often a session has taken an image up, so that a prune can tell whether its scan still holds. */
  imagesHeld = 0;
  /** The texts of requests that have been stored since the latest prune began, by their hashes. */
  readonly storedTexts = new Set<string>();
  private readonly mailboxes = new Map<SessionId, Mail[]>();
  private changes = noChanges();

  constructor(meta: Meta) {
    this.meta = meta;
  }

  /** Marks a session as changed. Its record is stored as it stands when the decision is over. */
  edit(session: Session): Session {
    this.changes.sessions.add(session);
    return session;
  }

  put(key: string, value: unknown): void {
    this.changes.writes.set(key, value);
  }

  /** As `put`, for a key that was never used. If it is deleted before the next commit, the store does no work for it. */
  insert(key: string, value: unknown): void {
    this.put(key, value);
    this.changes.inserted.push(key);
  }

  record(session: Session, body: EventBody): HistoryEvent {
    const place = { session: session.id, n: this.edit(session).events++, seq: ++this.meta.seq, at: this.now };
    const event = extended(body, place);
    this.changes.events.push(event);
    this.put(keys.event(session.id, event.n), event);
    return event;
  }

  signal(condition: string): void {
    this.changes.signals.add(condition);
  }

  mintId(): string {
    return idFor(this.meta.ids++, this.meta.salt);
  }

  /** Lets a later supervisor find the session by id or name without loading every tree. */
  index({ id, name, root }: Session): void {
    this.put(keys.ref(id, id), root);
    if (name) this.put(keys.ref(name, id), root);
  }

  /** Oldest first. Only with `toAdd` is the list the session's own, so that empty mailboxes take no memory. */
  mailbox({ id }: Session, toAdd = false): Mail[] {
    const mailbox = this.mailboxes.get(id) ?? [];
    if (toAdd) this.mailboxes.set(id, mailbox);
    return mailbox;
  }

  setMailbox({ id }: Session, mail: Mail[]): void {
    if (mail.length > 0) this.mailboxes.set(id, mail);
    else this.mailboxes.delete(id);
  }

  takeChanges(): Changes {
    const { changes } = this;
    this.changes = noChanges();
    for (const session of changes.sessions) changes.writes.set(keys.session(session), session);
    return changes;
  }
}
