/** The hooks and tool rules in other tools' settings files. Without such files, loading costs a stat for each. */
import { hash } from 'node:crypto';
import { join } from 'node:path';
import { resolvePath, shorten } from '../authority/paths.ts';
import { snippet } from '../base/clip.ts';
import { plural } from '../base/figures.ts';
import type { HookEvent, HookFile } from '../records/hooks.ts';
import type { RuleList } from '../records/tool-rule.ts';
import { type Finding, faultyFile } from '../setup/findings.ts';
import { CLAUDE_SETTINGS, locatePlaces, type Place, type Places } from '../setup/places.ts';
import type { Owner, Reading } from '../setup/reading.ts';
import { ReadingCache } from '../setup/reading-cache.ts';
import { type Trustable, trustable } from '../setup/trusted-files.ts';
import { commandLineOf, type Hook, type LoadedHook } from './hook.ts';
import type { FileContent, Format, SettingsFile } from './settings-file.ts';

type Source = Place & { format: Format };

const FILES: Source[] = [
  ...CLAUDE_SETTINGS.map((place): Source => ({ ...place, format: 'claude' })),
  ...['hooks.json', 'config.toml'].flatMap((name): Source[] => [
    { base: 'codex', path: name, format: 'codex' },
    { base: 'workspace', path: `.codex/${name}`, format: 'codex' },
  ]),
  ...['opencode.json', 'opencode.jsonc'].flatMap((name): Source[] => [
    { base: 'opencode', path: name, format: 'opencode' },
    { base: 'workspace', path: name, format: 'opencode' },
    { base: 'workspace', path: `.opencode/${name}`, format: 'opencode' },
  ]),
];
const MANAGED_FOLDER = 'managed-settings.d';
const GENERAL_SETTINGS = /\/(config\.toml|opencode\.jsonc?)$/;
const GUARD_EVENTS: readonly HookEvent[] = ['PreToolUse', 'PermissionRequest'];
const MAX_FILE_BYTES = 2 ** 20;

export interface Safeguards {
  rules: RuleList[];
  /** Those that may run, and those whose scripts have changed since they were trusted. */
  hooks: LoadedHook[];
  /** What a person must be told once: which of their safeguards are off. */
  notices: string[];
  findings: Finding[];
  /** What `brood trust` would cover. */
  trustables: Trustable[];
  hookFiles?: HookFile[];
}

export interface SafeguardPlaces extends Places {
  /** The workspace's folder under `$BROOD_HOME`. */
  state: string;
  /** Where hooks run: the workspace, or a worktree. */
  cwd: string;
  /** The agents and skills whose hooks are wanted too. */
  hookFiles?: HookFile[];
  /** Also reads what no session needs, which completes `trustables` and `findings`. */
  thorough?: boolean;
}

const cache = new ReadingCache<Safeguards>();
const labelOf = ({ event, matcher }: Hook): string => (matcher ? `${event} (${snippet(matcher, 60)})` : event);

/** A person's own hook needs trust too if it runs a script of the repository. */
async function judgeTrust(hook: Hook, personal: boolean, places: SafeguardPlaces, reading: Reading) {
  const { path, event, matcher, command, args, env } = hook;
  const entry = JSON.stringify(['hook', event, matcher, command, args, env]);
  const known = trustable(reading, places.state, { path, text: '' }, entry);
  if (!personal && !known.trusted && !places.thorough) return { trust: 'untrusted' } as const;
  const { scriptsOf } = await import('./scripts.ts');
  const own = [places.claude, places.codex].filter((folder) => folder !== undefined);
  const scripts = [...scriptsOf(hook, { ...places, own }, reading)];
  if (personal && scripts.length === 0) return { trust: 'trusted' } as const;
  const text = [
    `${labelOf(hook)}, outside the sandbox: ${commandLineOf(hook)}`,
    ...(Object.keys(env).length > 0 ? [`with the file's values for ${Object.keys(env).join(', ')}`] : []),
    ...(scripts.length > 0
      ? [`for as long as these stay as they are: ${scripts.map(([name]) => name).join(', ')}`]
      : []),
  ].join('\n  ');
  const whole = trustable(reading, places.state, { path, text }, hash('sha256', entry + JSON.stringify(scripts)));
  // A file that appears in the repository must not be a way to shed the person's own guard.
  const trust = whole.trusted ? 'trusted' : known.trusted || personal ? 'changed' : 'untrusted';
  return { trust, item: { ...whole, token: `${known.token} ${whole.token}` } } as const;
}

const OFF = {
  untrusted: 'It is off until `brood trust`.',
  changed: 'A script that it runs is new or has changed. It is off until `brood trust`.',
};

