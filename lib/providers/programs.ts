/** Providers that are programs: other agents, which brood starts and drives over the Agent Client Protocol. */

import { accessSync, constants } from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import { expandTilde, isWithin } from '../authority/paths.ts';
import { provenEnvironment } from '../authority/shell/environment.ts';
import type { Environment } from '../base/environment.ts';
import { statOf } from '../base/stats.ts';
import { entry } from './access.ts';
import { costAt } from './catalog.ts';
import type { AgentProgram, Model, ProviderSettings } from './exchange.ts';
import { memoryOf } from './memory.ts';

export const DEFAULT_MODEL = 'default';
/** It sizes what brood attaches to a message. The agent manages its real window. */
const ASSUMED_WINDOW_TOKENS = 128_000;

const within = (folder: string, names: string): string[] => names.split(' ').map((name) => `${folder}/${name}`);

const KNOWN_AGENTS: Record<string, Omit<AgentProgram, 'name'>> = {
  codex: {
    command: 'codex-acp',
    args: [],
    install: 'npm install -g @agentclientprotocol/codex-acp',
    login: 'codex login',
    passEnv: ['CODEX_*'],
    folders: ['$CODEX_HOME'],
    guarded: within(
      '$CODEX_HOME',
      'config.toml hooks.json AGENTS.md AGENTS.override.md agents/ rules/ skills/ prompts/ plugins/ packages .env',
    ),
    modes: { read_only: 'read-only', ask: 'read-only', auto: 'workspace-write', yolo: 'agent-full-access' },
    nestsSandbox: true,
  },
  claude: {
    command: 'claude-agent-acp',
    args: [],
    install: 'npm install -g @agentclientprotocol/claude-agent-acp',
    login: 'claude auth login',
    passEnv: ['CLAUDE_*'],
    folders: ['$CLAUDE_CONFIG_DIR'],
    guarded: [
      '~/.claude.json',
      ...within('$CLAUDE_CONFIG_DIR', '.claude.json settings.json CLAUDE.md agents/ commands/ hooks/ plugins/'),
      ...within('$CLAUDE_CONFIG_DIR', 'rules/ skills/ workflows/ shell-snapshots/ local'),
    ],
    modes: { read_only: 'default', ask: 'default', auto: 'default' },
    reportsCost: true,
  },
  gemini: {
    command: 'gemini',
    args: ['--acp'],
    install: 'npm install -g @google/gemini-cli',
    login: 'gemini',
    passEnv: ['GEMINI_CLI_*'],
    folders: ['~/.gemini'],
    guarded: within(
      '~/.gemini',
      'settings.json trustedFolders.json GEMINI.md agents/ commands/ extensions/ policies/ skills/ .env',
    ),
    modes: { read_only: 'default', ask: 'default', auto: 'default' },
  },
  opencode: {
    command: 'opencode',
    args: ['acp'],
    install: 'npm install -g opencode-ai',
    login: 'opencode auth login',
    passEnv: ['OPENCODE_*'],
    folders: ['$XDG_DATA_HOME/opencode', '$XDG_STATE_HOME/opencode'],
    guarded: ['$XDG_CONFIG_HOME/opencode/'],
    seeds: {
      '$XDG_CONFIG_HOME/opencode/.gitignore': 'node_modules\npackage.json\npackage-lock.json\nbun.lock\n.gitignore\n',
    },
    // By default it asks about none of these.
    confinedEnv: { OPENCODE_PERMISSION: JSON.stringify({ edit: 'ask', bash: 'ask', webfetch: 'ask' }) },
    reportsCost: true,
  },
};

export const KNOWN_AGENT_NAMES = Object.keys(KNOWN_AGENTS);

/** Undefined if the entry is not that of an agent. A string says what is wrong with it. */
export function programOf(name: string, settings: ProviderSettings): AgentProgram | string | undefined {
  const known = entry(KNOWN_AGENTS, name);
  const { protocol, command, args, pass_env = [], folders = [], base_url, api_key_env, headers } = settings;
  if (protocol !== 'acp' && (protocol || base_url || !known))
    return command || args ? 'has a command, so it needs "protocol": "acp"' : undefined;
  if (base_url || api_key_env || headers)
    return 'is an agent, which takes no base_url, api_key_env or headers. To give it a variable, list that in pass_env';
  const program = command ?? known?.command;
  if (!program) return 'needs a command';
  if (program.includes('/') && !isAbsolute(expandTilde(program)))
    return 'needs a command that is on PATH, or an absolute path';
  return {
    ...known,
    name,
    command: expandTilde(program),
    args: args ?? known?.args ?? [],
    passEnv: [...(known?.passEnv ?? []), ...pass_env],
    folders: [...(known?.folders ?? []), ...folders],
    settings,
  };
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statOf(path)?.isFile() === true;
  } catch {
    return false;
  }
}

/** Folders of the workspace are passed over, since a model could put a program there that would get the agent's login. */
export function findCommand({ command }: AgentProgram, env: Environment, workspace?: string): string | undefined {
  // Programs are installed under the home folder, and in a workspace that holds it every edit asks.
  const isProject = workspace !== undefined && !isWithin(workspace, env.HOME ?? homedir());
  const onPath = ((isProject ? provenEnvironment(env, workspace) : env).PATH ?? '').split(':').filter(isAbsolute);
  return (isAbsolute(command) ? [command] : onPath.map((folder) => join(folder, command))).find(isExecutable);
}

/** The cause and the fix, with no full stop. */
export function notInstalled({ name, command, install }: AgentProgram): string {
  const fix = install ? `Run \`${install}\`` : `Install it, or correct providers.${name}.command`;
  return `${name} needs the program ${command}, which was not found. ${fix}`;
}

export function describeAgent(program: AgentProgram, id: string, env: Environment): Model {
  const { name, settings } = program;
  const own = entry(settings?.models, id);
  const { price, context_window } = { ...settings, ...own };
  const lacks = findCommand(program, env) ? undefined : notInstalled(program);
  const provider = { name, protocol: 'acp', baseUrl: '', lacks } as const;
  return {
    ref: `${name}/${id}`,
    id,
    baseId: id,
    provider,
    program,
    window: context_window ?? ASSUMED_WINDOW_TOKENS,
    windowAssumed: context_window === undefined,
    maxOutput: ASSUMED_WINDOW_TOKENS / 4,
    memory: memoryOf(provider, id, undefined),
    unlisted: id !== DEFAULT_MODEL && !own,
    ...(price && { fixedCost: costAt(price) }),
  };
}
