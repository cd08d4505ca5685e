import type { ChildProcess } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import type { ToolContext } from '../authority/paths.ts';
import { plainEnvironment, provenEnvironment } from '../authority/shell/environment.ts';
import type { Environment } from '../base/environment.ts';
import { afterRunningFor } from '../base/running-time.ts';
import type { TextOutput } from '../records/tool-result.ts';
import { rootFault } from './files.ts';
import { EXAMINED_CHARS, lastLines, withoutEscapes } from './last-lines.ts';
import { leftInGroup, leftoversNote } from './leftovers.ts';
import { withoutTerminal } from './no-terminal.ts';
import { fit, fitAdvice, MAX_SPILL_CHARS } from './output.ts';
import { type BackgroundSink, backgroundEnvironment, backgroundScript, follow, terminate } from './shell-background.ts';
import { type Enclosure, killGroup, launch } from './shell-process.ts';
import { settleSpare, startSpare, takeSpare } from './spare-sandboxes.ts';

export const DEFAULT_TIMEOUT_MS = 120_000;
export const MAX_TIMEOUT_MS = 3_600_000;
const MAX_COMMAND_BYTES = 1024 * 1024;
const DRAIN_MS = 200;
/** How often a running command's last lines are shown. */
const SHOW_MS = 150;
const LEFTOVERS_MS = 2000;
/** Dropped on each side of a gap in the output, where half a key would escape redaction. */
const SEAM_CHARS = 4096;

export interface ShellJob {
  command: string;
  timeoutMs?: number;
  context: ToolContext;
  env: Environment;
  signal: AbortSignal;
  /** The classifier let it run unasked, so it gets the environment that the proof assumes. */
  proven?: boolean;
  /** The checkout, for a command of a worktree. */
  checkout?: string;
  /** Its `env` replaces the job's. */
  enclosure?: Enclosure;
  redact?: (text: string) => string;
  /** Called while it runs, when it has printed more. */
  show?(lastLines: () => string[]): void;
  background?: BackgroundSink;
}

/** Keeps the start and the end of an output of any size. */
class Capture {
  private start = '';
  private end = '';
  private gap = false;
  private readonly limit: number;

  constructor(limit: number) {
    this.limit = limit;
  }

  add(chunk: string): void {
    if (this.start.length < this.limit * 0.75) this.start += chunk;
    else this.end += chunk;
    if (this.end.length < this.limit * 0.2) return;
    this.end = this.end.slice(-this.limit * 0.05);
    this.gap = true;
  }

  recent(): string {
    return (this.start.slice(-EXAMINED_CHARS) + this.end.slice(-EXAMINED_CHARS)).slice(-EXAMINED_CHARS);
  }

  text(redact: (text: string) => string): string {
    if (!this.gap) return redact(this.start + this.end);
    const [start, end] = [redact(this.start).slice(0, -SEAM_CHARS), redact(this.end).slice(SEAM_CHARS)];
    return `${start}\n[The output was too long to keep: its middle is missing here.]\n${end}`;
  }
}

/** Why this text cannot be run at all, if so. */
function commandFault(command: string): string | undefined {
  if (command.includes('\0')) return 'The command holds a NUL character, which bash cannot take. Remove it.';
  if (Buffer.byteLength(command) > MAX_COMMAND_BYTES) return 'The command is over 1 MiB. Put the data in a file.';
  return undefined;
}

/** The kernel kills what a sandboxed command left running only just after its exit is reported. */
function hasChildren(pid: number | undefined): boolean {
  try {
    return pid !== undefined && readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8') !== '';
  } catch {
    return false;
  }
}

