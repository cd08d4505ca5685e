import { acpMachine } from '../actors/acp/machine.ts';
import { sessionMachine } from '../actors/session/machine.ts';
import { supervisorMachine } from '../actors/supervisor/machine.ts';
import { workflowMachine } from '../actors/workflow/machine.ts';
import { type Chart, chartOf } from '../lib/charts/chart.ts';
import { lifecycleMachine } from '../lib/rules/lifecycle-machine.ts';
import type { ChartName } from './chart-names.ts';

const MACHINES = {
  session: sessionMachine,
  workflow: workflowMachine,
  acp: acpMachine,
  supervisor: supervisorMachine,
  lifecycle: lifecycleMachine,
};

export function namedChart(name: ChartName): Chart {
  return chartOf(MACHINES[name]);
}
