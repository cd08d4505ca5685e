import { treeRows } from '../../actors/client/live-state.ts';
import { snippet } from '../../lib/base/clip.ts';
import { age } from '../../lib/base/figures.ts';
import type { Status } from '../../lib/base/statuses.ts';
import type { SessionView } from '../../lib/operations/views.ts';
import { kindOf } from '../../lib/records/kinds.ts';
import { cost } from '../../lib/records/usage.ts';
import { table } from './table.ts';
import { progressLine } from './workflow.ts';

export const MARKS: Record<Status, string> = {
  idle: '·',
  queued: '○',
  running: '●',
  awaiting_approval: '?',
  interrupted: '!',
  completed: '✓',
  failed: '✗',
  cancelled: '-',
  closed: '-',
};

/** Its name, or for an unnamed root the start of its first message. */
export function nameOf({ name, title }: Pick<SessionView, 'name' | 'title'>): string {
  return name ?? (title ? `"${snippet(title, 32)}"` : '(new)');
}

/** Its model, or for a session that runs none, its kind. */
export function modelOf(session: SessionView): string {
  const { title } = kindOf(session);
  return title ? `(${title})` : session.model;
}

export function modelName(ref: string): string {
  return ref.slice(ref.lastIndexOf('/') + 1);
}

/** What it waits on and since when, or why it stopped. */
export function activityOf(session: SessionView, now: number): string {
  const { status, waiting_on, reason, detail, since, last_failure } = session;
  const progress = status === 'running' && progressLine(session, now);
  if (progress) return progress;
  if (waiting_on) return `${waiting_on.kind.replace('_', ' ')} ${age(now - waiting_on.since)}: ${waiting_on.detail}`;
  if (status === 'awaiting_approval') return `a person ${age(now - since)}`;
  if (last_failure !== undefined) return `last turn failed: ${last_failure}`;
  return [reason, detail].filter(Boolean).join(': ');
}

export function sessionTable(sessions: Iterable<SessionView>): Promise<string> {
  const now = Date.now();
  const rows = treeRows(sessions).map(({ session, branch }) => [
    session.id,
    branch + nameOf(session),
    session.status,
    modelOf(session),
    session.plan_mode ? 'plan' : session.effective_permission_mode,
    `${session.thread_id ?? ''}`,
    cost(session.subtree_usage),
    [snippet(activityOf(session, now), 300), session.next && `Next: ${session.next}`].filter(Boolean).join(' '),
  ]);
  const shrink = { wrap: 'WAITS ON', drop: ['THREAD'], abridge: { MODEL: modelName }, cut: ['NAME', 'MODEL'] };
  return table(['ID', 'NAME', 'STATUS', 'MODEL', 'MODE', 'THREAD', 'COST', 'WAITS ON'], rows, shrink);
}

/** An editor opens a session before anything is typed, and often never uses it. */
export const isUnused = ({ title, name }: SessionView): boolean => title === undefined && name === null;

/** The roots, beginning with the one that was last at work. */
export function latestRoots(sessions: Iterable<SessionView>): SessionView[] {
  return [...sessions].filter(({ parent_id }) => parent_id === null).sort((a, b) => b.since - a.since);
}