/** Runs one command. When this settles, by exit, timeout or abort, its process group is dead. */
export async function runShell(job: ShellJob): Promise<TextOutput> {
  const { context, signal, background, redact = (text) => text } = job;
  const notRun = async (why: string): Promise<TextOutput> => {
    await job.enclosure?.finish('', false);
    return { text: fitAdvice(why, context), failed: true };
  };
  const fault = commandFault(job.command) ?? rootFault(context.root);
  if (fault) return notRun(fault);
  if (signal.aborted) return notRun('Cancelled before it started.');
  const timeoutMs = job.timeoutMs && job.timeoutMs > 0 ? Math.min(job.timeoutMs, MAX_TIMEOUT_MS) : DEFAULT_TIMEOUT_MS;

  const { enclosure } = job;
  const given = enclosure?.env ?? job.env;
  const env = job.proven
    ? provenEnvironment(given, context.root, job.checkout)
    : withoutTerminal(plainEnvironment(given), job.command);
  const setup = background
    ? { cwd: context.root, env: backgroundEnvironment(env), enclosure, graceful: true }
    : { cwd: context.root, env, enclosure };
  let child: ChildProcess;
  try {
    child = background
      ? launch(backgroundScript(job.command), setup)
      : launch(job.command, setup, takeSpare(job.command, setup));
  } catch (error) {
    return notRun(`The shell could not start: ${(error as Error).message}`);
  }
  const capture = new Capture(background ? 10 * EXAMINED_CHARS : MAX_SPILL_CHARS);
  let showing: NodeJS.Timeout | undefined;
  const show = (): void => {
    showing = undefined;
    if (!signal.aborted) job.show?.(() => lastLines(capture.recent(), redact));
  };
  child.stdout?.setEncoding('utf8').on('data', (chunk: string) => {
    capture.add(chunk);
    if (!background) showing ??= setTimeout(show, SHOW_MS);
  });
  let inside: number | undefined;
  child.stdio?.[4]?.once('data', (chunk) => (inside = Number(/"child-pid": (\d+)/.exec(chunk)?.[1]) || undefined));
  let listed = '';
  child.stdio?.[3]?.on('data', (chunk) => (listed = (listed + chunk).slice(0, EXAMINED_CHARS)));
  if (child.pid) background?.started({ leader: child.pid, inside: () => inside, mask: redact });
  const unfollow = background && follow(child, background, enclosure);
  const drained = new Promise((resolve) => child.stdout?.once('close', resolve));

  let stopped: string | undefined;
  const stop = (why: string) => {
    stopped ??= why;
    if (background) terminate(child, inside);
    else killGroup(child);
  };
  const cancel = () => stop('cancelled');
  const timedOut = `timed out after ${timeoutMs} ms; timeout_ms goes up to ${MAX_TIMEOUT_MS}`;
  const stopTimer = background ? undefined : afterRunningFor(timeoutMs, () => stop(timedOut));
  signal.addEventListener('abort', cancel);
  const exited = new Promise<string>((resolve) => {
    child.once('error', (error) => resolve(`the shell could not start in the workspace: ${error.message}`));
    child.once('exit', (code, killer) => resolve(code === null ? `killed by ${killer}` : `exit code ${code}`));
  });
  if (!background) startSpare(setup);
  const ending = await exited;
  stopTimer?.();
  // The timer can fire before an exit is noticed. A command that has an exit code was not killed.
  if (stopped === timedOut && child.exitCode !== null) stopped = undefined;
  signal.removeEventListener('abort', cancel);
  const inGroup = stopped || enclosure?.ownsProcesses ? [] : await leftInGroup(child);
  await unfollow?.();

  // Both waits are bounded: a dead process counts until it is reaped, and one that left the group can hold the pipe.
  for (let tries = 0; tries < DRAIN_MS / 5 && killGroup(child); tries++) await sleep(5);
  await Promise.race([drained, sleep(DRAIN_MS, undefined, { ref: false }).then(() => setImmediate())]);
  for (let tries = 0; tries < LEFTOVERS_MS / 5 && hasChildren(inside); tries++) await sleep(5);
  for (const pipe of child.stdio ?? []) pipe?.destroy();
  clearTimeout(showing);

  const status = `[${stopped ?? ending}]`;
  const failed = status !== '[exit code 0]';
  const whole = capture.text((text) => redact(withoutEscapes(text)));
  const left = stopped ? [] : [...inGroup, ...listed.split('\n').filter(Boolean)];
  const notes = [...leftoversNote(left, background !== undefined), ...((await enclosure?.finish(whole, failed)) ?? [])];
  if (!background) settleSpare(setup, !stopped);
  const footer = [...notes.map((note) => redact(note).slice(0, context.outputLimit / 5)), status].join('\n');
  const output = background ? '' : fit(whole, context, 'ends', context.outputLimit - footer.length - 1);
  const text = `${output}${output === '' || output.endsWith('\n') ? '' : '\n'}${footer}`;
  return failed ? { text, failed } : { text };
}
