/** Sends a refused request again at once with the change that the refusal calls for, and remembers what helped. */

import { isDeepStrictEqual } from 'node:util';
import { extended } from '../base/extended.ts';
import type { Complaint } from './complaint.ts';
import type { Prompt, WireRequest } from './dialect.ts';
import type { Failure, ModelRequest, Reply } from './exchange.ts';
import { acceptableHistory, countDistrusted } from './history.ts';
import { knownMends, QUIRKS, type Quirk } from './quirks.ts';

export const MAX_RESENDS = 8;

/** A 500 is a rejection only when a chat template raised it. */
const MENDABLE_STATUSES = [400, 422, 500];

export interface SendResult {
  result: Reply | Failure;
  /** Present if the server refused the request before it had produced anything. */
  complaint?: Complaint;
}

export interface Sender {
  encode(prompt: Prompt): Promise<WireRequest>;
  send(prompt: Prompt, wire: WireRequest): Promise<SendResult>;
}

interface Remedy {
  quirk: Quirk;
  mends: string[];
}

const mendsOf = ({ mends }: Remedy): string[] => mends;

/** A name that no quirk has, as from another release, is ignored. */
export function promptFor(request: ModelRequest, mends: readonly string[]): Prompt {
  const system = request.system.trim() ? request.system.toWellFormed() : '';
  const { protocol } = request.model.provider;
  if (protocol === 'acp') throw new Error('Another agent takes no model request.');
  let prompt: Prompt = extended(request, { system, protocol, history: acceptableHistory(request), omitted: [] });
  if (mends.length === 0) return prompt;
  for (const { name, apply } of QUIRKS) {
    const subjects = mends.flatMap((mend) => (mend.startsWith(`${name}:`) ? mend.slice(name.length + 1) : []));
    if (subjects.length > 0 || mends.includes(name)) prompt = apply(prompt, subjects);
  }
  return prompt;
}

function remediesFor({ result, complaint }: SendResult, sent: Prompt, request: ModelRequest): Remedy[] {
  if (result.ok || !complaint) return [];
  const { status = 400, body } = complaint;
  const rejected = result.kind === 'rejected' && MENDABLE_STATUSES.includes(status);
  return QUIRKS.flatMap((quirk) => {
    const found = (rejected || quirk.alsoAt?.includes(status)) && quirk.complaint.exec(body);
    if (!found) return [];
    const mends = quirk.subjects?.(found, sent, request).map((subject) => `${quirk.name}:${subject}`) ?? [quirk.name];
    if (quirk.oneAtATime) return mends.map((mend) => ({ quirk, mends: [mend] }));
    return mends.length > 0 ? { quirk, mends } : [];
  });
}

export async function sendMended(request: ModelRequest, { encode, send }: Sender): Promise<Reply | Failure> {
  const { memory } = request.model;
  const settled = [...knownMends(request), ...memory.mends];
  const announce = (mends: string[]): void =>
    request.onSend?.({ system: request.system, mends, distrusted: countDistrusted(request) });
  let prompt = promptFor(request, settled);
  let wire = await encode(prompt);
  announce(settled);
  let outcome = await send(prompt, wire);

  const helped: Remedy[] = [];
  const tried = new Set<string>();
  for (let resends = 0; resends < MAX_RESENDS; ) {
    const remedy = remediesFor(outcome, prompt, request).find(({ mends }) => !tried.has(mends.join()));
    if (!remedy) break;
    tried.add(remedy.mends.join());
    const applied = [...settled, ...helped.flatMap(mendsOf), ...remedy.mends];
    const mended = promptFor(request, applied);
    const mendedWire = await encode(mended);
    if (isDeepStrictEqual(mendedWire, wire)) continue;
    if (!remedy.quirk.perTool) resends++;
    announce(applied);
    const next = await send(mended, mendedWire);
    // A mend has not helped if the refusal still calls for it, or if it led to an endpoint that is not there.
    const stillNeeded = remediesFor(next, mended, request).flatMap(mendsOf);
    if (next.complaint?.status === 404 || remedy.mends.every((mend) => stillNeeded.includes(mend))) continue;
    helped.push(remedy);
    [prompt, wire, outcome] = [mended, mendedWire, next];
  }

  if (!outcome.result.ok) return outcome.result;
  for (const { quirk, mends } of helped) {
    if (quirk.onceHelped) quirk.onceHelped(request);
    else for (const mend of mends) memory.rememberMend(mend);
  }
  return prompt.toolsLeftOut ? { ...outcome.result, toolsLeftOut: prompt.toolsLeftOut } : outcome.result;
}
