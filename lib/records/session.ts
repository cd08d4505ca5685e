import type { Ending, InterruptReason, Status } from '../base/statuses.ts';
import type { AgentConsent, AgentSession, OpenPrompt } from './acp.ts';
import type { AttachedText } from './attached-text.ts';
import type { Checking, Checks } from './checks.ts';
import type { Effort } from './effort.ts';
import type { CallHooks, SessionHooks } from './hooks.ts';
import type { OwnCall, TurnTerms } from './invocation.ts';
import type { KindName } from './kinds.ts';
import type { PermissionMode } from './modes.ts';
import type { ReplyContent } from './parts.ts';
import type { Situation } from './situation.ts';
import type { StoredToolResult } from './tool-result.ts';
import type { RuleList } from './tool-rule.ts';
import type { Amount, Budget, Usage } from './usage.ts';
import type { RunLimits, Workflow } from './workflow.ts';

export type SessionId = string;
export type RunMode = 'one_off' | 'persistent';

/** Who gives a command: a session's id, or `PERSON`, which no id can equal. */
export type Caller = string;
export const PERSON = 'person';

export interface Notifications {
  terminal?: Partial<Record<Ending, boolean>>;
  milestones?: string[];
}

/** A message that was taken from the mailbox and has no result yet. */
export interface Owed {
  message: string;
  to: Caller;
  awaited?: boolean;
}

/** `started`: an effect may have happened. `waiting`: a `subagent` call was decided and waits for its child. */
export interface OpenCall {
  tool: string;
  state: 'pending' | 'started' | 'waiting' | 'done';
  hooks?: CallHooks;
  /** It has run, and the model gets this once its `PostToolUse` hooks have. */
  result?: StoredToolResult;
  /** It began to apply a patch, which a model may also send as a shell command. */
  patches?: true;
}

export interface TurnOutcome {
  /** A hook dropped the message that this answers, so no event holds its text. This is a digest of it. */
  undelivered?: string;
  status: Ending;
  text: string;
  reason?: string;
  /** The answer, parsed, if it has passed a schema. */
  output?: unknown;
  /** With `until`: the files of its tests that the session changed. */
  changed_tests?: string[];
}

export interface Turn {
  startedAt: number;
  /** The calls of the latest reply. */
  calls: OpenCall[];
  /** The end of the latest text, for a turn that is cut short. */
  partial: string;
  /** Held against budgets while a request is in flight. */
  reserved?: Amount;
  /** The most that its last request would have cost, if a budget refused it. Without a known price it has no `usd`. */
  unaffordable?: { tokens: number; usd?: number };
  /** How the latest reply ended. It is dropped when the model is reminded, and so is to be asked again. */
  reply?: Pick<ReplyContent, 'finish' | 'reason'> & { empty: boolean };
  /** How many replies it has had. Only a role with `maxTurns` counts them. */
  replies?: number;
  /** How many replies in a row were empty, malformed or cut off. */
  badReplies?: number;
  /** How many of the latest in a row were empty. */
  emptyReplies?: number;
  /** What the slash commands and skills of this turn have set, and the calls that they still have to make. */
  terms?: TurnTerms;
  queuedCalls?: OwnCall[];
  /** `calls` are such calls, and not a model's. */
  ownCalls?: boolean;
  /** A person asked for a compaction, and for nothing else. */
  onlyCompacts?: boolean;
  /** Those that came with its message, in place of the session's own. */
  checks?: Checks;
  checking?: Checking;
  /** The command of a script that `calls` holds, and the first event that could be its result. */
  scriptCall?: { identity: string; from: number };
  /** To another agent, and how many of those in a row have been cut off. */
  prompt?: OpenPrompt;
  cutOffs?: number;
  /** The turn has ended so, and only its report is left. */
  outcome?: TurnOutcome;
}

/** What an agent file gave a session. It is copied, so that editing the file changes no running child. */
export interface Role {
  name: string;
  prompt: string;
  /** The most model requests in one turn. */
  maxTurns?: number;
}

/** Tool names, which may end in `*`. */
export interface ToolFilter {
  only?: string[];
  except?: string[];
  rules?: RuleList[];
}

