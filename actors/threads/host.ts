import type { KindName } from '../../lib/records/kinds.ts';
import type { MachineEvent, ParkedMachine, SessionThread, Step, ThreadMachine } from '../session/thread.ts';
import type { FindTool } from '../session/thread-calls.ts';
import { MACHINES } from './machines.ts';

interface Hosted {
  machine: ThreadMachine | Promise<ThreadMachine>;
  resident?: number;
}

async function stop(hosted?: Hosted): Promise<void> {
  await (hosted?.machine instanceof Promise ? await hosted.machine : hosted?.machine)?.stop();
}

/** What runs on each thread: one session's machine at a time. Parked residents take only its memory. */
export function hostSessions(
  id: number,
  findTool: FindTool,
  now: () => number,
  onOrder?: (op?: string) => void,
): SessionThread {
  const residents = new Map<number, Hosted>();
  let lastResident = 0;
  let current: Hosted | undefined;

  function replace(parked: ParkedMachine | undefined, kind: KindName = 'model'): Hosted {
    if (current?.resident === undefined) void stop(current);
    const make = MACHINES[kind];
    if (parked?.resident) current = residents.get(parked.resident);
    else current = make ? { machine: make({ findTool, now }, parked) } : undefined;
    if (!current) throw new Error(`This thread has no machine for that ${kind} session.`);
    return current;
  }

  async function send(hosted: Hosted | undefined, event: MachineEvent): Promise<Step> {
    if (!hosted) throw new Error('No session is on this thread.');
    // A passing machine must reach its order before the next in line replaces it, so nothing is awaited for it.
    const machine = hosted.machine instanceof Promise ? await hosted.machine : hosted.machine;
    const step = await machine.send(event);
    if (machine.staysOnThread && step.parked) {
      hosted.resident ??= ++lastResident;
      residents.set(hosted.resident, hosted);
      step.parked.resident = hosted.resident;
    }
    onOrder?.((step.order as { op?: string }).op);
    return step;
  }

  async function drop(hosted: Hosted | undefined): Promise<void> {
    if (hosted === current) current = undefined;
    residents.delete(hosted?.resident ?? 0);
    await stop(hosted);
  }

  return {
    start: async (event, parked, kind) => send(replace(parked, kind), event),
    send: (event) => send(current, event),
    restore: async (parked, kind) => void replace(parked, kind),
    // A session can be cancelled between taking a thread and sending to it, and a resident that is here is not its own.
    dismiss: async () => (current?.resident === undefined ? drop(current) : undefined),
    evict: (resident) => drop(residents.get(resident)),
    ping: async () => id,
  };
}
