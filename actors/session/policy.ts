/** The guards of the session machine: every choice in a turn, each as a question about the facts. */
import type { InterruptReason } from '../../lib/base/statuses.ts';
import { cannotPass } from './machine-parts.ts';
import type { Attempts, TurnFacts } from './protocol.ts';
import type { ThreadCall } from './thread-calls.ts';

/** The model is told after this many identical results, and the session is interrupted after `MOST_REPEATS`. */
const REPEATS_TO_REMIND = 4;
const MOST_REPEATS = 8;
/** An empty reply is asked for once more. A malformed or overlong call may be mended, so it gets more tries. */
const MOST_EMPTY_REPLIES = 2;
const MOST_BAD_REPLIES = 4;
const MOST_SQUEEZES = 4;
const MOST_BAD_SUMMARIES = 2;

/** What the machine knows. */
export interface Knowledge {
  facts: TurnFacts;
  attempts: Attempts;
  /** The calls that were prepared on this thread, or those of them that may run. */
  calls: ThreadCall[];
  /** The latest failure of a request. */
  failure?: { detail: string; reason?: InterruptReason };
}

export const POLICY = {
  hasOutcome: ({ facts }) => facts.hasOutcome,
  onlyCompacts: ({ facts }) => facts.onlyCompacts,
  needsApproval: ({ facts }) => facts.awaitsApproval,

  wasRefused: ({ facts }) => facts.reply?.finish === 'refusal',
  hasNoCalls: ({ facts }) => facts.reply?.calls === 0,
  wasCutOff: ({ facts }) => facts.reply?.finish === 'length',
  hasCutCalls: ({ facts }) => facts.reply?.finish === 'length' && facts.nextCalls.length > 0,
  wasMalformed: ({ facts }) => facts.reply?.finish === 'malformed_call',
  wasEmpty: ({ facts }) => facts.reply?.empty === true,
  staysEmpty: ({ facts }) => facts.emptyReplies >= MOST_EMPTY_REPLIES,
  keepsFailing: ({ facts }) => facts.badReplies >= MOST_BAD_REPLIES,

  needsChecking: ({ facts }) => facts.check !== undefined,
  answeredEarly: ({ facts }) => facts.check?.early === true,
  failedCheck: ({ facts }) => facts.check?.failed !== undefined,
  cannotPass,

  needScreening: ({ facts }) => facts.screens === true,
  callsRun: ({ facts }) => facts.runningCalls > 0,
  hasOpenCalls: ({ facts }) => facts.nextCalls.length > 0,
  needPreparing: ({ facts }) => facts.nextCalls.some(({ toPrepare }) => toPrepare),
  areQuickReads: ({ calls }) => calls.every(({ quick, requirement }) => quick && requirement?.mode === 'read_only'),
  anyRunHere: ({ calls }) => calls.some(({ run }) => run),
  childrenWork: ({ facts }) => facts.waitingCalls > 0,

  usedItsRequests: ({ facts }) => facts.requestsLeft !== undefined && facts.requestsLeft <= 0,
  isLooping: ({ facts }) => facts.repeats >= MOST_REPEATS,
  repeatsItself: ({ facts }) => facts.repeats >= REPEATS_TO_REMIND && !facts.toldOfRepeats,

  /** Straight after a compaction there must be a request, or what has just arrived would be summarized unread. */
  nearsWindow: ({ facts, attempts }) =>
    facts.hasHistory && attempts.compactions === 0 && facts.tokens > facts.window.compactAbove,
  exceedsWindow: ({ facts }) => facts.leastTokens > facts.window.most,
  mayCompact: ({ facts, attempts }) => facts.hasHistory && attempts.squeezes === 0,
  maySqueeze: ({ attempts }) => attempts.squeezes < MOST_SQUEEZES,
  mayRetrySummary: ({ attempts }) => attempts.badSummaries < MOST_BAD_SUMMARIES,

  isResumable: ({ failure }) => failure?.reason !== undefined,
} satisfies Record<string, (known: Knowledge) => boolean>;
