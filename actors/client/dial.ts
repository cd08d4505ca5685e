import type { ChildProcess } from 'node:child_process';
import { existsSync } from 'node:fs';
import { connect, type Socket } from 'node:net';
import type { Environment } from '../../lib/base/environment.ts';
import { type Greeting, readMessages, type ServerMessage, writeMessage } from '../../lib/protocol/wire.ts';
import { checkSocketFolder, type Locations } from '../../lib/settings/locations.ts';
import { stateFolder } from '../../lib/settings/state-folder.ts';
import { isNewer, thisBuild } from '../installation.ts';
import { fail } from './failure.ts';
import { notAnswering, PATIENCE_MS } from './watchdog.ts';

const GREETING_MS = 30_000;
/** How long another supervisor may hold the lock without listening: it is starting, or draining. */
const LOCKED_MS = 10_000;
const MOST_SILENT_STARTS = 5;

/** A connection to a supervisor that has greeted. */
export interface Link {
  socket: Socket;
  greeting: Greeting;
  /** Takes every message after the greeting. */
  receive?: (message: ServerMessage) => void;
}

export interface DialOptions {
  locations: Locations;
  env: Environment;
  /** Whether to start a supervisor if none runs, and to replace an older one. */
  start: boolean;
  /** A supervisor that this starts ends with this process, and one that runs is never replaced. */
  ephemeral: boolean;
  spawned?(child: ChildProcess): void;
  onWaiting?(why: string): void;
}

const pause = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

/** Undefined if nobody listens, or if the supervisor dies before it greets. */
function tryConnect(path: string, onWaiting: DialOptions['onWaiting']): Promise<Link | undefined> {
  return new Promise((resolve, reject) => {
    const socket = connect(path);
    let link: Link | undefined;
    socket.setTimeout(GREETING_MS, () => {
      reject(
        new Error(
          `The supervisor at ${path} does not answer. If it is suspended, continue it. If it is stuck, kill it: no work is lost.`,
        ),
      );
      socket.destroy();
    });
    const slow = setTimeout(() => onWaiting?.(notAnswering(`at ${path}`)), PATIENCE_MS);
    socket.on('close', () => {
      clearTimeout(slow);
      resolve(undefined);
    });
    readMessages<ServerMessage>(socket, Infinity, (message) => {
      if (link) link.receive?.(message);
      else if ('greeting' in message) {
        link = { socket: socket.setTimeout(0), greeting: message.greeting };
        clearTimeout(slow);
        resolve(link);
      }
    });
  });
}

/** It is of an older build, or it started before the workspace was moved to where this client is. */
function isOutdated(greeting: Greeting, { home, workspace, state }: Locations): boolean {
  const elsewhere = (greeting.workspace ?? workspace) !== workspace;
  return isNewer(thisBuild(), greeting) || (elsewhere && stateFolder(home, workspace) === state);
}

/** Reaches the workspace's supervisor. Racing starters give one, because only one gets the store's lock. */
export async function dial({
  locations,
  env,
  start,
  ephemeral,
  spawned,
  onWaiting,
}: DialOptions): Promise<Link | undefined> {
  checkSocketFolder(locations.socket);
  let lockedSince: number | undefined;
  let silentStarts = 0;
  for (;;) {
    // A connection that fails would put off the supervisor's start by some milliseconds.
    const link = existsSync(locations.socket) ? await tryConnect(locations.socket, onWaiting) : undefined;
    if (link && start && !ephemeral && !link.greeting.embedded && isOutdated(link.greeting, locations)) {
      writeMessage(link.socket, { handOver: thisBuild() });
      await new Promise((resolve) => link.socket.once('close', resolve));
      continue;
    }
    if (link || !start) return link;

    const { spawnSupervisor, logFile } = await import('./starter.ts');
    // Node ends at once on a snapshot that it cannot read.
    const { child, report: reporting } = spawnSupervisor(locations, env, ephemeral, silentStarts > 0);
    spawned?.(child);
    const report = await reporting;
    if (!report && ++silentStarts === MOST_SILENT_STARTS) {
      fail('supervisor_failure', `The supervisor keeps ending as it starts. See ${logFile(locations)}.`);
    }
    if (report && 'error' in report) fail(report.code, report.error);
    if (report && 'locked' in report) {
      lockedSince ??= Date.now();
      if (Date.now() - lockedSince > LOCKED_MS) fail('supervisor_failure', report.locked);
      // Each try costs a process.
      await pause(Math.max(50, (Date.now() - lockedSince) / 2));
    }
  }
}
