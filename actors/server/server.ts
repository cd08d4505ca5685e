import { once } from 'node:events';
import { existsSync, rmSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { identityOf } from '../../lib/base/stats.ts';
import type { ShutdownNotice } from '../../lib/protocol/wire.ts';
import type { Tree } from '../../lib/rules/tree.ts';
import { type Locations, makePrivateFolders } from '../../lib/settings/locations.ts';
import { thisBuild } from '../installation.ts';
import type { SupervisorActor } from '../supervisor/machine.ts';
import type { Runtime } from '../supervisor/runtime.ts';
import { Connection } from './connection.ts';

/** How long a client has to read the shutdown notice. */
const DISMISS_MS = 500;
const CHECK_SOCKET_MS = 1000;

export interface Listener {
  /** Removes the socket. It must go before the lock does, or it could be the next supervisor's. */
  stopListening(): void;
  dismissClients(notice: ShutdownNotice): Promise<void>;
}

function progressOf(tree: Tree): number {
  let replies = 0;
  for (const { id, total } of tree.children(null)) if (tree.activeWithin(id) > 0) replies += total.requests;
  return replies;
}

/** Serves the private socket. Only the holder of the store's lock may call this. */
export async function listen(locations: Locations, supervisor: SupervisorActor, embedded: boolean): Promise<Listener> {
  const path = locations.socket;
  const build = thisBuild();
  const connections = new Map<Socket, Connection>();
  const count = (): void => {
    if (supervisor.getSnapshot().status === 'active') supervisor.send({ type: 'clients', count: connections.size });
  };
  const server = createServer((socket) => {
    const connection = new Connection(socket, supervisor);
    const ledger = supervisor.getSnapshot().context.runtime?.ledger;
    const position = { cursor: ledger?.committedSeq ?? 0, progress: ledger ? progressOf(ledger.world.tree) : 0 };
    connections.set(socket, connection);
    socket.on('close', () => {
      connections.delete(socket);
      count();
    });
    count();
    connection.send({
      greeting: { ...build, ...position, pid: process.pid, workspace: locations.workspace, embedded },
    });
  });

  let watched: Runtime | undefined;
  const watch = (): void => {
    const { runtime } = supervisor.getSnapshot().context;
    if (!runtime || runtime === watched) return;
    watched = runtime;
    runtime.ledger.signal.addEventListener('abort', () => {
      for (const connection of connections.values()) connection.abandon(runtime);
    });
  };
  supervisor.subscribe(watch);
  watch();

  let ours: string | undefined;
  const bind = async (): Promise<void> => {
    makePrivateFolders(locations);
    // Unless it is exclusive, Node loads its `cluster` module first.
    await once(server.listen({ path, backlog: 4096, exclusive: true }), 'listening');
    ours = identityOf(path);
  };
  rmSync(path, { force: true });
  await bind();
  // Cleaners of /tmp remove old sockets, and a supervisor without one would hold the lock out of everyone's reach.
  const checking = setInterval(() => {
    if (existsSync(path) || !existsSync(locations.state)) return;
    server.close();
    bind().catch((error) => console.error(`The socket could not be made again: ${error.message}`));
  }, CHECK_SOCKET_MS).unref();
  return {
    stopListening() {
      clearInterval(checking);
      // Closing removes whatever has that name, and if the state folder was deleted it may be a successor's.
      if (identityOf(path) === ours) server.close();
      else server.unref();
    },
    async dismissClients(notice) {
      const closing = [...connections].map(([socket, connection]) => {
        const timer = setTimeout(() => socket.destroy(), DISMISS_MS);
        connection.send(notice);
        socket.end();
        return new Promise((resolve) => socket.once('close', resolve)).finally(() => clearTimeout(timer));
      });
      await Promise.all(closing);
    },
  };
}