function noticesOf({ findings, hooks }: Safeguards, untrusted: number, root: string): string[] {
  const faults = findings.filter(({ status }) => status === 'faulty');
  const changed = hooks.filter(({ trust }) => trust === 'changed');
  return [
    ...(untrusted > 0 ? [`This repository's hooks are off until \`brood trust\` (${plural(untrusted, 'hook')}).`] : []),
    ...changed.map(
      (hook) =>
        `A script of the ${hook.event} hook \`${snippet(commandLineOf(hook))}\` is new or has changed, so the hook is off until \`brood trust\`.`,
    ),
    ...faults.map(
      ({ path, line, field, reason }) =>
        `${shorten(path, { root })}${line ? `:${line}` : ''}: ${field ? `${field} has` : 'Its hooks and rules have'} no effect. ${reason}`,
    ),
  ];
}

type Located = SettingsFile & { owner: Owner; inherited?: boolean };
type Loaded = Located & FileContent;

function locate(places: SafeguardPlaces, reading: Reading): Located[] {
  const { workspace: root, brood: home, managed, hookFiles = [] } = places;
  const dropIns = (managed ? reading.entries(join(managed, MANAGED_FOLDER), { root, home, own: managed }) : [])
    .filter(({ name }) => name.endsWith('.json'))
    .map(({ name }): Source => ({ base: 'managed', path: join(MANAGED_FOLDER, name), format: 'claude' }));
  const settings = locatePlaces([...dropIns, ...FILES], places)
    // While a sandboxed command runs, an empty folder stands in for each protected file that is missing.
    .filter(({ path }) => {
      const stats = reading.stat(path);
      return stats ? !stats.isDirectory() : places.thorough && resolvePath(path, '/').links.includes(path);
    })
    .map(({ base, ...file }) => ({
      ...file,
      anchor: (base === 'claude' && places.claude) || '.',
      managed: base === 'managed',
    }));
  return [
    ...settings,
    ...hookFiles.map(({ kind, own, ...file }) => ({ ...file, format: kind, anchor: '.', owner: { root, home, own } })),
  ];
}

/** A repository cannot switch off the person's own hooks, and only an administrator can switch off managed ones. */
function switchesOff(by: Loaded, file: Loaded): boolean {
  const toolOf = ({ format }: Loaded): Format => (format === 'codex' ? format : 'claude');
  if (!by.disables || toolOf(by) !== toolOf(file)) return false;
  if (file.managed) return by.managed === true && by.disables === 'disableAllHooks';
  return by.owner.own !== undefined || file.owner.own === undefined;
}

async function read(places: SafeguardPlaces, reading: Reading): Promise<Safeguards> {
  const all: Safeguards = {
    rules: [],
    hooks: [],
    notices: [],
    findings: [],
    trustables: [],
    hookFiles: places.hookFiles,
  };
  const files: Loaded[] = [];
  for (const file of locate(places, reading)) {
    try {
      const { text } = reading.settingsText(file.path, file.owner, MAX_FILE_BYTES);
      // Most of them hold neither hooks nor rules, and then no parser is loaded.
      if (!places.thorough && GENERAL_SETTINGS.test(file.path) && !/hooks|"(permissions?|tools)"/.test(text)) continue;
      files.push({ ...file, ...(await (await import('./settings-file.ts')).readSettingsFile(file, text)) });
    } catch (error) {
      all.findings.push(faultyFile('setting', file.path, error));
    }
  }

  let untrusted = 0;
  for (const file of files) {
    const { path, rules, hooks, findings, inherited } = file;
    const personal = file.owner.own !== undefined;
    all.findings.push(...findings);
    if (rules.length > 0) {
      all.rules.push({ source: shorten(path, { root: places.workspace }), rules });
      all.findings.push({ kind: 'rule', path, status: 'loaded', name: plural(rules.length, 'rule') });
    }
    const disabler = files.find((other) => switchesOff(other, file));
    for (const hook of hooks.filter(({ event }) => !inherited || GUARD_EVENTS.includes(event))) {
      const place = { kind: 'hook', path, line: hook.line };
      const off = (reason: string): Finding => ({ ...place, status: 'ignored', field: labelOf(hook), reason });
      if (disabler) {
        all.findings.push(off(`${disabler.path} has ${disabler.disables}.`));
        continue;
      }
      const { trust, item } = await judgeTrust(hook, personal, places, reading);
      if (item) all.trustables.push(item);
      if (trust === 'untrusted') untrusted++;
      else all.hooks.push({ ...hook, trust });
      all.findings.push(trust === 'trusted' ? { ...place, status: 'loaded', name: labelOf(hook) } : off(OFF[trust]));
    }
  }
  return { ...all, notices: noticesOf(all, untrusted, places.workspace) };
}

/** Gives the same object while no settings file, script or trust changes. */
export function loadSafeguards(places: SafeguardPlaces): Promise<Safeguards> {
  return cache.get(JSON.stringify(places), (reading) => read(places, reading));
}
