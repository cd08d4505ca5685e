import { type Refusal, refuse } from '../base/refusal.ts';
import { hasPrice } from '../providers/catalog.ts';
import type { Model } from '../providers/exchange.ts';
import type { Effort } from '../records/effort.ts';
import type { HookFile } from '../records/hooks.ts';
import type { Image } from '../records/image.ts';
import type { Invocation } from '../records/invocation.ts';
import type { KindName } from '../records/kinds.ts';
import type { Limits } from '../records/limits.ts';
import type { PermissionMode } from '../records/modes.ts';
import type { Role, Session, ToolFilter, Worktree } from '../records/session.ts';
import type { ToolRule } from '../records/tool-rule.ts';
import type { Budget } from '../records/usage.ts';
import type { Script } from '../records/workflow.ts';
import { unpriced } from '../rules/reservations.ts';

/** What a decision needs from outside the tree. It is looked up beforehand, so that rules do no I/O. */
export interface Facts {
  limits: Limits;
  /** For a new root. */
  defaults: { effort: Effort; permission: PermissionMode };
  /** The model that a created or configured session would run on. */
  model?: Model;
  /** What the prompt or message stands for, if it is a slash command. */
  invocation?: Invocation;
  /** From the agent file that `create` names. It can only narrow authority. */
  agent?: Role & {
    effort?: Effort;
    permission?: PermissionMode;
    tools?: string[];
    withoutTools?: string[];
    rules?: ToolRule[][];
    hookFile?: HookFile;
    isolation?: 'worktree';
  };
  /** What `create.without_tools` takes away. */
  filter?: ToolFilter;
  worktree?: Worktree & { folder: string };
  /** What a person attached to the prompt or message. */
  images?: readonly Image[];
  /** The kind of the new session, if it is not a model's loop. */
  kind?: KindName;
  /** Of a new workflow, or of one that is resumed after its file was edited. */
  script?: Script;
  /** brood gives this command for a slash command that a person typed. */
  forPerson?: boolean;
}

/** What an accepted command did. */
export interface Accepted {
  session: Session;
  /** The downward message that it queued. */
  message?: string;
}

/** A command that has passed every check, and changes the world when called. */
export type Effect = () => Accepted;

/** A dollar budget refuses a model that has no known price. `above` are the sessions whose budgets would cover it. */
export function checkPriced(
  model: Model | undefined,
  budget: Budget | undefined,
  above: Session[],
): Refusal | undefined {
  if (!model || hasPrice(model) || model.program?.reportsCost) return undefined;
  const holder = above.find((each) => each.budget?.usd !== undefined);
  return holder || budget?.usd !== undefined ? refuse('unknown_model', unpriced(model, holder)) : undefined;
}
