/** `brood doctor --live`: one tool round trip, through the code that sessions use. */
import { randomInt, randomUUID } from 'node:crypto';
import { missingKey, rootModel } from '../../actors/services/models.ts';
import { snippet } from '../../lib/base/clip.ts';
import { isRefusal } from '../../lib/base/refusal.ts';
import {
  findKey,
  isLocal,
  keyVariableInUse,
  mayProbe,
  plainAddress,
  providerNames,
  setWindow,
} from '../../lib/providers/catalog.ts';
import { closeIdleConnections } from '../../lib/providers/connections.ts';
import { among } from '../../lib/providers/discovery.ts';
import { outputCap } from '../../lib/providers/effort.ts';
import type { Failure, Model, PromptMessage, Reply } from '../../lib/providers/exchange.ts';
import { USE_TOOLS } from '../../lib/providers/failure.ts';
import { LocalServer, type ServedModel } from '../../lib/providers/local-servers.ts';
import { requestReply } from '../../lib/providers/request.ts';
import { textOf } from '../../lib/records/events.ts';
import { SettingsError } from '../../lib/settings/files.ts';
import { modelFor, modelForStep } from '../../lib/settings/models.ts';
import { loadSettings, type Settings } from '../../lib/settings/settings.ts';
import { Transcript } from '../../lib/transcript/transcript.ts';
import type { BroodCommand } from '../command.ts';
import { type Check, runCheck } from './check.ts';

/** Below this, brood's own prompt and tools leave no room to work. */
const LEAST_WINDOW_TOKENS = 8000;
/** Enough for a model that reasons before it calls. */
const OUTPUT_TOKENS = 4096;
const LIST_MS = 2000;
const MODELS_SHOWN = 8;

const TOOL = {
  name: 'read',
  description: 'Read a file.',
  schema: { type: 'object', properties: { path: { type: 'string' } }, required: ['path'] },
};
const SYSTEM = 'You are a coding agent. Use the tools to look at files.';
const TASK = 'Call the read tool on the file code.txt, then tell me the number that it holds.';

const LARGER_WINDOW: Record<string, string> = {
  llamacpp: 'Start llama-server with `-c 32768` or more. With `-np`, the slots share that between them.',
  lmstudio: 'Load the model with a context length of 32768 or more.',
  ollama: 'Start Ollama with OLLAMA_CONTEXT_LENGTH=32768 or more.',
};

const { env } = process;

function checkKey({ provider }: Model): Check {
  const variable = keyVariableInUse(provider, env);
  const stored = findKey(provider, env) ? 'The stored key is sent.' : 'No key is sent.';
  return runCheck('key', 'ok', variable ? `The key in ${variable} is sent.` : stored);
}

function checkWindow(model: Model, { providers }: Settings): Check {
  const { window, provider } = model;
  const set = setWindow(model, providers);
  const size = `${window} tokens${set && set > window ? `, though settings say ${set}` : ''}.`;
  if (window >= LEAST_WINDOW_TOKENS) return runCheck('window', 'ok', size);
  const fix =
    set === window
      ? `Raise context_window in providers.${provider.name}, if the server allows it.`
      : (LARGER_WINDOW[provider.name] ?? 'Start the server with a larger one.');
  return runCheck('window', 'failed', `${size} That is too small: brood needs ${LEAST_WINDOW_TOKENS}. ${fix}`);
}

function whyNoCall(reply: Reply, served: ServedModel | undefined): string {
  if (reply.finish === 'refusal') return `The model refused${reply.reason ? ` (${reply.reason})` : ''}.`;
  const said = snippet(textOf(reply.parts).trim(), 80);
  const outcome =
    reply.finish === 'malformed_call'
      ? 'The server could not read the tool call that the model wrote.'
      : `The model called no tool. ${said ? `It said: "${said}"` : 'It said nothing.'}`;
  if (served?.tools === false)
    return `${outcome} Its server says that it has no support for tools. Use a model that has, or on llama-server give it a template with tools (--chat-template-file).`;
  if (reply.finish === 'length') return `${outcome} Its reply ran into the cap. Try a lower effort.`;
  return `${outcome} ${USE_TOOLS}`;
}

