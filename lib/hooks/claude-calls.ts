/** A call as Claude Code would have made it, which is what hooks and rules are written for, and the way back. */
import { resolve } from 'node:path';
import { modelRef } from '../agents/fields.ts';
import { expandTilde, type ToolContext } from '../authority/paths.ts';
import { inCopy } from '../authority/worktree-paths.ts';
import { fieldsOf } from '../base/forgiving.ts';
import { isRefusal } from '../base/refusal.ts';
import { waitsOnCreate } from '../operations/create.ts';
import { parseInput } from '../operations/parse.ts';
import type { Fields } from '../operations/schema.ts';
import { bareName } from '../records/invocation.ts';
import { UNNAMED_AGENT } from '../records/tool-rule.ts';
import { type FilePatch, filesOfPatch } from '../workspace/patch-format.ts';

type Input = Record<string, unknown>;

export interface ClaudeCall {
  name: string;
  /** Other names that a matcher may have for it. */
  aliases?: string[];
  input: Input;
}

interface Form extends Omit<ClaudeCall, 'input'> {
  /** From brood's name of an argument to Claude Code's. The others keep theirs. */
  renamed?: Record<string, string>;
  defaults?: Input;
}

/** A tool that has no row, as those of MCP servers, has the same name and arguments in both. */
const FORMS = new Map<string, Form>(
  Object.entries<Form>({
    shell: {
      name: 'Bash',
      renamed: { timeout_ms: 'timeout', background: 'run_in_background', unsandboxed: 'dangerouslyDisableSandbox' },
    },
    read: { name: 'Read', renamed: { path: 'file_path' } },
    write: { name: 'Write', renamed: { path: 'file_path' } },
    edit: {
      name: 'Edit',
      // Claude Code once had a tool of its own for several edits.
      aliases: ['MultiEdit'],
      renamed: { path: 'file_path', old: 'old_string', new: 'new_string', all: 'replace_all' },
      defaults: { replace_all: false },
    },
    glob: { name: 'Glob' },
    grep: { name: 'Grep', renamed: { context: '-C' }, defaults: { output_mode: 'content' } },
    fetch: { name: 'WebFetch' },
    skill: { name: 'Skill', renamed: { name: 'skill', arguments: 'args' } },
    process: { name: 'TaskOutput', aliases: ['BashOutput'], renamed: { id: 'task_id', timeout_ms: 'timeout' } },
    ask_user: { name: 'AskUserQuestion' },
    propose_plan: { name: 'ExitPlanMode' },
  }),
);

const CREATE_CHILD = { name: 'Agent', aliases: ['Task', 'spawn_agent'] };
/** Every name by which a hook's matcher may meet a call of the `subagent` tool. */
export const SUBAGENT_NAMES = ['subagent', CREATE_CHILD.name, ...CREATE_CHILD.aliases];

const renaming = (input: Input, names: Record<string, string>): Input =>
  Object.fromEntries(
    Object.entries(input).map(([name, value]) => [Object.hasOwn(names, name) ? names[name] : name, value]),
  );

export function absolutePath(path: unknown, context: ToolContext): string {
  return inCopy(resolve(context.root, expandTilde(String(path))), context);
}

/** The fields of a `subagent` call that creates a child, in its full or its simple form. */
export function creationOf(input: unknown): Fields<'create'> | undefined {
  const parsed = parseInput(input, false);
  if (!isRefusal(parsed)) return parsed.command.branch === 'create' ? parsed.command.fields : undefined;
  const { name, prompt } = fieldsOf(input) ?? {};
  return typeof prompt === 'string' ? { name: String(name), prompt, mode: 'persistent', wait: true } : undefined;
}

function subagentCall(input: unknown): ClaudeCall {
  const create = creationOf(input);
  if (!create) return { name: 'subagent', input: fieldsOf(input) ?? {} };
  const { name, prompt = '', agent = UNNAMED_AGENT, model, isolation } = create;
  const background = !waitsOnCreate(create);
  return {
    ...CREATE_CHILD,
    input: { description: name, name, prompt, subagent_type: agent, model, isolation, run_in_background: background },
  };
}

function patchedFile(file: FilePatch, context: ToolContext): ClaudeCall[] {
  const write = (path: string, content: string): ClaudeCall => ({
    name: 'Write',
    aliases: ['apply_patch'],
    input: { file_path: absolutePath(path, context), content },
  });
  if (file.action === 'add') return [write(file.path, file.text)];
  const lines = file.action === 'update' ? file.hunks.flatMap((hunk) => hunk.lines) : [];
  const without = (sign: string): string => lines.flatMap((line) => (line.sign === sign ? [] : line.text)).join('\n');
  const file_path = absolutePath(file.path, context);
  const input = { file_path, old_string: without('+'), new_string: without('-'), replace_all: false };
  const moved = file.action === 'update' && file.moveTo ? [write(file.moveTo, without('-'))] : [];
  const aliases = ['MultiEdit', 'apply_patch', ...(file.action === 'delete' ? ['Write'] : [])];
  return [{ name: 'Edit', aliases, input }, ...moved];
}

