/** Starts a command's process group. */
import { type ChildProcess, spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import type { Environment } from '../base/environment.ts';

/** Linux takes at most 128 KiB in one argument. Longer commands go through stdin. */
const MAX_ARGUMENT_BYTES = 100_000;
/** A program's helpers often end just after it. One that lasts this much longer was left running. */
export const HELPERS_END_MS = 20;

/** What one command runs inside: the sandbox, or only its mounts. */
export interface Enclosure {
  /** Arguments that go before `bash`. On descriptor 4 it may name the process below which the command runs. */
  wrapper: readonly string[];
  env: Environment;
  /** A file to which a line is added if the supervisor dies while the command runs. */
  deathLog?: string;
  /** It has a process namespace. Before it ends, it names on descriptor 3 the processes that are left there. */
  ownsProcesses?: boolean;
  /** For a command that runs long: why it must be stopped, if the sandbox no longer holds. */
  inspect?(): Promise<string | undefined>;
  /** Set if a sandbox that was started earlier could serve this command. */
  reuse?: {
    /** At most one sandbox waits for each owner. */
    owner: string;
    /** Describes the files that are mounted and mounted over, as they were when `wrapper` was made. */
    files: string;
    filesNow(): string;
  };
  /** Called once, when the command's processes are dead or it could not start. Gives lines to add to its output. */
  finish(output: string, failed: boolean): Promise<string[]>;
}

export interface ProcessSetup {
  cwd: string;
  env: Environment;
  enclosure?: Enclosure;
  /** Its leader outlasts SIGTERM, so that the command has time to clean up. */
  graceful?: boolean;
  /** Its leader starts nothing until it has read a line. */
  held?: boolean;
}

/**
 * Leads the group. Its watcher reads the name of the death log from descriptor 3, which then ends only if this process
 * dies, and kills the group.
 */
function leader({ enclosure, graceful, held }: ProcessSetup): string {
  return `(trap '' HUP INT TERM; IFS= read -r log; while read _; do :; done; echo >>"$log"; kill -9 0) <&3 >/dev/null 4>&- &
${graceful ? 'trap : TERM' : ''}
${held ? 'read _ && ' : ''}("$@" ${enclosure?.ownsProcesses ? '' : '3<&-'} 2>&1); code=$?; kill -9 $!; wait $!; exit $code`;
}

/** Runs the command in its process namespace, and then names the processes there besides itself and the first. */
const LIST_LEFTOVERS = `exec 2>/dev/null; trap : HUP INT TERM; ("$@" 3<&- 2>&1); code=$?
kill -0 -1 && sleep ${HELPERS_END_MS / 1000} && for at in /proc/[0-9]*; do
  case $at in /proc/1 | /proc/$$) ;; *) read -r name <$at/comm && echo "$name" ;; esac
done >&3; exit $code`;
export const BASH = ['bash', '--noprofile', '--norc', '-c', '--'];

/** False once nothing is left of the group. */
export function killGroup({ pid }: { pid?: number }, signal: NodeJS.Signals | 0 = 'SIGKILL'): boolean {
  try {
    return pid !== undefined && process.kill(-pid, signal);
  } catch {
    return false;
  }
}

export function startGroup(script: string, hasInput: boolean, setup: ProcessSetup): ChildProcess {
  const { cwd, env, enclosure } = setup;
  const wrapper = [
    ...(enclosure?.wrapper ?? []),
    ...(enclosure?.ownsProcesses ? ['/bin/sh', '-c', LIST_LEFTOVERS, 'sh'] : []),
  ];
  const child = spawn('/bin/sh', ['-c', leader(setup), 'sh', ...wrapper, ...BASH, script], {
    cwd,
    env,
    detached: true,
    stdio: [hasInput ? 'pipe' : 'ignore', 'pipe', 'ignore', 'pipe', ...(enclosure ? ['pipe' as const] : [])],
  });
  // A pipe breaks when the command ends early, which its exit code reports.
  for (const pipe of child.stdio ?? []) pipe?.on('error', () => {});
  // The output is a socket, and with no other input an editor reads its keys from there. This gives it the end at once.
  (child.stdout as Socket | null)?.end();
  return child;
}

/** Runs a command, in `spare` if there is one. */
export function launch(command: string, setup: ProcessSetup, spare?: ChildProcess): ChildProcess {
  const piped = Buffer.byteLength(command) > MAX_ARGUMENT_BYTES;
  const child = spare ?? startGroup(piped ? 'eval "$(cat)" </dev/null' : command, piped, setup);
  (child.stdio?.[3] as Socket | undefined)?.write(`${setup.enclosure?.deathLog ?? '/dev/null'}\n`);
  child.stdin?.end(spare ? `${command}\0` : command);
  return child;
}
