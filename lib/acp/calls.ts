/** An agent's tool calls, in brood's terms. All that is known of one is what the agent says of it. */
import type { ToolCallUpdate } from '@agentclientprotocol/sdk';
import { quoteWord } from '../authority/grants.ts';
import { fieldsOf } from '../base/forgiving.ts';
import { unifiedDiff } from '../workspace/unified-diff.ts';

/** Not `brood`, which is what people call `brood mcp` in an agent's settings. Codex drops a server whose name it has. */
export const MCP_SERVER = 'broodtree';
/** Each agent has its own way to join a server's name to its tool's. */
const SUBAGENT = new RegExp(`^(tool: )?(mcp[._]+)?${MCP_SERVER}[._/: ]+subagent$`, 'i');

const TOOLS: Record<string, string> = {
  read: 'read',
  search: 'grep',
  edit: 'edit',
  delete: 'edit',
  move: 'edit',
  execute: 'shell',
  fetch: 'fetch',
};

/** An update leaves out, or gives as null, what has not changed. */
export function updated(call: ToolCallUpdate | undefined, update: ToolCallUpdate): ToolCallUpdate {
  return {
    ...call,
    ...Object.fromEntries(Object.entries(update).filter(([, value]) => value != null)),
  } as ToolCallUpdate;
}

export const inputOf = ({ rawInput }: ToolCallUpdate): Record<string, unknown> => fieldsOf(rawInput) ?? {};

/** A model chooses the title of a command or an edit, so a name counts only for a call that could be one to a server. */
function callsSubagent(call: ToolCallUpdate): boolean {
  const { server_name, tool_name } = Object(Object(call._meta?.['gemini-cli']).mcp);
  if (server_name === MCP_SERVER && tool_name === 'subagent') return true;
  const couldBe = (call.kind ?? 'other') === 'other' || inputOf(call).server === MCP_SERVER;
  return couldBe && [call.name, call.title].some((name) => SUBAGENT.test(name ?? ''));
}

/** The tool of brood's that does the same, or `tool`. */
export function toolOf(call: ToolCallUpdate): string {
  return callsSubagent(call) ? 'subagent' : (TOOLS[call.kind ?? ''] ?? 'tool');
}

/** Any other tool may have a `command` too, and run it on another machine, or mean something else by it. */
export function commandOf(call: ToolCallUpdate): string | undefined {
  if (call.kind !== 'execute') return undefined;
  const { command } = inputOf(call);
  if (!Array.isArray(command)) return typeof command === 'string' && !fieldsOf(command) ? command : undefined;
  const [shell, flag, script] = command.map(String);
  const isScript =
    command.length === 3 && /^(\/usr)?(\/bin\/)?(ba|z)?sh$/.test(shell ?? '') && /^-l?c$/.test(flag ?? '');
  return isScript ? script : command.map((word) => quoteWord(String(word))).join(' ');
}

export function pathsOfCall({ locations, content }: ToolCallUpdate): string[] {
  const changed = (content ?? []).flatMap((each) => (each.type === 'diff' ? each.path : []));
  return [...new Set([...(locations ?? []).map(({ path }) => path), ...changed])];
}

export function titleOf(call: ToolCallUpdate): string {
  const command = commandOf(call);
  return command ? `shell ${command}` : (call.title ?? call.name ?? toolOf(call));
}

export async function diffOf({ content }: ToolCallUpdate, shorten: (path: string) => string): Promise<string> {
  const diffs = (content ?? []).flatMap((each) =>
    each.type === 'diff' ? unifiedDiff(shorten(each.path), each.oldText ?? '', each.newText) : [],
  );
  return (await Promise.all(diffs)).join('');
}

export function outputOf({ content, rawOutput }: ToolCallUpdate): string {
  const texts = (content ?? []).flatMap((each) => {
    if (each.type !== 'content') return [];
    return each.content.type === 'text' ? each.content.text : `[${each.content.type}]`;
  });
  if (texts.length > 0 || rawOutput == null) return texts.join('\n');
  return typeof rawOutput === 'string' ? rawOutput : JSON.stringify(rawOutput);
}
