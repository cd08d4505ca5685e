import { covers, offerOf } from '../authority/grants.ts';
import { isRefusal, type Refusal, refuse } from '../base/refusal.ts';
import type { Approval, Decision } from '../records/approval.ts';
import { keys } from '../records/keys.ts';
import { outranks } from '../records/modes.ts';
import type { Requirement, Scope } from '../records/requirement.ts';
import type { Session, SessionId } from '../records/session.ts';
import { effectiveMode } from './effective-mode.ts';
import { addRequest, discard, save } from './inbox.ts';
import { acceptPlan, planModeOf } from './plan-mode.ts';
import { resume } from './progress.ts';
import { fitDecision } from './questions.ts';
import { move } from './status.ts';
import type { World } from './world.ts';

export interface ApprovalRequest extends Pick<Approval, 'tool' | 'call' | 'fingerprint' | 'deferred'> {
  requirement: Requirement;
  /** No mode is enough. */
  personOnly?: boolean;
  /** It is repeated if it is cut off, so its approval holds until it has finished. */
  repeatable?: boolean;
  /** Called just before a person would be asked. With true, nobody is asked yet. */
  postpones?(): boolean;
}

/** Authorizes one step of a `subagent` command. Undefined lets it through, and an approval means that it must wait. */
export type Authorizer = (
  request: Pick<ApprovalRequest, 'requirement' | 'personOnly' | 'fingerprint'>,
) => Refusal | Approval | undefined;

export type Verdict =
  { kind: 'run' } | { kind: 'ask'; approval: Approval } | { kind: 'postponed' } | { kind: 'denied'; message: string };

/** For each session. A turn waits for each request, but commands from a shell do not. */
const MOST_PENDING = 16;
const CHANGED: Verdict = {
  kind: 'denied',
  message: 'What the user approved has changed since they saw it, so nothing was done. Look again, then retry.',
};

const same = <T>(a: T, b: T): boolean => JSON.stringify(a) === JSON.stringify(b);

/** Judges one call against the session's effective mode as it is now, its tree's grants, and a person's answer. */
export function authorize(
  world: World,
  session: Session,
  request: ApprovalRequest,
  allowed: readonly Scope[],
): Verdict {
  const { requirement, personOnly, repeatable, postpones, ...identity } = request;
  const mode = effectiveMode(world.tree, session, requirement);
  const earlier = world.approvals.get(request.call);
  if (earlier?.answer?.released) discard(world, earlier);
  const asked = world.approvals.get(request.call);
  if (asked && !asked.answer) return { kind: 'ask', approval: asked };
  if (asked && !repeatable) discard(world, asked);

  if (asked?.answer?.allow === false) {
    return {
      kind: 'denied',
      message: `The user denied this call.${asked.answer.note ? ` Their note: ${asked.answer.note}` : ''}`,
    };
  }
  if (asked && asked.fingerprint !== request.fingerprint) return CHANGED;
  if (!personOnly && !outranks(requirement.mode, mode)) return { kind: 'run' };
  if (mode === 'read_only' && !personOnly) {
    return {
      kind: 'denied',
      message: planModeOf(world.tree, session)
        ? `Refused in plan mode: ${requirement.reason}. Make it part of the plan instead of retrying.`
        : `Refused in read_only mode: ${requirement.reason}. Report what you need instead of retrying.`,
    };
  }
  // A link can be pointed elsewhere while the request waits.
  if (asked) {
    const sameCall = asked.fingerprint || asked.detail === requirement.detail;
    const sameReach = same(asked.scopes, requirement.scopes) && (!asked.gets || same(asked.gets, requirement.gets));
    return sameCall && sameReach ? { kind: 'run' } : CHANGED;
  }
  if (covers([...allowed, ...grantsOf(world, session)], requirement)) return { kind: 'run' };
  if (
    request.deferred &&
    pendingApprovals(world).filter((each) => each.session === session.id).length >= MOST_PENDING
  ) {
    return {
      kind: 'denied',
      message: `${MOST_PENDING} requests of yours are waiting. Let the user answer them first.`,
    };
  }

  if (postpones?.()) return { kind: 'postponed' };
  const { mode: needed, sandboxable, ...shown } = requirement;
  const releasedIn = personOnly ? undefined : sandboxable ? 'auto' : needed;
  return { kind: 'ask', approval: addRequest(world, session, { ...shown, ...identity, releasedIn }) };
}

export function pendingApprovals(world: World): Approval[] {
  return [...world.approvals.values()].filter(({ answer }) => !answer).sort((a, b) => a.at - b.at);
}

