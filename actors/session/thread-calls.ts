/** The two stages of the tool pipeline that happen on a session's thread: preparing calls, and running file tools. */
import { extended } from '../../lib/base/extended.ts';
import { holdsFor, type PreparedCall, type ThreadResult, type Tool } from '../../lib/tools/tool.ts';
import type { CallToStart, NextCall } from './protocol.ts';

/** One that has no `requirement` belongs to a tool that the supervisor prepares. */
export interface ThreadCall extends Partial<PreparedCall> {
  index: number;
  quick?: boolean;
}

export type FindTool = (name: string) => Promise<Tool | undefined>;

/** Prepares the first call, and those after it for as long as all of them may run together. */
export async function prepareCalls(next: readonly NextCall[], findTool: FindTool): Promise<ThreadCall[]> {
  const calls: ThreadCall[] = [];
  for (const { index, toPrepare } of next) {
    if (!toPrepare) {
      calls.push({ index });
      continue;
    }
    const tool = await findTool(toPrepare.tool);
    if (!tool?.prepare) throw new Error(`No tool "${toPrepare.tool}" prepares calls on a thread.`);
    const prepared = await tool.prepare(toPrepare.input, toPrepare.context);
    const call = extended(prepared, { index, quick: tool.quick && !toPrepare.asks });
    if (!holdsFor(tool.parallel, call.requirement)) return calls.length > 0 ? calls : [call];
    calls.push(call);
  }
  return calls;
}

export function toStart({ index, requirement, overwrites, run }: ThreadCall): CallToStart {
  return { index, requirement, overwrites, runsOnThread: run !== undefined };
}

/** Settles only when every call has stopped, even if one of them throws. */
export async function runCalls(
  calls: readonly ThreadCall[],
  signal: AbortSignal,
): Promise<{ index: number; result: ThreadResult }[]> {
  const running = calls.flatMap(({ index, run }) => run?.(signal).then((result) => ({ index, result })) ?? []);
  await Promise.allSettled(running);
  return Promise.all(running);
}