async function roundTrip(model: Model, settings: Settings, offered: ServedModel[] | undefined): Promise<Check> {
  const { effort, limits } = settings;
  const cacheKey = randomUUID();
  const send = (messages: PromptMessage[]): Promise<Reply | Failure> =>
    requestReply({
      model,
      env,
      effort,
      system: SYSTEM,
      messages,
      tools: [TOOL],
      maxOutput: Math.min(OUTPUT_TOKENS, outputCap(model, effort)),
      cacheKey,
      silenceMs: limits.max_silence_ms,
      signal: new AbortController().signal,
    });
  const outcome = (status: Check['status'], detail: string): Check => runCheck('tools', status, detail);
  const served = among(offered, model.id);

  const task: PromptMessage = { role: 'user', text: TASK };
  const first = await send([task]);
  if (!first.ok) {
    const others = offered && !served ? offered.slice(0, MODELS_SHOWN).map(({ id }) => id) : undefined;
    const hint = others ? ` The server offers ${others.join(', ') || 'no model'}.` : '';
    return runCheck('request', 'failed', first.message + hint);
  }
  const parts = new Transcript(0).withUniqueIds(first.parts, cacheKey);
  const calls = parts.filter((part) => part.type === 'call');
  if (calls.length === 0) return outcome('failed', whyNoCall(first, served));

  const code = `${randomInt(100, 1000)}`;
  const results = calls.map(
    ({ id, tool }): PromptMessage => ({ role: 'tool', id, tool, text: `The number is ${code}.`, failed: false }),
  );
  const second = await send([task, { role: 'assistant', model: model.ref, parts }, ...results]);
  if (!second.ok) return outcome('failed', `The model called a tool, but sending its result failed. ${second.message}`);
  if (!calls.some(({ tool, input }) => tool === TOOL.name && input.includes('code.txt')))
    return outcome(
      'warning',
      'Tool calls get through, but the model made the wrong one. It may be too small for real work.',
    );
  return textOf(second.parts).includes(code)
    ? outcome('ok', 'The model called a tool, and answered from its result.')
    : outcome(
        'warning',
        'The model called a tool, but did not answer from its result. It may be too small for real work.',
      );
}

async function checkModel(command: BroodCommand, settings: Settings, asked: string | undefined): Promise<Check[]> {
  const ref = asked ?? rootModel(settings, env);
  if (isRefusal(ref)) return [runCheck('model', 'failed', 'There is none to try. Give --model.')];
  if (Object.hasOwn(settings.programs ?? {}, ref.slice(0, ref.indexOf('/'))))
    return [runCheck('model', 'warning', `${ref} is another agent. Try it with \`brood ask --model ${ref} hello\`.`)];
  const model = await modelForStep(settings, ref, env);
  if (!model) {
    const names = providerNames(settings.providers).join(', ');
    return [runCheck('model', 'failed', `Unknown model "${ref}". Write provider/model-id, with one of ${names}.`)];
  }
  const { provider } = model;
  const problem = missingKey(model, env);
  if (problem) return [runCheck('model', 'failed', problem)];

  const where = `${ref} at ${plainAddress(provider.baseUrl)}`;
  if (process.stderr.isTTY) command.tell(`Trying ${where}…`);
  const offered =
    isLocal(provider) && mayProbe(provider, settings.providers, env)
      ? await new LocalServer(provider, env, LIST_MS).models().catch(() => undefined)
      : undefined;
  const served = among(offered, model.id);
  const trip = await roundTrip(model, settings, offered);
  const learned = (await modelFor(settings, ref, env)) ?? model;
  const window = Math.min(learned.window, served?.window ?? Infinity);
  const described = runCheck('model', 'ok', `${where}, over ${provider.protocol}`);
  // A window that is only assumed, for a server that took no request, is not worth a row.
  const sized = trip.name === 'request' && !served ? [] : [checkWindow({ ...learned, window }, settings)];
  return [described, checkKey(model), ...sized, trip];
}

export async function checkLive(command: BroodCommand, asked: string | undefined): Promise<Check[]> {
  try {
    return await checkModel(command, await loadSettings(command.client.locations), asked);
  } catch (error) {
    if (error instanceof SettingsError)
      return [runCheck('model', 'failed', 'None is tried until the settings are mended.')];
    throw error;
  } finally {
    closeIdleConnections();
  }
}
