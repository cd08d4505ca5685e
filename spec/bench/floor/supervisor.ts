/** Serves one prompt, and ends. The thread boots while the rest loads. */
import { rmSync, writeSync } from 'node:fs';
import { builtFile, warmedUp } from '../../../actors/installation.ts';
import { piscinaWorkers } from '../../../actors/threads/workers.ts';

async function serve(locations) {
  const { host } = piscinaWorkers(builtFile('thread.cjs')).open(console.error);
  const [{ openTurns }, { createServer }] = [await import('./turns.ts'), await import('node:net')];
  const ask = await openTurns(locations, host);
  const answer = async (prompt) => {
    await ask(String(prompt));
    await host.ping();
    warmedUp(['turn']);
    process.reallyExit();
  };
  rmSync(locations.socket, { force: true });
  createServer((socket) => socket.once('data', answer)).listen(locations.socket, () =>
    writeSync(3, '{"ready":true}\n'),
  );
}

void serve(JSON.parse(process.argv[2]));
