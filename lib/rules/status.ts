import type { AnyStateNode, StateValue } from 'xstate';
import { type Refusal, refuse } from '../base/refusal.ts';
import { hasEnded, type InterruptReason, isActive, type Move, type Status } from '../base/statuses.ts';
import { keys } from '../records/keys.ts';
import { kindOf } from '../records/kinds.ts';
import { label, type Session } from '../records/session.ts';
import { lifecycleMachine } from './lifecycle-machine.ts';
import type { Tree } from './tree.ts';
import type { World } from './world.ts';

const answers = new Map<string, Status | undefined>();

/** The status that the lifecycle machine gives for a move, if it allows it. */
export function statusAfter(session: Session, type: Move): Status | undefined {
  const { status, mode, archived } = session;
  const { replays } = kindOf(session);
  const question = `${status} ${mode} ${replays} ${archived?.status} ${type}`;
  if (!answers.has(question)) {
    const value = pathTo(lifecycleMachine.root, status) as StateValue;
    const from = lifecycleMachine.resolveState({ value, context: { mode, replays, was: archived?.status } });
    // Each transition of this machine has one leaf as its target, and no action.
    answers.set(
      question,
      lifecycleMachine.getTransitionData(from, { type })[0]?.target?.[0]?.key as Status | undefined,
    );
  }
  return answers.get(question);
}

/** The only writer of `status`. */
export function move(
  world: World,
  session: Session,
  type: Move,
  why?: { reason?: InterruptReason; detail?: string },
): void {
  const from = session.status;
  const to = statusAfter(session, type);
  if (!to) throw new Error(`Session ${session.id} cannot ${type} while ${from}.`);
  Object.assign(world.edit(session), { status: to, since: world.now, reason: why?.reason, detail: why?.detail });
  world.record(session, { type: 'status', move: type, from, to, ...why });
  if (isActive(from) === isActive(to)) return;

  const { tree } = world;
  tree.countActive(session, isActive(to) ? 1 : -1);
  const active = tree.activeWithin(session.root);
  if (active === (isActive(to) ? 1 : 0)) world.put(keys.working(session.root), active > 0 ? true : undefined);
  for (const { id, turn } of tree.line(session)) {
    if (tree.activeWithin(id) === 0) world.signal(id);
    else if (tree.activeWithin(id) === 1 && turn?.calls.length === 0) world.signal(`alone ${id}`);
  }
}

/** No work goes to a closed or finished session, nor to one below it. */
export function checkTakesWork(tree: Tree, session: Session): Refusal | undefined {
  const dead = tree.line(session).findLast(({ status }) => status === 'closed' || hasEnded(status));
  if (!dead) return undefined;
  const subject = dead === session ? label(dead) : `${label(session)} is below ${label(dead)}, which`;
  const instead = {
    closed: 'Reopen it first.',
    failed: 'Resume it, or create a new session.',
  }[dead.status as string];
  const state = dead.status === 'closed' ? 'is closed' : `is a one-off that has ended (${dead.status})`;
  const advice = instead ?? 'Create a new session; a persistent one takes follow-ups.';
  return { ...refuse('invalid_state', `${subject} ${state}. ${advice}`), status: session.status };
}

function pathTo(node: AnyStateNode, leaf: string): StateValue | undefined {
  if (node.states[leaf]) return leaf;
  for (const child of Object.values(node.states)) {
    const below = pathTo(child, leaf);
    if (below) return { [child.key]: below };
  }
  return undefined;
}
