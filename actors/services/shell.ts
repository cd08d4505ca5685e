import { randomUUID } from 'node:crypto';
import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { OwnFiles } from '../../lib/acp/own-files.ts';
import type { ToolContext } from '../../lib/authority/paths.ts';
import type { Environment } from '../../lib/base/environment.ts';
import type { SessionId } from '../../lib/records/session.ts';
import type { FetchingBuild } from '../../lib/records/shell-step.ts';
import type { TextOutput } from '../../lib/records/tool-result.ts';
import { findBubblewrap } from '../../lib/sandbox/find-bubblewrap.ts';
import type { SandboxJob, SandboxProbe } from '../../lib/sandbox/sandbox.ts';
import type { Redactor } from '../../lib/secrets/redactor.ts';
import type { Locations } from '../../lib/settings/locations.ts';
import type { SettingsSource } from '../../lib/settings/settings.ts';
import type { ShellRequest } from '../../lib/tools/tool.ts';
import type { ShellJob } from '../../lib/workspace/shell.ts';
import type { Enclosure } from '../../lib/workspace/shell-process.ts';
import { instructionSources } from './instruction-sources.ts';
import { tempFolder } from './scratch.ts';

export interface ShellCommand extends ShellRequest {
  /** The session that `brood` acts as, if the command runs it. */
  session: SessionId;
  context: ToolContext;
  env: Environment;
  signal: AbortSignal;
  warn?: SandboxJob['warn'];
  show?: ShellJob['show'];
  background?: ShellJob['background'];
  loopback?: SandboxJob['loopback'];
  /** For another agent: its program and its settings. */
  ownFiles?: OwnFiles;
}

/** Shell processes are started and killed in the supervisor, so that they never hold or outlive a thread. */
export interface Shell {
  sandbox(env: Environment): Promise<SandboxProbe>;
  /** What the latest probe found, or before any, whether a sandbox is installed. It starts no process. */
  expectsSandbox(env: Environment): boolean;
  /** Does ahead of time what the first sandboxed command would wait for, which includes a search of `folder`, if given. */
  warm(env: Environment, folder?: string): void;
  lacksPackages(build: FetchingBuild, env: Environment): Promise<boolean>;
  run(command: ShellCommand): Promise<TextOutput>;
  /** What a program that the caller starts must run inside, if anything. */
  enclose(command: ShellCommand): Promise<Enclosure | undefined>;
  /** The session whose running command was given this token. */
  sessionOf(token: string): SessionId | undefined;
}

const loadSandbox = () => import('../../lib/sandbox/sandbox.ts');
const loadRunner = () => import('../../lib/workspace/shell.ts');
const loadSecrets = () => import('./shell-secrets.ts');
export const sandboxState = ({ state }: Locations): string => join(state, 'sandbox');
const journalFolder = ({ state }: Locations): string => join(state, 'running-commands');

/** Sets aside the protected paths that commands made before the last supervisor died. Call it before any session runs. */
export async function recoverCommands(locations: Locations): Promise<void> {
  const folder = journalFolder(locations);
  if (!existsSync(folder) || readdirSync(folder).length === 0) return;
  for (const path of await (await import('../../lib/sandbox/set-aside.ts')).finishInterrupted(folder))
    console.error(
      `${new Date().toISOString()} A protected path appeared during an interrupted command, and is set aside or held as ${path}.`,
    );
}

export function createShell(locations: Locations, settings: SettingsSource, redactor: Redactor): Shell {
  const tokens = new Map<string, SessionId>();
  const sandboxByPath = new Map<string | undefined, boolean>();
  const warmed = new Set<string | undefined>();

  async function sandbox(env: Environment): Promise<SandboxProbe> {
    if (settings.current.sandbox?.enabled === false)
      return { available: false, reason: 'sandbox.enabled is false in settings.' };
    const probe = await (await loadSandbox()).probeSandbox(env);
    sandboxByPath.set(env.PATH, probe.available);
    return probe;
  }

  async function getReady(env: Environment, folder: string | undefined): Promise<void> {
    await Promise.all([loadRunner(), loadSecrets()]);
    if (!(await sandbox(env)).available || !folder) return;
    await (await import('../../lib/sandbox/survey.ts')).surveyAhead(folder, locations.home);
  }

  async function enclose({ session, confined, ownFiles: own, ...job }: ShellCommand): Promise<Enclosure | undefined> {
    if (!confined && !job.worktree) return undefined;
    const { confine, mountWorktree } = await loadSandbox();
    const { writable = [], readable = [], network } = settings.current.sandbox ?? {};
    return (confined ? confine : mountWorktree)({
      ...job,
      // An agent's process runs long too, and its sandbox is watched in the same way.
      background: job.background ?? own,
      nests: own?.nests,
      settings: {
        network,
        writable: [...writable, ...(own?.writable ?? [])],
        readable: [...readable, ...(own?.readable ?? [])],
      },
      alsoProtected: async (byName) => [
        ...(await instructionSources(locations, job.env, job.context.root, byName)),
        ...(own?.guarded ?? []),
      ],
      hidden: [dirname(locations.socket)],
      temp: tempFolder(locations, session),
      state: sandboxState(locations),
      journals: journalFolder(locations),
    });
  }

  async function run(job: ShellCommand): Promise<TextOutput> {
    const { runShell } = await loadRunner();
    const { secretsFor } = await loadSecrets();
    const secrets = await secretsFor(redactor, settings.current, job);
    const token = randomUUID();
    // A confined command cannot reach the supervisor, so it needs no token.
    const own = {
      BROOD_SESSION: job.confined ? 'sandboxed' : token,
      BROOD_HOME: locations.home,
      BROOD_WORKSPACE: locations.workspace,
    };
    const env = { ...secrets.env, ...own };
    const enclosure = await enclose({ ...job, env });
    tokens.set(token, job.session);
    try {
      const checkout = locations.workspace;
      const { context, mask: redact } = secrets;
      return secrets.explain(await runShell({ ...job, env, context, checkout, enclosure, redact }));
    } finally {
      tokens.delete(token);
    }
  }

  /** No proof covers a program of the workspace. So a command that asks about one runs where it can change nothing. */
  async function runProven(job: ShellCommand): Promise<TextOutput> {
    const { workspacePrograms } = await import('../../lib/authority/shell/environment.ts');
    const programs = workspacePrograms(job.command, job.env, job.context.root, locations.workspace);
    if (programs.length === 0) return run(job);
    if ((await sandbox(job.env)).available) return run({ ...job, proven: false, confined: true, discard: true });
    const text = `Not run: commands use the workspace's own ${programs.join(', ')}. To run it, give that path.`;
    return { text, failed: true };
  }

  return {
    lacksPackages: async (build, env) =>
      (await import('../../lib/sandbox/missing-packages.ts')).lacksPackages(build, env, sandboxState(locations)),
    sessionOf: (token) => tokens.get(token),
    sandbox,
    enclose,
    run: (job) => (job.proven ? runProven(job) : run(job)),

    warm(env, folder) {
      // What fails here fails again with the command.
      if (!warmed.has(folder)) getReady(env, folder).catch(() => {});
      warmed.add(folder);
    },
    expectsSandbox(env) {
      if (!sandboxByPath.has(env.PATH))
        sandboxByPath.set(env.PATH, process.platform === 'darwin' || findBubblewrap(env) !== undefined);
      return settings.current.sandbox?.enabled !== false && sandboxByPath.get(env.PATH) === true;
    },
  };
}
