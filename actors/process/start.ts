import { randomInt } from 'node:crypto';
import { existsSync } from 'node:fs';
import { createActor, toPromise, waitFor } from 'xstate';
import { systemClock } from '../../lib/base/clock.ts';
import type { Environment } from '../../lib/base/environment.ts';
import { forgoWatches } from '../../lib/base/folder-watch.ts';
import type { EphemeralReport } from '../../lib/protocol/wire.ts';
import { findProvider } from '../../lib/providers/catalog.ts';
import { closeIdleConnections } from '../../lib/providers/connections.ts';
import { loadTls } from '../../lib/providers/connectors.ts';
import { preload, requestReply } from '../../lib/providers/request.ts';
import { Redactor } from '../../lib/secrets/redactor.ts';
import { type Locations, makePrivateFolders } from '../../lib/settings/locations.ts';
import { type Settings, watchSettings } from '../../lib/settings/settings.ts';
import { claimStateFolder } from '../../lib/settings/state-folder.ts';
import { saveReadingsIn } from '../../lib/setup/reading-cache.ts';
import { StoreError } from '../../lib/store/store.ts';
import { builtInTool } from '../../lib/tools/registry.ts';
import { thisBuild, warmedUp } from '../installation.ts';
import { type Listener, listen } from '../server/server.ts';
import { createCheckpoints } from '../services/checkpoints.ts';
import { Environments } from '../services/environments.ts';
import { FolderFactsCache } from '../services/folder-facts.ts';
import { rootModel } from '../services/models.ts';
import { readingFiles } from '../services/reading-files.ts';
import { RuleFaults } from '../services/rule-faults.ts';
import { makeRoom } from '../services/scratch.ts';
import type { Services } from '../services/services.ts';
import { createShell, recoverCommands } from '../services/shell.ts';
import { Toolbox } from '../services/toolbox.ts';
import { statePath } from '../session/state-path.ts';
import { supervisorMachine } from '../supervisor/machine.ts';
import type { Runtime } from '../supervisor/runtime.ts';
import { ThreadPool } from '../threads/pool.ts';
import type { Workers } from '../threads/workers.ts';
import { openStore } from './open-store.ts';
import { TempSweeper } from './temp-sweeper.ts';

export interface StartOptions {
  locations: Locations;
  env: Environment;
  /** Started by the caller, so that the first thread boots while the rest loads. The supervisor closes them. */
  workers: Workers;
  /** Laid over the settings files. */
  settings?: unknown;
  /** It runs inside another program: it neither ends when idle nor hands over. */
  embedded?: boolean;
}

export interface Supervisor {
  /** Interrupts active work, as `brood stop` does. */
  stop(): void;
  /** For an ephemeral one: its starter, who sent these operations, has gone. */
  release(operations: readonly string[], tell: (ephemeralReport: EphemeralReport) => void): Promise<void>;
  /** Resolves once it has given up its lock, with the fault that ended it if there was one. */
  stopped: Promise<Error | undefined>;
}

function storeNamedBy({ store = 'sqlite', workspace_id }: Settings): string {
  return store === 'sqlite' ? store : `${store} ${workspace_id}`;
}

const logError = (error: unknown): void => console.error(new Date().toISOString(), error);

/** Loads what the likeliest provider needs now, so that the first request does not wait for it. */
function preloadProvider(settings: Settings, env: Environment): void {
  const ref = rootModel(settings, env);
  const provider = typeof ref === 'string' && findProvider(ref.slice(0, ref.indexOf('/')), settings.providers);
  if (!provider || provider.protocol === 'acp') return;
  if (provider.baseUrl.startsWith('https:')) loadTls();
  preload(provider.protocol).catch(logError);
}

/** What a supervisor's own process gives up by ending. */
async function dropCaches({ workspace, state }: Locations): Promise<void> {
  closeIdleConnections();
  await (await import('../../lib/providers/route.ts')).closeIdleRoutes();
  (await import('../../lib/sandbox/scan.ts')).forgetScans(workspace, state);
  (await import('../../lib/workspace/spare-sandboxes.ts')).dismissSpares();
}

