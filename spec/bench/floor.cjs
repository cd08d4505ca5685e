// The least that a Node program of brood's shape must do, as a floor for brood's own times: `node floor.cjs ask PROMPT`.
// It has a second process, asks one thread for each step and each read, syncs a record before each request, and parses
// each event of `openai-chat`. It has no rules, statechart, database, prompt, masking or error handling.
const fs = require('node:fs');
const { Worker, isMainThread, parentPort } = require('node:worker_threads');

function serveSteps() {
  parentPort.on('message', (path) => parentPort.postMessage(path && fs.readFileSync(path, 'utf8')));
}

function startThread() {
  const waiting = [];
  const worker = new Worker(__filename).on('message', (answer) => waiting.shift()(answer));
  return (path) => new Promise((resolve) => waiting.push(resolve) && worker.postMessage(path));
}

/** Records that arrive together share a sync, and are written over a file that need not grow. */
function openLog(file) {
  const descriptor = fs.openSync(file, fs.constants.O_CREAT | fs.constants.O_WRONLY);
  let records = '';
  let synced;
  return (record) => {
    records += record;
    synced ??= new Promise(setImmediate).then(() => {
      fs.writeSync(descriptor, records, 0);
      fs.fdatasyncSync(descriptor);
      [records, synced] = ['', undefined];
    });
    return synced;
  };
}

function modelAt(baseUrl) {
  const http = require('node:http');
  const agent = new http.Agent({ keepAlive: true, noDelay: true });
  const [opening, closing] = ['{"model":"floor","stream":true,"messages":[', ']}'].map((text) => Buffer.from(text));
  return (pieces) =>
    new Promise((resolve) => {
      const reply = { role: 'assistant', content: '' };
      let unread = '';
      const take = (text) => {
        const events = (unread + text).split('\n\n');
        unread = events.pop();
        for (const event of events) if (event[6] === '{') extend(reply, JSON.parse(event.slice(6)).choices[0].delta);
      };
      const read = (response) => {
        response.setEncoding('utf8').on('data', take);
        response.on('end', () => resolve(reply));
      };
      const request = http.request(`${baseUrl}/chat/completions`, { method: 'POST', agent }, read);
      request.end(Buffer.concat([opening, ...pieces, closing]));
    });
}

function extend(reply, { content, tool_calls: [call] = [] }) {
  reply.content += content ?? '';
  if (!call) return;
  reply.tool_calls ??= [];
  if (call.id) reply.tool_calls.push(call);
  else reply.tool_calls[call.index].function.arguments += call.function.arguments;
}

async function supervise(home, prompt) {
  const onThread = startThread();
  const commit = openLog(`${home}/floor.log`);
  const ask = modelAt(Object.values(JSON.parse(fs.readFileSync(`${home}/config.json`)).providers)[0].base_url);
  const children = new Map();

  async function run({ name, arguments: input }) {
    const { path, command } = JSON.parse(input);
    if (name === 'read') return onThread(path);
    const { name: created, prompt, id = created, content = prompt } = command.create ?? command.message.send;
    if (created) children.set(id, []);
    return JSON.stringify({ child_id: id, result: await turn(children.get(id), content) });
  }

  async function turn(pieces, content) {
    let added = [{ role: 'user', content }];
    await onThread();
    for (;;) {
      const text = (pieces.length > 0 ? ',' : '') + JSON.stringify(added).slice(1, -1);
      pieces.push(Buffer.from(text));
      await commit(text);
      const reply = await ask(pieces);
      if (reply.tool_calls?.[0].function.name !== 'read') await onThread();
      if (!reply.tool_calls) return reply.content;
      const answer = async (call) => ({ role: 'tool', tool_call_id: call.id, content: await run(call.function) });
      added = [reply, ...(await Promise.all(reply.tool_calls.map(answer)))];
    }
  }

  await turn([], prompt);
  process.exit();
}

const [role, prompt] = process.argv.slice(2);
if (!isMainThread) serveSteps();
else if (role === 'supervise') supervise(process.env.BROOD_HOME, prompt);
else require('node:child_process').spawn(process.execPath, [__filename, 'supervise', prompt], { stdio: 'inherit' });
