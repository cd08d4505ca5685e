// What the supervisor's start-up snapshot holds. Node compiles a function of its own at the first call, so the usual
// calls are made here. It must load no native module, such as `net`: a thread that then loads it too aborts Node 22 or 24.
// brood's own code would take as long to read from a snapshot as from the code cache.
const fs = require('node:fs');
const { once } = require('node:events');
const { Duplex } = require('node:stream');
const { fileURLToPath, pathToFileURL } = require('node:url');

async function rehearse() {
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

  const file = fileURLToPath(new URL('build.json', pathToFileURL(__filename)));
  fs.statSync(file, { bigint: true });
  fs.readFileSync(file);
  fs.readdirSync(__dirname, { withFileTypes: true });
  await new Promise((resolve) => setTimeout(setImmediate, 1, resolve));
}

rehearse();
