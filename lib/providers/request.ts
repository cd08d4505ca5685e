import { findKey, isWebAddress, keyVariableInUse, setUpProblem } from './access.ts';
import { type Complaint, complaintIn, malformedCallIn, windowIn } from './complaint.ts';
import type { Dialect, Prompt, Streamed, WireRequest } from './dialect.ts';
import { endpoint } from './endpoint.ts';
import { readEventStream } from './event-stream.ts';
import type { Failure, ModelRequest, Protocol, Provider, Reply } from './exchange.ts';
import { classifyComplaint, failure, quote } from './failure.ts';
import { memoize, memoizeLatest } from './memoize.ts';
import { type Sender, type SendResult, sendMended } from './mending.ts';
import { serviceOf } from './services.ts';
import { Transfer } from './transfer.ts';

const LOADERS: Record<Protocol, () => Promise<{ dialect: Dialect }>> = {
  'openai-chat': () => import('./openai-chat.ts'),
  'openai-responses': () => import('./openai-responses.ts'),
  anthropic: () => import('./anthropic.ts'),
  google: () => import('./google.ts'),
};

const dialects: Partial<Record<Protocol, Promise<Dialect>>> = {};

function load(protocol: Protocol): Promise<Dialect> {
  dialects[protocol] ??= LOADERS[protocol]().then(({ dialect }) => dialect);
  return dialects[protocol];
}

/** Loads a protocol, so that the first real request is quick. Uses no network. */
export async function preload(protocol: Protocol): Promise<void> {
  await load(protocol);
}

const hasWebAddress = memoize(({ baseUrl }: Provider) => isWebAddress(baseUrl));
const endpointsOf = memoize((provider: Provider) => memoizeLatest((path) => endpoint(provider, path)));

function checkSetUp({ model: { provider }, env }: ModelRequest): Failure | undefined {
  const problem = setUpProblem(provider, env, 'try again');
  if (problem) return failure('rejected', problem);
  if (/[^ -~]/.test(findKey(provider, env) ?? '')) {
    const holder = keyVariableInUse(provider, env) ?? 'The stored key';
    return failure('rejected', `${holder} holds a character that no key has. Copy the key again.`);
  }
  if (!hasWebAddress(provider)) {
    return failure('rejected', `providers.${provider.name}.base_url must be an http:// or https:// URL.`);
  }
  return undefined;
}

/** The provider's own headers win over brood's, except that lists of betas are joined. */
function headersFor(
  { model: { provider }, env, cacheKey }: ModelRequest,
  dialect: Dialect,
  wire: WireRequest,
): Record<string, string> {
  const key = findKey(provider, env);
  const betas = [wire.headers, provider.headers].flatMap((headers) => headers?.['anthropic-beta'] ?? []);
  const all = {
    'user-agent': 'brood',
    'content-type': 'application/json',
    ...wire.headers,
    ...(key && dialect.keyHeader(key)),
    ...serviceOf(provider).headers?.(key, cacheKey),
    ...provider.headers,
    'anthropic-beta': betas.join(','),
    'content-length': String(wire.body.reduce((sum, { length }) => sum + length, 0)),
  };
  return Object.fromEntries(Object.entries(all).filter(([, value]) => value));
}

/** Why a response that came with status 200 is no reply. */
function whyIncomplete(
  request: ModelRequest,
  transfer: Transfer,
  { reason }: Streamed,
  error: unknown,
): Failure | Complaint {
  const { name } = request.model.provider;
  const head = transfer.head?.trimStart() ?? '';
  if (/^[[{<]/.test(head)) {
    if (/"error"\s*:\s*[{"]/.test(head)) return { body: head };
    return failure('rejected', `${name} did not answer with an event stream. Check its base_url and protocol.`);
  }
  if (error !== undefined) return complaintIn(error);
  return reason
    ? failure('transient', `${name} gave up on its reply (${quote(reason, request)}). Try again.`)
    : transfer.dropped();
}

function replyOf(request: ModelRequest, { parts, reason, tokens }: Streamed, finish: Reply['finish']): Reply {
  const explained = reason && (finish === 'refusal' || finish === 'malformed_call');
  return { ok: true, parts, finish, ...(explained && { reason: quote(reason, request) }), ...(tokens && { tokens }) };
}

async function send(request: ModelRequest, prompt: Prompt, wire: WireRequest): Promise<SendResult> {
  const { model, signal, onText } = request;
  const dialect = await load(prompt.protocol);
  const builder = dialect.replyBuilder(prompt);
  builder.onThinking = request.onThinking;
  const url = endpointsOf(model.provider)(wire.path);
  const transfer = new Transfer(request, { url, headers: headersFor(request, dialect, wire), body: wire.body });
  let error: unknown;
  try {
    await readEventStream(transfer, builder, onText);
  } catch (thrown) {
    error = thrown;
  }
  signal.throwIfAborted();

  const { streamed } = builder;
  const { parts, finish } = streamed;
  if (!transfer.fault && error === undefined && finish) return { result: replyOf(request, streamed, finish) };
  const cause = transfer.fault ?? whyIncomplete(request, transfer, streamed, error);
  const billed = transfer.accepted && {
    partial: parts.map((part) => (part.type === 'text' ? part.text : '')).join(''),
  };
  if ('ok' in cause) return { result: { ...cause, ...billed } };

  const reason = malformedCallIn(cause);
  if (reason) {
    const said = parts.filter((part) => part.type !== 'call');
    return { result: replyOf(request, { ...streamed, parts: said, reason }, 'malformed_call') };
  }
  const fault = classifyComplaint(cause, request);
  const window = fault.kind === 'too_long' && windowIn(cause);
  if (window) model.memory.rememberWindow(window);
  return { result: { ...fault, ...billed }, complaint: parts.length === 0 ? cause : undefined };
}

/** One attempt, which throws only when the caller aborts. A refusal that can be mended is, within the attempt. */
export async function requestReply(request: ModelRequest): Promise<Reply | Failure> {
  request.signal.throwIfAborted();
  const problem = checkSetUp(request);
  if (problem) return problem;
  const sender: Sender = {
    encode: async (prompt) => (await load(prompt.protocol)).encode(prompt),
    send: (prompt, wire) => send(request, prompt, wire),
  };
  if (!request.readImage) return sendMended(request, sender);
  return (await import('./image-requests.ts')).sendWithImages(request, sender);
}
