import { MessageChannel } from 'node:worker_threads';
import { wrap } from 'comlink';
import { Piscina } from 'piscina';
import type { SessionThread } from '../session/thread.ts';
import { endpointOf } from './endpoint.ts';

/** A session that needs more than this has gone wrong, and takes only its own thread down. */
const HEAP_MIB = 512;
/** The room for new objects. A start and every burst wait for the first thread, while later ones mostly wait for a model. */
const YOUNG_MIB = { first: 12, later: 3 };
/** The pool above decides how many threads there are. */
const NO_LIMIT = 4096;

export interface Thread {
  host: SessionThread;
  /** Ends it, whatever it is doing. */
  kill(): void;
  /** Ends it, while it is idle. */
  close(): void;
}

export interface Workers {
  /** `died` is called once, if the thread ends by any means but `close`. */
  open(died: (cause: Error) => void): Thread;
  close(): Promise<void>;
}

/** Real threads. Each is one long Piscina task, which the supervisor calls through comlink. */
export function piscinaWorkers(filename: string): Workers {
  const resourceLimits = { maxOldGenerationSizeMb: HEAP_MIB, maxYoungGenerationSizeMb: YOUNG_MIB.first };
  const piscina = new Piscina({
    filename,
    name: 'serve',
    // The flags of a program that embeds brood, such as a loader, are not for its threads.
    execArgv: [],
    minThreads: 1,
    maxThreads: NO_LIMIT,
    idleTimeout: 100,
    atomics: 'disabled',
    stricterFIFO: true,
    recordTiming: false,
    trackUnmanagedFds: true,
    resourceLimits,
  });
  // Piscina has started the first, and reads these limits again for each later one.
  resourceLimits.maxYoungGenerationSizeMb = YOUNG_MIB.later;
  // A thread that dies with a task rejects that task. One that dies idle needs no answer.
  piscina.on('error', () => {});
  return {
    open(died) {
      const { port1, port2 } = new MessageChannel();
      const stop = new AbortController();
      piscina
        .run(port2, { transferList: [port2], signal: stop.signal })
        .catch(died)
        .finally(() => port1.close());
      const remote = wrap<SessionThread>(endpointOf(port1));
      // Each property of a comlink proxy is a new proxy, so they are made once.
      const { start, send, restore, dismiss, evict, ping } = remote;
      return {
        host: { start, send, restore, dismiss, evict, ping } as SessionThread,
        kill: () => stop.abort(),
        close: () => port1.close(),
      };
    },
    close: () => piscina.destroy(),
  };
}
