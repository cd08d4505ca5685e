/** What an exported page holds in place of a server. */
import type { ApprovalView, SessionView } from '../../lib/operations/views.ts';
import type { ProcessLogPage } from '../../lib/protocol/processes.ts';
import type { RequestPage, RequestPart } from '../../lib/protocol/requests.ts';
import type { ChangedTurn, DiffChoice } from '../../lib/protocol/turn-changes.ts';
import type { HistoryEvent } from '../../lib/records/events.ts';
import type { ChartDrawing } from '../drawings.ts';

/** The id of the element that holds it, as JSON. */
export const ARCHIVE_ID = 'archive';
/** So much of the end of a process's log is shown. */
export const LOG_BYTES = 64 * 1024;

/** The supervisor's methods that the page's views may call. None of them changes anything. */
export const READ_METHODS = ['requests', 'changes', 'image', 'processes', 'processLog'] as const;
export type ReadMethod = (typeof READ_METHODS)[number];

/** Each `text` is a position in the archive's `texts`, since sessions share their prompts and tools. */
export type ArchivedRequests = Omit<RequestPage, 'parts'> & { parts: (Omit<RequestPart, 'text'> & { text: number })[] };

export interface ArchivedSession {
  events: HistoryEvent[];
  requests: ArchivedRequests[];
  turns: ChangedTurn[];
  /** By `diffKey`. */
  diffs: Record<string, string>;
}

export interface Archive {
  /** When it was made. */
  at: number;
  /** The exported session first. */
  sessions: SessionView[];
  approvals: ApprovalView[];
  bySession: Record<string, ArchivedSession>;
  texts: string[];
  /** In base64, by hash. */
  images: Record<string, string>;
  logs: ProcessLogPage[];
  charts: Record<string, ChartDrawing>;
}

export function diffKey({ turn, so_far }: DiffChoice): string {
  return so_far ? `to ${turn}` : `${turn}`;
}
