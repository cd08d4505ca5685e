/** Joins the tool-call and reasoning fragments of a chat stream. Local servers often give calls one index, or none. */
import type { CallPart } from '../records/parts.ts';

interface CallDelta {
  index?: number | null;
  id?: string | null;
  function?: { name?: string | null; arguments?: string | object | null } | null;
  extra_content?: unknown;
}

/** Some servers send the arguments as an object, where the protocol has its JSON text. */
const inputOf = (given: unknown): string => (typeof given === 'string' ? given : given ? JSON.stringify(given) : '');

interface Detail {
  type?: string;
  index?: number;
  text?: string;
  summary?: string;
  signature?: string;
}

export interface ChatDelta {
  tool_calls?: CallDelta[];
  reasoning_content?: string;
  reasoning_details?: Detail[];
}

function isWholeJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** Some servers repeat the id or the name on every fragment, and some give each call the same id. */
function startsAnother(open: CallPart, { id, function: fragment }: CallDelta, input: string): boolean {
  const name = fragment?.name;
  if (!name || !open.tool) return false;
  if (name !== open.tool || (id && open.id && id !== open.id)) return true;
  return (!input || input.trimStart().startsWith('{')) && isWholeJson(open.input);
}

export class ChatDeltas {
  readonly details: Detail[] = [];
  /** Reasoning goes back in the field that it came in. */
  reasoningField = 'reasoning';
  private readonly started: CallPart[] = [];
  private readonly byIndex = new Map<number, CallPart>();
  /** Calls that may be no more than a repeated name on a closing fragment. */
  private readonly echoes = new Set<CallPart>();

  get calls(): CallPart[] {
    return this.started.filter((call) => call.input || !this.echoes.has(call));
  }

  add(delta: ChatDelta): void {
    if (delta.reasoning_content) this.reasoningField = 'reasoning_content';
    for (const detail of delta.reasoning_details ?? []) this.addDetail(detail);
    for (const call of delta.tool_calls ?? []) this.addCall(call);
  }

  private addCall(delta: CallDelta): void {
    const { index, id, function: fragment, extra_content } = delta;
    const input = inputOf(fragment?.arguments);
    const indexed = typeof index === 'number';
    const open = indexed
      ? this.byIndex.get(index)
      : (this.started.findLast((call) => id && call.id === id) ?? this.started.at(-1));
    const call: CallPart =
      open && !startsAnother(open, delta, input) ? open : { type: 'call', id: '', tool: '', input: '' };
    if (call !== open) {
      this.started.push(call);
      if (indexed) this.byIndex.set(index, call);
      if (open && open.tool === fragment?.name && (!id || id === open.id)) this.echoes.add(call);
    }
    call.id ||= id ?? '';
    call.tool ||= fragment?.name ?? '';
    call.input += input;
    if (extra_content) call.signed = { chat: { extra_content } };
  }

  private addDetail(detail: Detail): void {
    const last = this.details.at(-1);
    const field = detail.type === 'reasoning.summary' ? 'summary' : 'text';
    const continues = last && last.type === detail.type && last.index === detail.index && !last.signature;
    if (!continues || detail.type === 'reasoning.encrypted') {
      this.details.push({ ...detail });
      return;
    }
    last[field] = (last[field] ?? '') + (detail[field] ?? '');
    if (detail.signature) last.signature = detail.signature;
  }
}
