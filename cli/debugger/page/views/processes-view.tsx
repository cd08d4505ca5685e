/** @jsxImportSource preact */
/** The background processes of a session and of those below it, each with the end of its log. */
import type { JSX } from 'preact';
import { printable } from '../../../../lib/base/terminal.ts';
import type { ProcessView } from '../../../../lib/protocol/processes.ts';
import { ownerOf, portsOf, processStateOf } from '../../../show/processes.ts';
import { LOG_BYTES } from '../../archive.ts';
import { Scrollable } from '../controls.tsx';
import { clock, type DebuggerView } from '../view.ts';
import { Disclosure, figure, List, Note, Pending, Text, type ViewProps } from './pieces.tsx';
import { polled, useReading } from './reading.ts';

function Log({ view, process }: { view: DebuggerView; process: ProcessView }): JSX.Element {
  const params = { id: process.id, from: -LOG_BYTES };
  const { value, trouble } = useReading(view, 'processLog', params, polled(view, process.status === 'running'));
  if (!value) return <Pending trouble={trouble} />;
  const text = value.text + value.unfinished;
  if (!text) return <Note>It has printed nothing.</Note>;
  return (
    <>
      {value.from > 0 && <Note>The first {figure(value.from)} bytes are left out.</Note>}
      <Scrollable class="log" label={`Log of ${process.id}`}>
        <Text text={text} />
      </Scrollable>
    </>
  );
}

export function ProcessesPanel({ view, session }: ViewProps): JSX.Element {
  const { value, trouble } = useReading(view, 'processes', { id: session.id, all: true }, polled(view, true));
  if (!value) return <Pending trouble={trouble} />;
  if (value.length === 0) return <Note>No background process of this session, or of one below it, is on record.</Note>;
  return (
    <List items={value.toReversed()}>
      {(process, at) => (
        <Disclosure
          key={process.id}
          open={at === 0}
          summary={
            <span class="entry">
              <b>{process.id}</b>
              <span class={`badge ${process.status === 'running' ? 'running' : process.exit_code ? 'failed' : ''}`}>
                {processStateOf(process, view.now)}
              </span>
              <code class="gist">{printable(process.command)}</code>
            </span>
          }
        >
          {() => (
            <>
              <Text text={`$ ${process.command}`} />
              <Note>
                {printable(
                  [
                    `Started by ${ownerOf(process)} at ${clock(process.started_at)}`,
                    process.ran?.replace('_', ' '),
                    portsOf(process),
                    process.ended_at && `ended at ${clock(process.ended_at)}: ${process.detail}`,
                  ]
                    .filter(Boolean)
                    .join('; '),
                )}
              </Note>
              <Log view={view} process={process} />
            </>
          )}
        </Disclosure>
      )}
    </List>
  );
}