export interface Worktree {
  /** The folder that it was made from and merges into. */
  from: string;
  base: string;
  /** The session whose files it started from, if `create` named one. */
  source?: SessionId;
  /** A commit of the files that it started from, if those held another worktree's changes since `base`. */
  start?: string;
  changed?: string[];
  /** Files that git ignores and a command made, which a merge leaves behind. */
  ignored?: string[];
  /** It is being replaced by a fresh one. Until that is done, its files mean nothing. */
  renewing?: boolean;
}

/** The events numbered `from` up to `to`. */
export interface Span {
  from: number;
  to: number;
}

/** Which events a session has, and which of them its model sees. */
export type History = Pick<Session, 'id' | 'events' | 'contextFrom' | 'hidden' | 'fork'>;

/** A parent's history as it stood when a child was forked from it, and what its system prompt said of it. */
export interface Fork extends History {
  prompt: Pick<Session, 'parent' | 'createdAt' | 'folder'>;
}

/** The stored record of a session. Its size does not grow with its history, but for a span for each rewind. */
export interface Session {
  id: SessionId;
  name: string | null;
  /** The gist of its first task. */
  title?: string;
  parent: SessionId | null;
  root: SessionId;
  mode: RunMode;
  /** Its place in the order of creation. */
  serial: number;
  createdAt: number;
  /** Read both through `kindOf`. */
  kind?: KindName;
  hosted?: boolean;

  status: Status;
  since: number;
  reason?: InterruptReason;
  detail?: string;
  /** Which `close` archived it, and how it stood then. */
  archived?: { by: string; status: Status };
  /** Work begun under an earlier number is ignored. */
  incarnation: number;

  model: string;
  effort: Effort;
  permission: PermissionMode;
  /** A person set `permission` above the parent's. */
  raised?: boolean;
  /** A person set it to plan mode. */
  planning?: true;
  /** The mode and budget that a person set, which no model may exceed. */
  ceiling?: PermissionMode;
  budgetCeiling?: Budget;
  budget?: Budget;
  notifications?: Notifications;
  checks?: Checks;
  fork?: Fork;
  role?: Role;
  /** From its own agent file and those of the sessions that created it. */
  toolFilters?: ToolFilter[];
  hooks?: SessionHooks;
  /** The worktree that it works in, its own or an ancestor's. */
  folder?: string;
  worktree?: Worktree;

  turn?: Turn;
  owed: Owed[];
  /** The calls refused since its last result. */
  denied: string[];
  /** The sender of its latest downward message. */
  reportTo: Caller;
  /** How a one-off's last turn ended, while it waits for descendants. */
  held?: TurnOutcome;
  /** The event that holds its latest result. */
  lastResult?: number;
  /** If that result is a failure: the start of its reason. */
  lastFailure?: string;

  /** How many events, mails, replies and turns it has had. */
  events: number;
  mails: number;
  steps: number;
  turns: number;
  unread: number;
  /** The first event that its model still sees. */
  contextFrom: number;
  /** The events that rewinds have hidden from its model. They stay in the history. Spans may overlap. */
  hidden?: Span[];
  /** What its system prompt says, and what it was told last if that was something else. */
  situation?: { first: Situation; latest?: Situation };
  /** What people did that it has not been told yet, and how many older items there was no room for. */
  news?: { items: string[]; dropped: number };
  /** The commands that a person has run in its chat since their last message. */
  userCommands?: AttachedText[];
  /** It has had a message from someone other than its parent (for a root, a person), so each now names its sender. */
  namesSenders?: boolean;
  /** What the person was last told of tools that its provider does not take. */
  toolsLeftOut?: string;
  context?: { tokens: number; window: number };

  own: Usage;
  /** Its own use and that of its descendants, while they were below it. */
  total: Usage;
  /** On a root: the end of the provider's limit that people were last told of. */
  toldOfLimit?: number;
  /** On a root, and on a person's run: what counts against `max_children` and `max_requests`. */
  counters?: { children: number; requests: number };
  /** On a workflow that a person started, as a root or as a slash command. */
  limits?: RunLimits;
  workflow?: Workflow;
  acp?: AgentSession;
  consent?: AgentConsent;
  /** On a workflow's agent: the phase that last gave it work. */
  phase?: string;
  /** On one that a script does not wait for: the key of the call that started it. */
  startedBy?: string;
  /** On one that was interrupted when a new pass began. It goes on only once the script asks for it again. */
  unclaimed?: boolean;
}

export function label(session: Pick<Session, 'id' | 'name'>): string {
  return session.name ? `${session.name} (${session.id})` : session.id;
}
