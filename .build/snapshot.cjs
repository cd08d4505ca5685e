// What the supervisor's start-up snapshot holds: the modules of Node's that it needs, and that Node supports in one.
// Node compiles a function of its own at the first call, so the usual calls are made here.
// brood's own code would take as long to read from a snapshot as from the code cache.
const fs = require('node:fs');
const { once } = require('node:events');
const { connect, createServer } = require('node:net');
const { join } = require('node:path');
const { fileURLToPath, pathToFileURL } = require('node:url');

for (const name of ['crypto', 'v8', 'assert', 'fs/promises', 'timers/promises']) require(`node:${name}`);

async function rehearse(folder) {
  const path = join(folder, 'socket');
  const { signal } = new AbortController();
  const server = createServer((socket) => socket.setEncoding('utf8').pipe(socket)).listen({ path });
  await once(server, 'listening', { signal });
  const client = connect(path).setTimeout(10_000);
  client.cork();
  for (const piece of ['a', Buffer.from('b')]) client.write(piece);
  client.uncork();
  await once(client.end().resume(), 'close');
  await once(server.close(), 'close');

  const file = fileURLToPath(new URL('module.cjs', pathToFileURL(path)));
  fs.writeFileSync(file, '');
  fs.statSync(file, { bigint: true });
  fs.readFileSync(file);
  fs.readdirSync(folder, { withFileTypes: true });
  new AbortController().abort(new Error());
  await new Promise((resolve) => setTimeout(setImmediate, 1, resolve));
}

const folder = fs.mkdtempSync(join(require('node:os').tmpdir(), 'brood-'));
rehearse(folder).finally(() => fs.rmSync(folder, { recursive: true }));
