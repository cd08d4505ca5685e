/**
 * A sandbox that is started ahead of a session's next command. Its leader starts while the present command runs, but it
 * mounts nothing until that has ended, since a command could move files while they are being mounted.
 */
import type { ChildProcess } from 'node:child_process';
import type { Socket } from 'node:net';
import { BASH, killGroup, type ProcessSetup, startGroup } from './shell-process.ts';

/** bash reads a command from a socket one byte at a time. */
const MAX_COMMAND_CHARS = 4096;
const MAX_SPARES = 4;
const LIFE_MS = 30_000;
const AWAIT_COMMAND = `IFS= read -rd '' && exec ${BASH.join(' ')} "$REPLY" </dev/null`;

interface Spare {
  child: ChildProcess;
  key: string;
  expiry: NodeJS.Timeout;
  mounted: boolean;
}

/** By their owners. */
const spares = new Map<string, Spare>();

const keyOf = ({ cwd, env, enclosure }: ProcessSetup): string =>
  JSON.stringify([cwd, env, enclosure?.wrapper, enclosure?.reuse?.files]);

const handlesOf = (child: ChildProcess) => [child, ...((child.stdio ?? []) as (Socket | null)[])];

function remove(owner: string): Spare | undefined {
  const spare = spares.get(owner);
  spares.delete(owner);
  clearTimeout(spare?.expiry);
  return spare;
}

function dismiss(owner: string): void {
  const spare = remove(owner);
  if (!spare) return;
  killGroup(spare.child);
  for (const pipe of spare.child.stdio ?? []) pipe?.destroy();
}

function mount(spare: Spare): void {
  if (!spare.mounted) spare.child.stdin?.write('\n');
  spare.mounted = true;
}

export function dismissSpares(): void {
  for (const owner of [...spares.keys()]) dismiss(owner);
}

/** The owner's spare, if it is exactly the sandbox that would be started now. */
export function takeSpare(command: string, setup: ProcessSetup): ChildProcess | undefined {
  const owner = setup.enclosure?.reuse?.owner;
  if (owner === undefined) return undefined;
  if (spares.get(owner)?.key !== keyOf(setup) || command.length > MAX_COMMAND_CHARS) dismiss(owner);
  const spare = remove(owner);
  if (!spare) return undefined;
  mount(spare);
  for (const handle of handlesOf(spare.child)) handle?.ref();
  return spare.child;
}

/** Starts the leader of the same sandbox again. */
export function startSpare(setup: ProcessSetup): void {
  const owner = setup.enclosure?.reuse?.owner;
  if (owner === undefined || spares.has(owner) || spares.size >= MAX_SPARES) return;
  try {
    const child = startGroup(AWAIT_COMMAND, true, { ...setup, held: true });
    const lost = () => spares.get(owner)?.child === child && dismiss(owner);
    child.once('error', lost).once('exit', lost);
    for (const handle of handlesOf(child)) handle?.unref();
    spares.set(owner, { child, key: keyOf(setup), expiry: setTimeout(lost, LIFE_MS).unref(), mounted: false });
  } catch {
    // The next command starts its own sandbox, and reports why if that fails too.
  }
}

/** The command has ended. If another is `wanted`, and would get the same mounts, they are made now. */
export function settleSpare(setup: ProcessSetup, wanted: boolean): void {
  const reuse = setup.enclosure?.reuse;
  if (!reuse) return;
  if (!wanted || reuse.filesNow() !== reuse.files) {
    dismiss(reuse.owner);
    return;
  }
  startSpare(setup);
  const spare = spares.get(reuse.owner);
  if (spare?.key !== keyOf(setup)) return;
  mount(spare);
  spare.expiry.refresh();
}
