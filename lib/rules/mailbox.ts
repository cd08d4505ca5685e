import { headBytes, snippet } from '../base/clip.ts';
import { extended } from '../base/extended.ts';
import { type Refusal, refuse } from '../base/refusal.ts';
import type { Checks } from '../records/checks.ts';
import type { Image } from '../records/image.ts';
import { keys } from '../records/keys.ts';
import { kindOf } from '../records/kinds.ts';
import type { Limits } from '../records/limits.ts';
import type { Mail, Message, NoteBody, NoteMail } from '../records/mail.ts';
import type { MovedNote } from '../records/rewind.ts';
import { type Caller, label, PERSON, type Session } from '../records/session.ts';
import { checksOf } from './checks.ts';
import { storeImages } from './images.ts';
import { forSession } from './invocation.ts';
import { move } from './status.ts';
import { titleAfter } from './titles.ts';
import type { World } from './world.ts';

export const UPWARD_BYTES = 16 * 1024;

export function checkSize(text: string, limits: Limits): Refusal | undefined {
  const bytes = Buffer.byteLength(text);
  if (bytes <= limits.max_message_bytes) return undefined;
  return refuse(
    'limit_exceeded',
    `The text is ${bytes} bytes, and limits.max_message_bytes is ${limits.max_message_bytes}. Put it in a file and send the path.`,
  );
}

/** Results and notices are never refused, and do not count. */
export function checkRoom(world: World, to: Session, limits: Limits): Refusal | undefined {
  const counts = (mail: Mail): boolean => mail.kind === 'message' || ['message', 'milestone'].includes(mail.note.kind);
  if (to.unread < limits.max_mailbox || world.mailbox(to).filter(counts).length < limits.max_mailbox) return undefined;
  const message = `${label(to)} has ${limits.max_mailbox} unread messages (limits.max_mailbox). Wait until it has read some.`;
  return refuse('mailbox_full', message);
}

/** In a call, or with an answer that is checked once they have ended. */
function waitsForChildren({ tree }: World, session: Session): boolean {
  const { turn } = session;
  if (!turn) return false;
  if (turn.calls.length > 0) return turn.calls.some(({ state }) => state === 'waiting');
  const { schema, until } = checksOf(session);
  return turn.reply !== undefined && (schema ?? until) !== undefined && tree.activeWithin(session.id) > 1;
}

/** Queues a downward message, and returns its id. */
export function post(
  world: World,
  from: Caller,
  to: Session,
  text: string,
  how: {
    steer?: boolean;
    wait?: boolean;
    checks?: Checks;
    images?: readonly Image[];
    invocation?: Message['invocation'];
  },
): string {
  const id = `${to.id}.${to.mails}`;
  // A person does not queue behind a wait: their message ends it, and joins the turn. One with checks would replace the turn's.
  const endsWait = from === PERSON && !how.checks && waitsForChildren(world, to);
  // A turn that loops would never end, so a message queued behind it would never be read.
  const joins = how.steer || endsWait || to.reason === 'loop';
  to.title = to.parent ? (to.title ?? snippet(text)) : titleAfter(to.title, text);
  const message: Message = {
    kind: 'message',
    id,
    text,
    steer: joins || undefined,
    awaited: how.wait || undefined,
    checks: how.checks,
    invocation: how.invocation && forSession(how.invocation, to),
  };
  enqueue(world, from, to, { ...message, ...storeImages(world, to, how.images) });
  return id;
}

/** Queues a note from below. Its whole text is in the sender's latest event. */
export function deliver(
  world: World,
  from: Session,
  to: Session,
  body: NoteBody,
  how: Pick<NoteMail, 'quiet' | 'answers'> = {},
): void {
  const event = from.events - 1;
  const note = { child_id: from.id, name: from.name, ...cutNote(body, event, UPWARD_BYTES) };
  enqueue(world, from.id, to, { kind: 'note', note, event, ...how });
}