/** One call, but for a patch, which is one for each file. */
export function claudeCalls(tool: string, given: unknown, context: ToolContext): ClaudeCall[] {
  if (tool === 'subagent') return [subagentCall(given)];
  if (tool === 'apply_patch')
    return filesOfPatch(String((given as Input).input)).flatMap((file) => patchedFile(file, context));
  const { name = tool, aliases, renamed = {}, defaults } = FORMS.get(tool) ?? {};
  const input = { ...defaults, ...renaming(fieldsOf(given) ?? {}, renamed) };
  for (const field of FORMS.has(tool) ? ['file_path', 'path'] : [])
    if (input[field] !== undefined) input[field] = absolutePath(input[field], context);
  if (tool === 'skill' && typeof input.skill === 'string') input.skill = bareName(input.skill);
  if (tool === 'ask_user') {
    const options = [input.options ?? []].flat().map((label) => ({ label }));
    input.questions = [{ question: input.question, options, multiSelect: false }];
  }
  return [{ name, aliases, input }];
}

/** Codex has one tool for every change to a file, and gives its hooks the patch. */
export function codexPatchCall(tool: string, given: unknown, context: ToolContext): ClaudeCall | undefined {
  const { path, content, old, new: text, input: patch } = fieldsOf(given) ?? {};
  const signed = (sign: string, lines: unknown): string => String(lines).replace(/\n$/, '').replace(/^/gm, sign);
  const section = {
    write: () => `*** Add File: ${path}\n${signed('+', content)}`,
    edit: () => `*** Update File: ${path}\n@@\n${signed('-', old)}\n${signed('+', text)}`,
  }[tool];
  if (!section && tool !== 'apply_patch') return undefined;
  const command = section ? `*** Begin Patch\n${section()}\n*** End Patch` : patch;
  const same = section && claudeCalls(tool, given, context)[0]?.input;
  return { name: 'apply_patch', aliases: ['Edit', 'Write'], input: { ...same, command } };
}

/** The arguments for a hook's `updatedInput`, which are yet to be parsed. Undefined if they cannot be carried over. */
export function fromClaude(tool: string, given: unknown, updated: Input): Input | undefined {
  if (tool === 'apply_patch') return typeof updated.command === 'string' ? { input: updated.command } : undefined;
  if ((tool === 'write' || tool === 'edit') && updated.file_path === undefined && updated.command) return undefined;
  const create = tool === 'subagent' && creationOf(given);
  if (!create) {
    const { renamed = {} } = FORMS.get(tool) ?? {};
    return renaming(updated, Object.fromEntries(Object.entries(renamed).map(([ours, theirs]) => [theirs, ours])));
  }
  const { prompt, subagent_type: agent, model, isolation, run_in_background: background } = updated;
  const fields = {
    ...create,
    prompt: prompt || undefined,
    agent: agent === UNNAMED_AGENT ? undefined : agent,
    model: typeof model === 'string' ? (modelRef(model) ?? model) : undefined,
    isolation,
    wait: typeof background === 'boolean' ? !background : create.wait,
  };
  return { command: { create: fields }, operation_id: fieldsOf(given)?.operation_id };
}

/** A result, as the `tool_response` that Claude Code gives for such a call. */
export function claudeResponse({ name, input }: ClaudeCall, text: string): unknown {
  const filePath = input.file_path;
  switch (name) {
    case 'Bash':
      return { stdout: text.replace(/\n?\[exit code 0\]$/, ''), stderr: '', interrupted: false, isImage: false };
    case 'Write':
      return { filePath, content: input.content, success: true };
    case 'Edit':
      return { filePath, oldString: input.old_string, newString: input.new_string, success: true };
    case 'Read':
      return { type: 'text', file: { filePath, content: text.replace(/^ *\d+\t/gm, '') } };
    case 'Glob':
      return { filenames: text.startsWith('No files match.') ? [] : text.split('\n') };
    case 'Grep':
      return { mode: 'content', content: text };
    case 'WebFetch':
      return { url: input.url, result: text };
    case 'Agent': {
      const { status, child_id: agentId, result = '' } = fieldsOf(text) ?? {};
      const ended = input.run_in_background ? 'async_launched' : status;
      return { status: ended, agentId, prompt: input.prompt, content: [{ type: 'text', text: result }] };
    }
    default:
      return name.startsWith('mcp__') ? [{ type: 'text', text }] : text;
  }
}

/** The text of a hook's `updatedToolOutput`, which has the shape of a `tool_response`. */
export function textOfResponse(response: unknown): string {
  if (typeof response === 'string') return response;
  if (Array.isArray(response)) return response.map(textOfResponse).join('\n');
  const { stdout, stderr, file, content, result, text, filenames } = fieldsOf(response) ?? {};
  if (typeof stdout === 'string') return [stdout, stderr].filter(Boolean).join('\n');
  const inner = file ?? content ?? result ?? text ?? filenames;
  return inner === undefined ? JSON.stringify(response) : textOfResponse(inner);
}
