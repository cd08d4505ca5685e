/** The authority that an agent's request for permission needs. */
import { dirname } from 'node:path';
import type { ToolCallUpdate } from '@agentclientprotocol/sdk';
import { shorten, type ToolContext } from '../authority/paths.ts';
import { inCopy, judgeToolPath } from '../authority/worktree-paths.ts';
import { outranks } from '../records/modes.ts';
import type { Requirement } from '../records/requirement.ts';
import { oneLine, pathRequirement } from '../tools/path-access.ts';
import { builtInTool } from '../tools/registry.ts';
import { parseWebUrl } from '../web/url.ts';
import { commandOf, diffOf, inputOf, pathsOfCall, titleOf, toolOf } from './calls.ts';

type Need = Pick<Requirement, 'mode' | 'reason' | 'scopes' | 'offer'>;

const UNKNOWN: Need = { mode: 'yolo', reason: 'brood cannot tell what this call of another agent does', scopes: null };

function needOfPaths(tool: string, paths: string[], context: ToolContext): Need {
  const access = tool === 'edit' ? 'edit' : 'read';
  const needs = paths.map((path) => {
    const judged = judgeToolPath(path, access, context);
    return pathRequirement(tool, access, judged, judged.guard ? dirname(judged.real) : context.root, context);
  });
  const { mode, reason } = needs.reduce((most, each) => (outranks(each.mode, most.mode) ? each : most));
  const asking = needs.filter((each) => each.mode !== 'read_only');
  return {
    mode,
    reason,
    scopes: asking.every(({ scopes }) => scopes) ? asking.flatMap(({ scopes }) => scopes ?? []) : null,
  };
}

/** The agent's sandbox has the network, so only a command that is proven to read needs less than `yolo`. */
async function needOfCommand(command: string, context: ToolContext): Promise<Need> {
  const {
    mode,
    scopes = null,
    offer,
  } = (await builtInTool('shell')?.prepare?.({ command }, context))?.requirement ?? {};
  if (mode === 'read_only') return { mode, reason: 'it only reads', scopes };
  return { mode: 'yolo', reason: "it runs a command with the network and the agent's login", scopes, offer };
}

/** The calls of brood's own tools that would do the same, for tool rules to judge. */
export function equivalentsOf(call: ToolCallUpdate): { tool: string; input: object }[] {
  const tool = toolOf(call);
  const paths = pathsOfCall(call);
  if (tool === 'shell') return [{ tool, input: { command: commandOf(call) ?? titleOf(call) } }];
  if (tool === 'fetch') return [{ tool, input: { url: inputOf(call).url } }];
  return paths.map((path) => ({ tool: tool === 'edit' ? tool : 'read', input: { path } }));
}

async function needOf(call: ToolCallUpdate, context: ToolContext): Promise<Need> {
  const tool = toolOf(call);
  const paths = pathsOfCall(call);
  const command = commandOf(call);
  const { url } = inputOf(call);
  if (command) return needOfCommand(command, context);
  if (['read', 'grep', 'edit'].includes(tool) && paths.length > 0) return needOfPaths(tool, paths, context);
  const page = tool === 'fetch' && typeof url === 'string' ? parseWebUrl(url) : '';
  if (typeof page === 'string') return UNKNOWN;
  return { mode: 'yolo', reason: 'it uses the network', scopes: [{ kind: 'host', host: page.host }] };
}

export async function requirementOf(call: ToolCallUpdate, context: ToolContext): Promise<Requirement> {
  const title = titleOf(call);
  const input = JSON.stringify(inputOf(call));
  const diff = await diffOf(call, (path) => shorten(inCopy(path, context), context));
  const described = [title, ...pathsOfCall(call), ...(input === '{}' ? [] : [input])].join('\n');
  return { ...(await needOf(call, context)), summary: oneLine(title), detail: commandOf(call) ?? (diff || described) };
}