/** A session's name does not stand for its request, which may be another than the one that the person has seen. */
function unknownApproval({ tree }: World, id: string, pending: readonly Approval[]): Refusal {
  const own = pending.filter(({ session }) => session === id || tree.get(session).name === id);
  const cause =
    own.length > 0
      ? `"${id}" is a session. Give the id of its request: ${own.map((each) => each.id).join(' or ')}.`
      : `No request "${id}" is pending: it may have been answered.`;
  return refuse('unknown_approval', `${cause} \`brood approvals\` lists them.`);
}

/** A person's answer. The first one wins. Returns every request that it settled. */
export function answerApproval(world: World, id: string, given: Decision): Approval[] | Refusal {
  const pending = pendingApprovals(world);
  const approval = pending.find((each) => each.id === id);
  if (!approval) return unknownApproval(world, id, pending);
  const decision = fitDecision(approval, given);
  if (isRefusal(decision)) return decision;
  const { root } = world.tree.get(approval.session);
  let settled = [approval];
  if (decision.always) {
    if (!approval.scopes) {
      return refuse(
        'invalid_command',
        `No standing grant can cover this call: ${approval.reason}. Approve it once instead.`,
      );
    }
    for (const scope of offerOf(approval)) grant(world, decision.workspace ? null : root, scope);
    const covered = (other: Approval): boolean => covers(grantedTo(world, world.tree.get(other.session).root), other);
    settled = pending.filter((other) => other === approval || covered(other));
  }
  for (const each of settled) settle(world, each, decision);
  return settled;
}

/** After a change of mode: lets the pending calls of a subtree go on if they would no longer have to ask. */
export function releaseAllowed(world: World, top: Session): void {
  const { tree } = world;
  for (const approval of pendingApprovals(world)) {
    const { releasedIn } = approval;
    const session = tree.get(approval.session);
    if (releasedIn && tree.isWithin(session, top.id) && !outranks(releasedIn, effectiveMode(tree, session, approval)))
      settle(world, approval, { allow: true, released: true });
  }
}

function settle(world: World, approval: Approval, decision: NonNullable<Approval['answer']>): void {
  const { id, tool, summary, kind } = approval;
  const session = world.tree.get(approval.session);
  save(world, Object.assign(approval, { answer: decision }));
  const { allow, released } = decision;
  const words = kind && { text: decision.text ?? decision.note };
  const state = allow ? 'approved' : 'denied';
  world.record(session, { type: 'approval', id, state, tool, summary, released, kind, ...words });
  if (kind === 'plan' && allow) acceptPlan(world, session);
  if (approval.deferred && !session.workflow) return;
  // A workflow may have been paused while it waited.
  if (!approval.deferred && session.status === 'awaiting_approval') move(world, session, 'answer');
  // Those in its line that a stop or an old crash paused were waiting for this answer too.
  const paused = world.tree.line(session).findLast(({ reason }) => reason === 'stopped' || reason === 'crashed');
  if (paused) resume(world, paused);
}

/** Drops the requests of a turn for which nothing waits any more, and lets the turn go on. */
export function withdrawRequests(world: World, session: Session): void {
  voidApprovals(world, session, ({ deferred }) => !deferred);
  if (session.status === 'awaiting_approval') move(world, session, 'answer');
}

export function voidApprovals(world: World, session: Session, among = (_: Approval): boolean => true): void {
  for (const approval of world.approvals.values()) {
    if (approval.session !== session.id || !among(approval)) continue;
    const { id, tool, summary, kind, answer } = approval;
    discard(world, approval);
    if (!answer) world.record(session, { type: 'approval', id, state: 'void', tool, summary, kind });
  }
}

/** Drops the answer to a call that ended before it came back for it. */
export function forgetApproval(world: World, call: string): void {
  const approval = world.approvals.get(call);
  if (approval?.answer) discard(world, approval);
}

export function grant(world: World, root: SessionId | null, scope: Scope): void {
  if (grantedTo(world, root).some((held) => same(held, scope))) return;
  const granted = { id: world.mintId(), root, scope };
  world.grants.set(granted.id, granted);
  world.put(keys.grant(granted.id), granted);
}

export function revoke(world: World, id: string): boolean {
  if (!world.grants.delete(id)) return false;
  world.put(keys.grant(id), undefined);
  return true;
}

export function revokeTree(world: World, root: SessionId): void {
  for (const each of world.grants.values()) if (each.root === root) revoke(world, each.id);
}

/** Those of its tree, and what a slash command or a skill allows it for this turn. */
export function grantsOf(world: World, session: Session): Scope[] {
  return [...grantedTo(world, session.root), ...(session.turn?.terms?.allow ?? [])];
}

/** The grants of a tree, with those of the whole workspace. */
export function grantedTo(world: World, root: SessionId | null): Scope[] {
  return [...world.grants.values()]
    .filter((each) => each.root === root || each.root === null)
    .map(({ scope }) => scope);
}