/** Queues a note that was delivered before. It wakes nobody. */
export function deliverAgain(world: World, to: Session, { note, event }: MovedNote): void {
  enqueue(world, note.child_id, to, { kind: 'note', note, event, quiet: true }, true);
}

/** Cuts upward text, leaving the cursor from which `inspect` reads on. An `output` says the same, and cannot be cut. */
export function cutNote<Body extends { text: string; more?: string }>(body: Body, event: number, bytes: number): Body {
  const text = headBytes(body.text, bytes);
  return text.length === body.text.length
    ? body
    : { ...body, text, output: undefined, more: `${event}.${text.length}` };
}

function enqueue(world: World, from: Caller, to: Session, body: Message | NoteMail, again?: true): void {
  const mail: Mail = extended(body, { seq: world.edit(to).mails++, from });
  to.unread = world.mailbox(to, true).push(mail);
  world.insert(keys.mail(to.id, mail.seq), mail);
  world.record(to, {
    type: 'mail',
    from,
    kind: mail.kind === 'note' ? mail.note.kind : 'message',
    ...(again && { again }),
  });
  if (endsWaits(mail)) world.signal(`urgent ${to.id}`);
  const resting = to.status === 'idle' || (to.status === 'running' && !to.turn);
  if (resting && wakes(mail) && !kindOf(to).external) move(world, to, 'wake');
}

/** Removes and returns the mail that `pick` chooses, oldest first. */
export function withdraw(world: World, session: Session, pick: (mail: Mail) => boolean): Mail[] {
  const taken: Mail[] = [];
  const kept: Mail[] = [];
  for (const mail of world.mailbox(session)) (pick(mail) ? taken : kept).push(mail);
  if (taken.length === 0) return taken;
  for (const { seq } of taken) world.put(keys.mail(session.id, seq), undefined);
  world.setMailbox(session, kept);
  world.edit(session).unread = kept.length;
  return taken;
}

/** Runs a rule that may withdraw mail, and puts that mail back. For a reader that can die before it has read. */
export function keepingMail<T>(world: World, session: Session, rule: (world: World) => T): { value: T; taken: Mail[] } {
  const before = world.mailbox(session);
  const value = rule(world);
  const left = new Set(world.mailbox(session));
  const taken = before.filter((mail) => !left.has(mail));
  for (const mail of taken) world.put(keys.mail(session.id, mail.seq), mail);
  world.setMailbox(session, before);
  session.unread = before.length;
  return { value, taken };
}

export function amend(world: World, session: Session, mail: Mail, change: Partial<Message | NoteMail>): void {
  world.put(keys.mail(session.id, mail.seq), Object.assign(mail, change));
}

/** Keeps a session's notes, but stops them from waking it. */
export function hush(world: World, session: Session): void {
  for (const mail of world.mailbox(session))
    if (mail.kind === 'note' && wakes(mail)) amend(world, session, mail, { quiet: true });
}

function wakes(mail: Mail): boolean {
  return mail.kind === 'message' || (!mail.quiet && mail.note.kind !== 'milestone');
}

function endsWaits(mail: Mail): boolean {
  return mail.kind === 'message' ? mail.steer !== undefined : mail.note.kind === 'message' && !mail.quiet;
}

export function hasWakingMail(world: World, session: Session): boolean {
  return world.mailbox(session).some(wakes);
}

/** Whether a running turn would take waking mail at its next step. */
export function hasMailForTurn(world: World, session: Session): boolean {
  return world.mailbox(session).some((mail) => (mail.kind === 'note' ? wakes(mail) : mail.steer !== undefined));
}

export function hasUrgentMail(world: World, session: Session): boolean {
  return world.mailbox(session).some(endsWaits);
}

/** Whether a message still lacks its result. */
export function isOwed(world: World, session: Session, message: string): boolean {
  return (
    session.owed.some((owed) => owed.message === message) ||
    world.mailbox(session).some((mail) => mail.kind === 'message' && mail.id === message)
  );
}
