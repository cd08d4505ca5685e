/** @jsxImportSource preact */
// biome-ignore-all lint/correctness/useExhaustiveDependencies: the page's state is mutable, so hooks name what marks a change.
import { type ComponentChildren, h, type JSX } from 'preact';
import { useEffect, useMemo } from 'preact/hooks';
import { isRefusal } from '../../../lib/base/refusal.ts';
import { type Highlights, stateNamed } from '../../../lib/charts/arrows.ts';
import { draw, type SvgNode } from '../../../lib/charts/svg.ts';
import type { ChartName } from '../../chart-names.ts';
import type { ChartDrawing } from '../../drawings.ts';
import { useChartZoom } from './chart-zoom.ts';
import { Scrollable, SignButton, Widen } from './controls.tsx';
import { read } from './requests.ts';
import type { DebuggerView } from './view.ts';

const drawings = new Map<ChartName, ChartDrawing>();

function nodeOf(part: SvgNode | string): ComponentChildren {
  return typeof part === 'string' ? part : h(part.tag, part.attributes, ...part.children.map(nodeOf));
}

interface ChartPanelProps {
  view: DebuggerView;
  name: ChartName;
  highlights: Highlights;
  /** In place of the active state's description. */
  remark?: string;
  children?: ComponentChildren;
}

export function ChartPanel({ view, name, highlights, remark, children }: ChartPanelProps): JSX.Element {
  const drawing = drawings.get(name);
  useEffect(() => {
    if (drawing) return;
    // If it is refused the header says why, and this runs again when that has passed.
    void read<ChartDrawing>(`charts/${name}`).then((answer) => {
      if (!isRefusal(answer)) drawings.set(name, answer);
      view.redraw();
    });
  }, [name, view.stream.trouble]);
  const picture = useMemo(
    () => drawing && nodeOf(draw(drawing.chart, drawing.layout, highlights)),
    [drawing, JSON.stringify(highlights)],
  );
  const active = drawing && highlights.active ? stateNamed(drawing.chart, highlights.active) : undefined;
  const zoom = useChartZoom(drawing?.layout.size, [active, view.urlState.wide]);
  // A stored history keeps the state names of the release that wrote it.
  const unknown = drawing && highlights.active && !active ? `This chart has no state ${highlights.active}.` : undefined;
  const ofTurn = name !== 'lifecycle' && name !== 'supervisor';
  return (
    <section class="panel chart-panel">
      <div class="bar">
        {children}
        <span class="caption">
          <b>{active?.path}</b> {remark ?? active?.description ?? unknown}
        </span>
        <span class="tabs">
          <SignButton label="Zoom the chart out" sign="−" act={zoom.out} />
          <SignButton label="Zoom the chart in" sign="+" act={zoom.in} />
          <button type="button" aria-pressed={zoom.whole} onClick={zoom.toggleWhole}>
            Whole chart
          </button>
        </span>
        <Widen view={view} panel="chart" />
      </div>
      <Scrollable class="canvas" label="Chart" sideways {...zoom.canvas}>
        <div style={zoom.least}>{picture}</div>
      </Scrollable>
      <p class="legend">
        <span class="key lit">active state</span>
        <span class="key last">last transition</span>
        {ofTurn && <span class="key trail">the way there</span>}
        {ofTurn && <span class="key parkable">can be parked, without a thread</span>}
      </p>
    </section>
  );
}
