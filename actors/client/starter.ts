import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, openSync, statSync } from 'node:fs';
import type { Socket } from 'node:net';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import type { Environment } from '../../lib/base/environment.ts';
import { readMessages, type StartReport } from '../../lib/protocol/wire.ts';
import { type Locations, makePrivateFolders } from '../../lib/settings/locations.ts';
import { withTunedAllocator } from '../allocator.ts';
import { builtFile } from '../installation.ts';
import { snapshotOptions } from '../snapshot.ts';

/** A longer log starts again. */
const MAX_LOG_BYTES = 2 ** 20;

export function logFile({ state }: Locations): string {
  return join(state, 'supervisor.log');
}

export interface Starting {
  child: ChildProcess;
  /** Undefined if it died before it said anything. */
  report: Promise<StartReport | undefined>;
}

/** V8 compiles and collects on four threads of its own. With few cores they crowd out the supervisor and its sessions. */
function v8PoolOption(): string {
  return `--v8-pool-size=${Math.max(1, Math.min(4, availableParallelism() - 1))}`;
}

/**
 * Starts a supervisor that outlives this process, or with `ephemeral` one that stops when its stdin closes.
 * A `plain` one starts from no snapshot.
 */
export function spawnSupervisor(locations: Locations, env: Environment, ephemeral: boolean, plain: boolean): Starting {
  makePrivateFolders(locations);
  const path = logFile(locations);
  const long = (statSync(path, { throwIfNoEntry: false })?.size ?? 0) > MAX_LOG_BYTES;
  const log = openSync(path, long ? 'w' : 'a', 0o600);
  const args = [
    v8PoolOption(),
    ...(plain ? [] : snapshotOptions(locations.home, env)),
    builtFile('supervisor.cjs'),
    JSON.stringify(locations),
    ...(ephemeral ? ['ephemeral'] : []),
  ];
  const child = spawn(process.execPath, args, {
    cwd: locations.workspace,
    env: withTunedAllocator(env),
    detached: true,
    stdio: [ephemeral ? 'pipe' : 'ignore', ephemeral ? 'pipe' : 'ignore', log, 'pipe'],
  });
  closeSync(log);
  child.unref();
  child.stdin?.on('error', () => {});
  const pipe = child.stdio[3] as Socket;
  const report = new Promise<StartReport | undefined>((resolve) => {
    child.on('error', ({ message }) =>
      resolve({ error: `The supervisor could not start: ${message}`, code: 'supervisor_failure' }),
    );
    pipe.on('close', () => resolve(undefined));
    readMessages<StartReport>(pipe, Infinity, (message) => {
      resolve(message);
      pipe.destroy();
    });
  });
  return { child, report };
}
