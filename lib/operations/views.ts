import { describeScope, offerOf } from '../authority/grants.ts';
import type { InterruptReason, Status } from '../base/statuses.ts';
import type { Approval } from '../records/approval.ts';
import type { Effort } from '../records/effort.ts';
import { type KindName, kindName } from '../records/kinds.ts';
import type { Result } from '../records/mail.ts';
import type { PermissionMode, PlanMode } from '../records/modes.ts';
import type { Notifications, RunMode, Session, SessionId, Span } from '../records/session.ts';
import type { Budget, Usage } from '../records/usage.ts';
import type { RunLimits, WorkflowProgress } from '../records/workflow.ts';
import { callIndexIn } from '../rules/calls.ts';
import { effectiveMode, standingMode } from '../rules/effective-mode.ts';
import { nextStep } from '../rules/next-step.ts';
import { planModeOf } from '../rules/plan-mode.ts';
import { subtreeUsage } from '../rules/subtree-usage.ts';
import type { Tree } from '../rules/tree.ts';

export interface WaitingOn {
  kind: 'model' | 'rate_limit' | 'tool' | 'child' | 'thread' | 'budget';
  detail: string;
  since: number;
  /** When it will go on, if that is known. */
  until?: number;
}

/** What only the running supervisor knows about a session. */
export interface Live {
  thread_id: number | null;
  waiting_on?: WaitingOn;
  /** The active state of its machine, as a dotted path. */
  state?: string;
  /** How many background processes of its own are running, if any. */
  processes?: number;
}

/** A session as clients see it. Times are milliseconds since 1970. */
export interface SessionView extends Live {
  id: SessionId;
  name: string | null;
  title?: string;
  parent_id: SessionId | null;
  root_id: SessionId;
  mode: RunMode;
  status: Status;
  since: number;
  reason?: InterruptReason;
  detail?: string;
  /** If it is idle after a turn that failed: the start of the reason. */
  last_failure?: string;
  /** If it is interrupted or has failed: the shell line with which a person moves it on. */
  next?: string;
  model: string;
  effort: Effort;
  permission_mode: PermissionMode;
  effective_permission_mode: PermissionMode;
  /** Set while plan mode holds it to `read_only`, with the effective mode that it would otherwise have. */
  plan_mode?: PlanMode;
  mode_after_plan?: PermissionMode;
  notifications?: Notifications;
  budget?: Budget;
  agent?: string;
  /** The folder of its own worktree. */
  worktree?: string;
  /** Absent for a model's loop. */
  kind?: KindName;
  /** Its kind is `host`. */
  hosted?: boolean;
  /** How far a workflow has come. */
  workflow?: WorkflowProgress;
  /** The phase of its parent, a workflow, that last gave it work. */
  phase?: string;
  /** The limits of a person's run. */
  limits?: RunLimits;
  created_at: number;
  /** Mail that it has not taken yet. */
  unread: number;
  /** The length of its history. */
  events: number;
  /** The events that rewinds have hidden from its model. */
  rewound?: Span[];
  context?: { tokens: number; window: number };
  usage: Usage;
  /** Its own usage, and that of the sessions that are now below it. */
  subtree_usage: Usage;
}

/** A session in whose subtree nothing is active. */
export interface Settled {
  session: SessionView;
  /** Its latest result, unless it is interrupted. */
  result?: Result;
  /** What it had written, if it is. */
  partial?: string;
  /** The sessions below it that are interrupted. */
  interrupted: SessionView[];
  /** The ids of the background processes that still run in its subtree, if any do. */
  processes?: string[];
}

export interface ApprovalView {
  id: string;
  /** A `question` is answered in words. The others are approved or denied. */
  kind: 'approval' | 'question' | 'plan';
  session_id: SessionId;
  tool: string;
  /** The position of the call that waits, in its session's latest reply. Absent if no reply holds it. */
  call_index?: number;
  summary: string;
  /** The exact command or diff, or the whole question or plan. */
  detail: string;
  /** The answers that a question suggests. Any other may be given. */
  options: string[];
  /** The answer to a question, in the result of giving it. */
  answer?: string;
  reason: string;
  /** What an approval lets a command do, in sentences. Empty for other tools. */
  gets: string[];
  /** From the root down to the session that asks. */
  ancestry: { id: SessionId; name: string | null }[];
  /** What "always" would grant, as `--allow` takes it. Null if it cannot be used. */
  always: string[] | null;
  at: number;
}

export function viewSession(tree: Tree, session: Session, live: Live): SessionView {
  const plan = planModeOf(tree, session);
  const kind = kindName(session);
  return {
    id: session.id,
    name: session.name,
    parent_id: session.parent,
    mode: session.mode,
    status: session.status,
    model: session.model,
    effort: session.effort,
    permission_mode: session.permission,
    effective_permission_mode: effectiveMode(tree, session),
    plan_mode: plan,
    mode_after_plan: plan && standingMode(tree, session),
    thread_id: live.thread_id,
    waiting_on: live.waiting_on,
    state: live.state,
    processes: live.processes,
    root_id: session.root,
    title: session.title,
    since: session.since,
    reason: session.reason,
    detail: session.detail,
    last_failure: session.status === 'idle' ? session.lastFailure : undefined,
    next: nextStep(tree, session),
    notifications: session.notifications,
    budget: session.budget,
    agent: session.role?.name,
    worktree: session.worktree && session.folder,
    kind: kind === 'model' ? undefined : kind,
    hosted: kind === 'host' || undefined,
    workflow: session.workflow && { phases: session.workflow.phases, ends_at: session.workflow.ends_at },
    phase: session.phase,
    limits: session.limits,
    created_at: session.createdAt,
    unread: session.unread,
    events: session.events,
    rewound: session.hidden,
    context: session.context,
    usage: session.own,
    subtree_usage: subtreeUsage(tree, session),
  };
}

export function viewApproval(tree: Tree, approval: Approval): ApprovalView {
  const { id, session, tool, summary, detail, reason, gets = [], scopes, offer, at } = approval;
  const { kind = 'approval', options = [], answer } = approval;
  const ancestry = tree.line(tree.get(session)).map(({ id, name }) => ({ id, name }));
  const always = scopes?.length ? offerOf({ scopes, offer }).map(describeScope) : null;
  const shown = { id, kind, session_id: session, tool, summary, detail, options, reason, gets } as const;
  const call_index = callIndexIn(approval.call);
  return {
    ...shown,
    call_index,
    ancestry: ancestry.reverse(),
    always,
    at,
    ...(answer?.text && { answer: answer.text }),
  };
}
