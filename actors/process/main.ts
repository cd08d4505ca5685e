/** The supervisor's process. Its arguments are its locations, and `ephemeral` if it ends with its starter. */
import { writeSync } from 'node:fs';
import type { Socket } from 'node:net';
import { type EphemeralReport, readMessages, type StartReport } from '../../lib/protocol/wire.ts';
import type { Locations } from '../../lib/settings/locations.ts';
import { forgetAllocatorTuning } from '../allocator.ts';
import { builtFile } from '../installation.ts';
import { lacksSnapshot } from '../snapshot.ts';
import { piscinaWorkers } from '../threads/workers.ts';

/** The starter may be gone, and the supervisor is wanted all the same. */
function tell(report: StartReport | EphemeralReport, descriptor = 3): void {
  try {
    writeSync(descriptor, `${JSON.stringify(report)}\n`);
  } catch {}
}

/** A supervisor that had no snapshot has one made for the next, once it is well under way. */
const SNAPSHOT_DELAY_MS = 1000;

async function makeSnapshot({ home }: Locations): Promise<void> {
  const { spawn } = await import('node:child_process');
  const options = { env: { BROOD_HOME: home }, stdio: 'ignore' } as const;
  spawn(process.execPath, [builtFile('make-snapshot.cjs')], options).on('error', () => {});
}

async function serve([where = '', lifetime]: string[]): Promise<void> {
  forgetAllocatorTuning();
  const workers = piscinaWorkers(builtFile('thread.cjs'));
  const { startSupervisor } = await import('./start.ts');
  const locations = JSON.parse(where) as Locations;
  const supervisor = await startSupervisor({ locations, env: { ...process.env }, workers });
  tell({ ready: true });
  for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, supervisor.stop);
  if (lifetime === 'ephemeral') {
    const operations: string[] = [];
    readMessages<{ operation: string }>(process.stdin as Socket, Infinity, ({ operation }) =>
      operations.push(operation),
    );
    process.stdin.on('close', () => void supervisor.release(operations, (ephemeralReport) => tell(ephemeralReport, 1)));
  } else if (lacksSnapshot(locations.home)) setTimeout(makeSnapshot, SNAPSHOT_DELAY_MS, locations);
  const fault = await supervisor.stopped;
  if (fault) console.error(`${new Date().toISOString()} The supervisor ended: ${fault.message}`);
}

// Its log may be on the very disk that is full.
process.stderr.on('error', () => {});
serve(process.argv.slice(2))
  .catch((error: Error & { fault?: string }) => {
    const { fault, message, name } = error;
    if (!fault && name !== 'SettingsError') console.error(new Date().toISOString(), error);
    if (fault === 'locked') tell({ locked: message });
    else if (fault === 'failed') tell({ error: message, code: 'store_failure' });
    else tell({ error: message, code: name === 'SettingsError' ? 'invalid_settings' : 'supervisor_failure' });
  })
  .finally(() => process.exit());
