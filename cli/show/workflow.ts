/** The words for a workflow's progress, in every view. */
import { age, count, dollars } from '../../lib/base/figures.ts';
import { isActive } from '../../lib/base/statuses.ts';
import type { SessionView } from '../../lib/operations/views.ts';
import type { PhaseFigures } from '../../lib/records/workflow.ts';

const isOpen = ({ agents, done, failed }: PhaseFigures): boolean => done + failed < agents;

export const phaseTitle = ({ title }: PhaseFigures): string => title || 'Agents';

/** What its agents that have ended cost. */
export function phaseCost({ usd, tokens }: PhaseFigures): string {
  return usd > 0 ? dollars(usd) : tokens > 0 ? `${count(tokens)} tok` : '';
}

export function phaseTally({ agents, done, failed }: PhaseFigures): string {
  return `${done + failed}/${agents}${failed > 0 ? ` (${failed} failed)` : ''}`;
}

export function timeLeft({ workflow, status }: SessionView, now: number): string[] {
  const end = workflow?.ends_at ?? 0;
  return isActive(status) && end > now + 1000 ? [`about ${age(end - now)} left`] : [];
}

/** One line: the phases that have agents at work, and the time left. */
export function progressLine(session: SessionView, now: number): string {
  const open = session.workflow?.phases.filter(isOpen) ?? [];
  return [...open.map((phase) => `${phase.title} ${phaseTally(phase)}`.trim()), ...timeLeft(session, now)].join(', ');
}

/** A line for each phase, with its agents and what those that have ended cost. */
export function phaseLines({ workflow }: SessionView): string[] {
  const phases = workflow?.phases ?? [];
  const width = Math.max(0, ...phases.map((phase) => phaseTitle(phase).length));
  return phases.map((phase) =>
    `${phaseTitle(phase).padEnd(width)}  ${phase.agents > 0 ? phaseTally(phase) : '-'}  ${phaseCost(phase)}`.trimEnd(),
  );
}
