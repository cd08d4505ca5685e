// The build runs this module and bundles what it exports, so no user loads a machine or the layout library for a chart.
import type { Chart } from '../lib/charts/chart.ts';
import { type Layout, layOut } from '../lib/charts/layout.ts';
import { CHART_NAMES, type ChartName } from './chart-names.ts';
import { namedChart } from './charts.ts';

export interface ChartDrawing {
  chart: Chart;
  layout: Layout;
}

export const DRAWINGS = {} as Record<ChartName, ChartDrawing>;
for (const name of CHART_NAMES) {
  const chart = namedChart(name);
  DRAWINGS[name] = { chart, layout: await layOut(chart) };
}
