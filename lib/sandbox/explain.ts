/** Tells a model when the sandbox is why its command failed, and what it can do about that. */

import { dirname, isAbsolute } from 'node:path';
import { resolvePath, shorten } from '../authority/paths.ts';
import { lstatOf } from '../base/stats.ts';
import { listNames } from '../changes/failure.ts';
import { expandPaths } from './host.ts';
import { ruleFor, type SandboxJob, type SandboxPolicy } from './policy.ts';

const NO_NETWORK =
  /EAI_AGAIN|ENOTFOUND|ENETUNREACH|network is unreachable|could ?n[o']t resolve|name resolution|name or service not known|nodename nor servname|unable to resolve host|dns error|UnknownHost|unknown host|dial (tcp|udp)|could not transfer artifact|fetch failed|from versions: none/i;
const NO_SERVER =
  /ECONNREFUSED|connection refused|(failed|could ?n[o']t) (to )?connect(?! to (the )?bus)|cannot connect to/i;
const NO_WRITE = /read-only file system|EROFS|EBUSY|device or resource busy|operation not permitted/i;
const NO_PRIVILEGE = /no new privileges|sudo: |^bwrap: /im;
const NO_LOGIN = /\bE?40[13]\b|ENEEDAUTH|could not read username|permission denied \(publickey|failed to sign/i;
/** How programs say that a setting, which they would have loaded from a `.env` file, is missing. */
const NO_SETTING =
  /\b[A-Z][A-Z\d]*_[A-Z\d_]+\b.{0,40}\b(not set|not defined|undefined|missing|required)|KeyError: '[A-Z_\d]+'|[Ee]nvironment variable/;
const GIT_WRITE = /\bgit\b.*\b(add|commit|stash|checkout|switch|branch|merge|rebase|reset|restore|tag|cherry-pick)\b/;
const PATH = /(?<![\w/:.~-])(?:~|\$HOME|\.\.)?\/[\w.@+/-]+/g;

/** Errors come at the end of an output, and a hint must not cost more than the command. */
const EXAMINED_CHARS = 8000;
const MAX_EXAMINED_PATHS = 100;
const LEAVE = 'run it again with unsandboxed: true, which asks the user';

/** The paths in a text that exist, but not for the command. */
function hiddenPaths(text: string, { rules, root, env, standIns, secrets }: SandboxPolicy): string[] {
  const named = [...new Set(text.match(PATH))].slice(0, MAX_EXAMINED_PATHS);
  const outside = named.filter((name) => {
    const { real } = resolvePath(isAbsolute(name) ? name : (expandPaths([name], env)[0] ?? name), root);
    const isOwnTemp = real === '/tmp' || (dirname(real) === '/tmp' && lstatOf(real)?.isDirectory());
    return ruleFor(rules, real) === 'none' && !isOwnTemp && !standIns.has(real) && lstatOf(real);
  });
  const lacksSetting = NO_SETTING.test(text);
  const wanted = (name: string) => text.includes(name) || (lacksSetting && name.startsWith('.env'));
  return [...outside, ...secrets.map((path) => shorten(path, { root })).filter(wanted)];
}

function whyReadOnly(output: string, policy: SandboxPolicy, { readOnly = [] }: SandboxJob): string {
  if (readOnly.includes(policy.root))
    return 'the workspace is read-only, since the disk or checkpoints.max_mib has no room to save its files for undo';
  const kept = readOnly.map((path) => shorten(path, policy)).filter((name) => output.includes(name));
  if (kept.length > 0) return `${listNames(kept)} is too large to restore, and so read-only`;
  return 'it writes only the workspace and $TMPDIR, and not secrets or protected paths such as .git and AGENTS.md';
}

export function explainFailure(policy: SandboxPolicy, job: SandboxJob, whole: string, failed: boolean): string[] {
  const output = whole.slice(-EXAMINED_CHARS);
  // A pipe into `tail` or `tee` hides the exit code.
  if (!failed && !/\||;|\n/.test(job.command)) return [];
  const hints: string[] = [];
  const online = job.discard ? 'This session cannot have it.' : 'If it needs that, run it again with network: true.';
  if (!policy.network && NO_NETWORK.test(output)) hints.push(`it has no network. ${online}`);
  else if (!policy.network && NO_SERVER.test(output))
    hints.push(
      `it reaches only its own servers and those started with background: true, not the network or the host's ports. ${online}`,
    );
  else if (policy.network && failed && NO_LOGIN.test(output))
    hints.push(`it cannot read the user's credential files. If it needs them, ${LEAVE}.`);

  const silent = failed && output.trim() === '';
  if (!policy.writesGit && GIT_WRITE.test(job.command) && (silent || NO_WRITE.test(output))) {
    hints.push(`.git is read-only. Run git as a command of its own, or ${LEAVE}.`);
  } else if (NO_WRITE.test(output)) {
    hints.push(`${whyReadOnly(output, policy, job)}. If it must write that, ${LEAVE}.`);
  } else if (failed && NO_PRIVILEGE.test(output)) {
    hints.push(`it cannot gain privileges or make mounts. If it must, ${LEAVE}.`);
  }

  const missed = failed || /no such file|ENOENT/i.test(output);
  const hidden = missed ? hiddenPaths(`${job.command.slice(0, EXAMINED_CHARS)}\n${output}`, policy) : [];
  if (hidden.length > 0)
    hints.push(
      `it cannot see ${listNames(hidden)}. The user can add a path to sandbox.readable in settings, or ${LEAVE}.`,
    );
  return hints.map((hint) => `[This ran in the sandbox: ${hint}]`);
}

export function describeSetAside(renamed: string[], root: string): string[] {
  const names = listNames(renamed.map((path) => shorten(path, { root })));
  return [
    `[A protected path appeared while this ran in the sandbox, and was renamed: ${names}. If the command made it, use write or unsandboxed: true, which ask the user. If not, it is the user's, who has been told: leave it alone.]`,
  ];
}

/** The same news, for the person. */
export function setAsideWarning(renamed: string[], root: string): string {
  const names = listNames(renamed.map((path) => shorten(path, { root })));
  return `a protected path appeared while a sandboxed command ran, and is now ${names}. If it is yours, rename it back while no command runs.`;
}

export function describeHeld(names: string): string {
  return `${names} appeared while a background process ran, which may have made it. brood takes no instructions from it until \`brood trust\`. Other programs may, so it should be deleted if it is not the user's own.`;
}
