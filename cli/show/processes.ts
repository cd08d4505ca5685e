import { age } from '../../lib/base/figures.ts';
import { describePort, type ProcessView } from '../../lib/protocol/processes.ts';

/** Such as "running 5m" or "exited 1". */
export function processStateOf({ status, exit_code, started_at }: ProcessView, now: number): string {
  return status === 'running' ? `running ${age(now - started_at)}` : [status, exit_code ?? []].flat().join(' ');
}

export const portsOf = ({ ports }: ProcessView): string => ports.map(describePort).join(', ');

export const ownerOf = ({ session_id, session_name }: ProcessView): string => session_name ?? session_id;

/** What to tell a person who leaves while these run. */
export function stillRunning(processes: readonly ProcessView[]): string[] {
  if (processes.length === 0) return [];
  const lines = processes.map((each) => `  ${[each.id, each.command, portsOf(each)].filter(Boolean).join('  ')}`);
  return ['Still running in the background:', ...lines, '`brood ps` lists them, and `brood ps stop ID` ends one.'];
}
