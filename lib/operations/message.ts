import { extended } from '../base/extended.ts';
import { isRefusal, type Refusal, refuse } from '../base/refusal.ts';
import { kindOf } from '../records/kinds.ts';
import type { Limits } from '../records/limits.ts';
import { type Caller, label, PERSON, type Session } from '../records/session.ts';
import { checkRoom, checkSize, deliver, post } from '../rules/mailbox.ts';
import { resolve } from '../rules/names.ts';
import { tellOfMessage } from '../rules/news.ts';
import { resume } from '../rules/progress.ts';
import { mayDirect } from '../rules/reach.ts';
import { checkTakesWork } from '../rules/status.ts';
import type { World } from '../rules/world.ts';
import { checksIn } from './checks.ts';
import type { Effect, Facts } from './facts.ts';
import type { Fields } from './schema.ts';

type Send = NonNullable<Fields<'message'>['send']>;
type Milestone = NonNullable<Fields<'message'>['milestone']>;

export function planMessage(world: World, caller: Caller, fields: Fields<'message'>, facts: Facts): Effect | Refusal {
  const { tree } = world;
  const { limits } = facts;
  const { send, milestone } = fields;
  const sender = caller === PERSON ? undefined : tree.get(caller);
  const parent = sender && tree.parent(sender);
  const tooBig = checkSize(send?.content ?? milestone?.detail ?? '', limits);
  if (tooBig) return tooBig;

  if (send && send.id !== 'parent' && send.id !== parent?.id) {
    const target = resolve(tree, caller, send.id);
    if (!isRefusal(target)) return planDownward(world, caller, target, send, facts);
    if (send.id !== parent?.name || target.error_code !== 'unknown_session') return target;
  }
  if (!sender || !parent) {
    return refuse(
      'unknown_session',
      sender ? 'You are a root, and have no parent. Just reply.' : 'Only a child session has a parent.',
    );
  }
  const refusal = checkTakesWork(tree, parent);
  if (refusal) return refusal;
  return send
    ? planUpward(world, sender, parent, send, limits)
    : planMilestone(world, sender, parent, milestone as Milestone, limits);
}

function planDownward(
  world: World,
  caller: Caller,
  to: Session,
  send: Send,
  { limits, images, invocation }: Facts,
): Effect | Refusal {
  const { tree } = world;
  if (to.id === caller) return refuse('unknown_session', 'That is you. Send to a session below you, or to "parent".');
  // Notes that wake nobody can fill an idle session's mailbox, and only a message makes it read them.
  const full = to.status === 'idle' ? undefined : checkRoom(world, to, limits);
  const refusal = mayDirect(tree, caller, to) ?? checkTakesWork(tree, to) ?? full;
  if (refusal) return refusal;
  const misfit = (message: string): Refusal => ({
    ...refuse('invalid_state', `${label(to)} ${message}`),
    status: to.status,
  });
  const { refusesMessages } = kindOf(to);
  if (refusesMessages) return misfit(refusesMessages);
  if (to.mode === 'one_off' && !send.steer) {
    return misfit('is a one-off, which takes only steers. Send it as a steer, or create a persistent session.');
  }
  return () => {
    const message = post(
      world,
      caller,
      to,
      send.content,
      extended(send, { checks: checksIn(send), images, invocation }),
    );
    if (caller === PERSON) tellOfMessage(world, to, send.content, send.steer ? 'steered' : 'messaged');
    if (caller === PERSON && to.status === 'interrupted') resume(world, to);
    return { session: to, message };
  };
}

function planUpward(world: World, from: Session, parent: Session, send: Send, limits: Limits): Effect | Refusal {
  if (send.wait || send.steer) {
    return refuse(
      'invalid_command',
      'wait and steer do not apply to your parent. Leave them out; an answer comes as a new message.',
    );
  }
  return (
    checkRoom(world, parent, limits) ??
    (() => {
      world.record(from, { type: 'sent', text: send.content });
      deliver(world, from, parent, { kind: 'message', text: send.content });
      return { session: parent };
    })
  );
}

function planMilestone(
  world: World,
  from: Session,
  parent: Session,
  { name, detail }: Milestone,
  limits: Limits,
): Effect | Refusal {
  const passed = from.notifications?.milestones?.includes(name) ?? true;
  return (
    (passed ? checkRoom(world, parent, limits) : undefined) ??
    (() => {
      const body = { milestone: name, text: detail ?? '' };
      world.record(from, { type: 'sent', ...body });
      if (passed) deliver(world, from, parent, { kind: 'milestone', ...body });
      return { session: from };
    })
  );
}
