/** What `brood doctor` lists of people's files. */

import { loadAgents } from '../../lib/agents/agents.ts';
import { agentFindings } from '../../lib/agents/findings.ts';
import type { Finding } from '../../lib/setup/findings.ts';
import { placesOf } from '../../lib/setup/places.ts';
import type { Context } from './context.ts';
import { instructionFindings, safeguardFindings, unreadFindings } from './instruction-files.ts';
import { mcpFindings } from './mcp.ts';

async function workflowFindings({ services, env }: Context<'services'>): Promise<Finding[]> {
  const { savedWorkflows } = await import('../../lib/workflow/saved.ts');
  return (await savedWorkflows(placesOf(services.locations, env))).findings;
}

/** One for each loader. */
const REPORTERS: ((context: Context<'services'>) => Finding[] | Promise<Finding[]>)[] = [
  instructionFindings,
  async ({ services, env }) => agentFindings(await loadAgents(placesOf(services.locations, env))),
  safeguardFindings,
  mcpFindings,
  workflowFindings,
  unreadFindings,
];

export async function setupFiles(context: Context<'services'>): Promise<Finding[]> {
  return (await Promise.all(REPORTERS.map((report) => report(context)))).flat();
}
