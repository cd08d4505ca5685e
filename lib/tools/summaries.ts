import { snippet } from '../base/clip.ts';
import { extended } from '../base/extended.ts';
import { fieldsOf } from '../base/forgiving.ts';
import type { HistoryEvent } from '../records/events.ts';
import type { CallPart, ReplyPart } from '../records/parts.ts';
import { unwrapCall } from './call-tool.ts';
import { asPatchCall } from './patch-call.ts';
import { builtInTool } from './registry.ts';

const SUMMARY_CHARS = 200;

/** One line for a tool call, from the arguments as the model wrote them: "read src/app.ts". */
export function summarizeCall(call: Pick<CallPart, 'tool' | 'input'>): string {
  const patch = asPatchCall(call);
  const { tool, input } = patch && 'tool' in patch ? patch : unwrapCall(call);
  const words = builtInTool(tool)?.summarize(fieldsOf(input) ?? {}) ?? [];
  const text = words.filter((word) => typeof word === 'string' && word).join(' ');
  return snippet(`${tool} ${text || (input === '{}' ? '' : input)}`, SUMMARY_CHARS);
}

/** Gives a summary to each call that has none. */
export function summarizeCalls(parts: readonly ReplyPart[]): ReplyPart[] {
  return parts.map((part) =>
    part.type === 'call' && !part.summary ? extended(part, { summary: summarizeCall(part) }) : part,
  );
}

/** A stored event as a client gets it. The calls in a store may have no summaries. */
export function withSummaries(event: HistoryEvent): HistoryEvent {
  return event.type === 'reply' ? { ...event, parts: summarizeCalls(event.parts) } : event;
}
