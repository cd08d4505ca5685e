import { basename, extname, relative } from 'node:path';
import { FileFault } from '../setup/findings.ts';
import { findFiles } from '../setup/folders.ts';
import { keyOf, locatePlaces, type Place, type Places } from '../setup/places.ts';
import type { Owner, Reading } from '../setup/reading.ts';
import { ReadingCache } from '../setup/reading-cache.ts';
import type { Agent } from './agent.ts';

export { type Agent, mayUse, narrowTools, type ToolLimits } from './agent.ts';

export interface AgentProblem {
  path: string;
  line?: number;
  message: string;
}

export interface Agents {
  agents: Agent[];
  problems: AgentProblem[];
  /** Files with nothing wrong in them that define no agent here. */
  skipped: AgentProblem[];
}

interface Source extends Place {
  extension: string;
  /** See `Draft`. */
  switches?: boolean;
}

/** The first to define a name wins. */
const SOURCES: Source[] = [
  { base: 'workspace', path: '.brood/agents', extension: '.md' },
  { base: 'brood', path: 'agents', extension: '.md' },
  { base: 'workspace', path: '.claude/agents', extension: '.md' },
  { base: 'workspace', path: '.codex/agents', extension: '.toml', switches: true },
  { base: 'workspace', path: '.opencode/agents', extension: '.md', switches: true },
  { base: 'workspace', path: '.opencode/agent', extension: '.md', switches: true },
  { base: 'workspace', path: '.gemini/agents', extension: '.md' },
  { base: 'claude', path: 'agents', extension: '.md' },
  { base: 'codex', path: 'agents', extension: '.toml', switches: true },
  { base: 'opencode', path: 'agents', extension: '.md', switches: true },
  { base: 'opencode', path: 'agent', extension: '.md', switches: true },
  { base: 'user', path: '.gemini/agents', extension: '.md' },
];
const MAX_FILE_BYTES = 128 * 1024;
/** What a collection of agents says about itself. */
const ABOUT = /^(README|CHANGELOG|CONTRIBUTING|LICENSE|CODE_OF_CONDUCT|CLAUDE|AGENTS|GEMINI)\b|^[Rr]ead[Mm]e\./;

const cache = new ReadingCache<Agents>();

async function readSource(
  source: Source & { owner: Owner },
  reading: Reading,
  all: Agents,
  taken: Map<string, string>,
) {
  const { path: top, owner, extension, switches = false } = source;
  const hasExtension = (name: string): boolean => extname(name).toLowerCase() === extension;
  const onFault = (path: string, error: unknown): void => {
    reading.noteError(error);
    const { place, message } = error as FileFault;
    all.problems.push({ path, ...(typeof place === 'number' && { line: place }), message });
  };
  const own = new Map<string, string>();
  for (const path of findFiles(reading, top, { owner, matches: hasExtension, onFault })) {
    const skip = (message: string): number => all.skipped.push({ path, message });
    if (ABOUT.test(basename(path))) {
      skip('By its name, it is not an agent.');
      continue;
    }
    try {
      const { real, text } = reading.text(path, owner, MAX_FILE_BYTES);
      if (!hasExtension(real)) throw new FileFault(`It links to a file that is not ${extension}.`);
      const { parseAgent } = await import('./formats.ts');
      const agent = parseAgent(text, {
        path,
        name: relative(top, path).slice(0, -extension.length),
        switches,
        own: owner.own,
      });
      const name = agent?.name ?? '';
      if (own.has(name)) throw new FileFault(`${own.get(name)} has the name ${name} too. Rename one.`);
      if (agent) own.set(name, relative(top, path));
      if (!agent) skip('It is switched off with `disable`.');
      else if (taken.has(name)) skip(`${taken.get(name)} has the name ${name} too, and comes first.`);
      else {
        taken.set(name, path);
        all.agents.push(agent);
      }
    } catch (error) {
      onFault(path, error);
    }
  }
}

async function readAll(reading: Reading, places: Places): Promise<Agents> {
  const all: Agents = { agents: [], problems: [], skipped: [] };
  const taken = new Map<string, string>();
  for (const source of locatePlaces(SOURCES, places)) await readSource(source, reading, all, taken);
  return all;
}

/** While nothing changes it costs one stat for each folder and agent file, and returns the same object. */
export function loadAgents(places: Places): Promise<Agents> {
  return cache.get(keyOf(places), (reading) => readAll(reading, places), 'agents');
}
