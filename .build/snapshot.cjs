// What the supervisor's start-up snapshot holds. Node compiles a function of its own at the first call, so the usual
// calls are made here. Every thread reads the snapshot's functions again as it boots, and keeps them in memory. So
// brood's own code stays out, and so do `crypto` and other modules that are only loaded, which gain nothing here.
// It runs in an empty folder, which its maker removes.
const fs = require('node:fs');
const { once } = require('node:events');
const { join, relative } = require('node:path');
const { Duplex } = require('node:stream');
const { fileURLToPath, pathToFileURL } = require('node:url');

/** After Node 20, a thread that loads `net` aborts the process if the snapshot holds it too. */
const HOLDS_SOCKETS = process.version.startsWith('v20.');

async function rehearseSockets(path) {
  const { connect, createServer } = require('node:net');
  const server = createServer((socket) => socket.setEncoding('utf8').once('data', (text) => socket.end(text)));
  await once(server.listen({ path, exclusive: true }), 'listening');
  const client = connect({ path }).setNoDelay().setKeepAlive(true).setTimeout(1000);
  await once(client, 'connect');
  client.cork();
  for (const piece of ['a', Buffer.from('b')]) client.write(piece);
  client.unref().ref().uncork();
  await once(client.on('readable', client.read), 'close');
  await once(server.close(), 'close');
}

function rehearseFiles(folder) {
  const file = fileURLToPath(new URL('inner/file', pathToFileURL(`${folder}/`)));
  fs.mkdirSync(join(folder, 'inner'), { recursive: true });
  fs.writeFileSync(file, relative(folder, file));
  fs.statSync(file, { bigint: true });
  fs.lstatSync(fs.realpathSync.native(file)).isDirectory();
  fs.readFileSync(file);
  fs.readdirSync(folder, { withFileTypes: true });
  fs.rmSync(file, { force: true });
  fs.existsSync(file);
}

async function rehearseStreams() {
  const echo = new Duplex({
    read() {},
    writev(pieces, done) {
      this.push(Buffer.concat(pieces.map(({ chunk }) => chunk)));
      done();
    },
    final(done) {
      this.push(null);
      done();
    },
  });
  echo.setEncoding('utf8').on('data', () => {});
  echo.cork();
  for (const piece of ['a', Buffer.from('b')]) echo.write(piece);
  const stop = new AbortController();
  await once(echo.end(), 'close', { signal: stop.signal });
  stop.abort(new Error());
  await new Promise((resolve) => setTimeout(setImmediate, 1, resolve));
}

rehearseFiles(process.cwd());
rehearseStreams();
// The folder's file system may take no sockets. The path is relative, since a socket's must be short.
if (HOLDS_SOCKETS) rehearseSockets('./socket').catch(() => {});
