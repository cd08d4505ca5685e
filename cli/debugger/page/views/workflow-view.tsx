/** @jsxImportSource preact */
// biome-ignore-all lint/correctness/useExhaustiveDependencies: the page's state is mutable, so hooks name what marks a change.
/** A workflow as it stands, by phase. Only the agents that need attention are listed unasked. */
import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import { snippet } from '../../../../lib/base/clip.ts';
import { printable } from '../../../../lib/base/terminal.ts';
import type { SessionView } from '../../../../lib/operations/views.ts';
import { cost } from '../../../../lib/records/usage.ts';
import { phaseCost, phaseTally, phaseTitle, timeLeft } from '../../../show/workflow.ts';
import { diagnose, needsPerson } from '../../diagnosis.ts';
import { agentsByPhase, type PhaseAgents } from '../../phases.ts';
import { Badge } from '../controls.tsx';
import { type DebuggerView, nameIn, selectSession } from '../view.ts';
import { Disclosure, figure, List, Note, Shares, type ViewProps } from './pieces.tsx';

const URGENT_AT_FIRST = 10;

function Agents({
  view,
  agents,
  urgent,
}: {
  view: DebuggerView;
  agents: SessionView[];
  urgent?: boolean;
}): JSX.Element {
  const why = (agent: SessionView): string =>
    urgent && !needsPerson(agent) ? 'A session below it needs attention.' : diagnose(view.stream, agent, view.now).text;
  return (
    <List items={agents} step={urgent ? URGENT_AT_FIRST : undefined}>
      {(agent) => (
        <button key={agent.id} type="button" class="entry agent" onClick={() => selectSession(view, agent.id)}>
          <b>{nameIn(view.stream, agent.id)}</b>
          <Badge status={agent.status} />
          <span class="gist">{printable(snippet(why(agent), 300))}</span>
          <span class="amount">{cost(agent.subtree_usage)}</span>
        </button>
      )}
    </List>
  );
}

function byStatus(agents: readonly SessionView[]): string {
  const counts = new Map<string, number>();
  for (const { status } of agents) counts.set(status, (counts.get(status) ?? 0) + 1);
  return [...counts].map(([status, count]) => `${figure(count)} ${status.replace('_', ' ')}`).join(', ');
}

function Phase({ view, phase: { figures, urgent, others } }: { view: DebuggerView; phase: PhaseAgents }): JSX.Element {
  const title = printable(phaseTitle(figures));
  const { agents, done, failed } = figures;
  return (
    <section aria-label={title}>
      <h3 class="entry">
        {title}
        <span class="gist">
          {agents > 0 ? phaseTally(figures) : urgent.length + others.length === 0 && 'no agents yet'}
        </span>
        <span class="amount">{phaseCost(figures)}</span>
      </h3>
      <Shares shares={Object.entries({ done, failed })} total={agents} />
      <Agents view={view} agents={urgent} urgent />
      {others.length > 0 && (
        <Disclosure summary={byStatus(others)}>{() => <Agents view={view} agents={others} />}</Disclosure>
      )}
    </section>
  );
}

export function WorkflowPanel({ view, session }: ViewProps): JSX.Element {
  const { stream, now } = view;
  const phases = useMemo(() => agentsByPhase(stream.live.sessions, session), [stream.version]);
  if (phases.length === 0) return <Note>Its script has asked for no agent yet.</Note>;
  return (
    <>
      <Note>
        {['The run as it stands', cost(session.subtree_usage), ...timeLeft(session, now)].filter(Boolean).join(', ')}.
      </Note>
      {phases.map((phase) => (
        <Phase key={phase.figures.title} view={view} phase={phase} />
      ))}
    </>
  );
}