/** Resolves once it holds the lock and listens. Rejects with a `StoreError` or a `SettingsError` if it cannot. */
export async function startSupervisor({
  locations,
  env,
  workers,
  settings: given,
  embedded = false,
}: StartOptions): Promise<Supervisor> {
  let listener: Listener | undefined;
  let pool: ThreadPool | undefined;
  let readings: ReturnType<typeof readingFiles> | undefined;
  if (embedded) forgoWatches();

  async function open(): Promise<Services> {
    makePrivateFolders(locations);
    const settings = await watchSettings(locations, given);
    const held = storeNamedBy(settings.current);
    pool = new ThreadPool(workers, systemClock, () => settings.current.limits.max_threads);
    const store = await openStore(locations, settings.current, (error) =>
      actor.getSnapshot().context.runtime?.ledger.kill(error),
    );
    claimStateFolder(locations);
    const ask = env.BROOD_DEMO ? (await import('../../lib/demo/model.ts')).demoReply : requestReply;
    const redactor = new Redactor(settings, locations.workspace);
    const environments = new Environments(env, redactor);
    await recoverCommands(locations).catch(logError);
    const shell = createShell(locations, settings, redactor);
    const toolbox = new Toolbox(locations, settings, redactor, env);
    const checkpoints = createCheckpoints(locations, settings);
    readings = embedded ? undefined : readingFiles(locations, thisBuild().builtAt, checkpoints.cipher);
    if (readings) saveReadingsIn(readings);
    return {
      clock: systemClock,
      locations,
      settings,
      store,
      storeIsStale: () => storeNamedBy(settings.current) !== held,
      followsCrash: existsSync(locations.socket),
      pool,
      requestReply: ask,
      environments,
      redactor,
      shell,
      checkpoints,
      toolbox,
      ruleFaults: new RuleFaults(),
      folderFacts: new FolderFactsCache(locations, systemClock),
      salt: randomInt(2 ** 28),
    };
  }

  async function close({ toolbox, checkpoints, store }: Services): Promise<void> {
    const { fault } = actor.getSnapshot().context;
    try {
      listener?.stopListening();
      await readings?.written();
      await toolbox.close();
      await checkpoints.close().catch(logError);
    } finally {
      await store.close(fault instanceof StoreError && fault.fault === 'unusable');
    }
  }

  const actor = createActor(supervisorMachine, {
    input: { open, close, makeRoom: () => makeRoom(locations), exitsWhenIdle: !embedded },
  });
  let worked = false;
  let latest: Runtime | undefined;
  const toolsUsed = new Set<string>();
  actor.subscribe(({ value, context: { working, runtime } }) => {
    runtime?.feed.announce(statePath(value));
    if (runtime && runtime !== latest) {
      new TempSweeper(runtime.ledger, runtime.loader, locations);
      runtime.ledger.onDecided(({ events }) => {
        for (const event of events) if (event.type === 'tool_start') toolsUsed.add(event.tool);
      });
    }
    latest = runtime;
    if (worked && !working) warmedUp([...toolsUsed].filter(builtInTool));
    worked = working;
  });
  const stopped = toPromise(actor.start()).then(async () => {
    const { fault, reason, runtime } = actor.getSnapshot().context;
    const death: unknown = runtime?.ledger.signal.reason;
    const unsaved = death instanceof StoreError || (fault && death === fault) ? (death as Error).message : undefined;
    const closing = [(pool ?? workers).close(), listener?.dismissClients({ farewell: reason, unsaved })];
    await Promise.all(closing.map((step) => step?.catch(logError)));
    if (embedded) await dropCaches(locations).catch(logError);
    return fault;
  });
  const stop = (): void => {
    if (actor.getSnapshot().status === 'active') actor.send({ type: 'stop' });
  };

  const { context, status } = await waitFor(
    actor,
    (now) => now.matches('serving') || now.matches('faulted') || now.status === 'done',
  );
  if (status === 'done' || !context.services) throw await stopped;
  try {
    listener = await listen(locations, actor, embedded);
  } catch (error) {
    actor.send({ type: 'handOver' });
    await stopped;
    throw error;
  }
  const { current } = context.services.settings;
  setImmediate(() => preloadProvider(current, env));
  const release: Supervisor['release'] = async (operations, tell) =>
    (await import('./ephemeral.ts')).outliveStarter(actor, operations, tell);
  return { stop, release, stopped };
}
