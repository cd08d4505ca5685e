/** Files that a command sees in place of the real ones, so that a program that looks for one still works. */

import { hash, randomUUID } from 'node:crypto';
import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { Environment } from '../base/environment.ts';
import { lstatOf } from '../base/stats.ts';
import { expandPaths } from './host.ts';

export interface StandIn {
  content: string | Buffer;
  executable?: boolean;
}

/** Settings that a toolchain needs, such as a mirror or a name to commit under, and that may also hold credentials. */
const TOOL_SETTINGS = [
  ...['~/.npmrc', '$NPM_CONFIG_USERCONFIG', '~/.yarnrc', '~/.yarnrc.yml', '$XDG_CONFIG_HOME/pnpm/rc'],
  ...[
    '~/.pip/pip.conf',
    '$XDG_CONFIG_HOME/pip/pip.conf',
    '$PIP_CONFIG_FILE',
    '$XDG_CONFIG_HOME/uv/uv.toml',
    '~/.condarc',
  ],
  ...['$CARGO_HOME/config.toml', '$CARGO_HOME/config', '$XDG_CONFIG_HOME/go/env', '~/.m2/settings.xml'],
  ...['$GRADLE_USER_HOME/gradle.properties', '$XDG_CONFIG_HOME/mise/config.toml', '~/.asdfrc'],
  ...['$XDG_CONFIG_HOME/git/ignore', '$XDG_CONFIG_HOME/git/attributes'],
];
const GIT_SETTINGS = ['~/.gitconfig', '$XDG_CONFIG_HOME/git/config', '$GIT_CONFIG_GLOBAL'];
const GIT_REFERENCE = /^\s*(?:path|excludesfile|attributesfile|template)\s*=\s*"?([^"\r\n]+?)"?\s*$/gim;

const CREDENTIAL_WORD = 'auth(?!or)|token|passw|passphrase|secret|credential|key|extraheader|cookie';
const CREDENTIAL_LINE = new RegExp(`^(?!\\s*\\[).*(?:${CREDENTIAL_WORD})[\\w.-]*["']?(?:\\s*[=:]| +").*$`, 'gim');
const CREDENTIAL_ELEMENT = new RegExp(`<(servers|[\\w.-]*(?:${CREDENTIAL_WORD})[\\w.-]*)>[^]*?</\\1>`, 'gi');
/** mise's table of variables to export. */
const VARIABLES_TABLE = /^\[env\][\s\S]*?(?=^\[|$(?![\s\S]))/m;
const MAX_SETTINGS_BYTES = 256 * 1024;

/** Removes credentials and does not mask them: a registry refuses a wrong token, even for what it gives to anyone. */
function withoutCredentials(path: string, text: string): string {
  const rest = path.endsWith('.xml')
    ? text.replace(/<!--[\s\S]*?-->/g, '').replace(CREDENTIAL_ELEMENT, '')
    : text.replace(/^\s*[#;].*$/gm, '').replace(CREDENTIAL_LINE, '');
  return (path.includes('/mise/') ? rest.replace(VARIABLES_TABLE, '') : rest)
    .replace(/(https?:\/\/)[^\s/"']*@/g, '$1')
    .replace(/\/t\/[\w-]{20,}/g, '');
}

/** Copies of the person's tool settings without their credentials. `follow` is as for `toolchainPaths`. */
export function toolSettings(env: Environment, follow: (path: string) => string | undefined): Map<string, StandIn> {
  const copies = new Map<string, StandIn>();
  const copy = (path: string): string => {
    const real = copies.has(path) ? undefined : follow(path);
    if (!real) return '';
    const stats = lstatOf(real);
    if (!stats?.isFile() || stats.size > MAX_SETTINGS_BYTES) return '';
    // One byte for each character, so that any encoding comes through unchanged.
    const text = readFileSync(real, 'latin1');
    const content = Buffer.from(withoutCredentials(path, text), 'latin1');
    copies.set(path, { content });
    return content.toString();
  };
  const copyGit = (path: string): void => {
    for (const [, named = ''] of copy(path).matchAll(GIT_REFERENCE))
      copyGit(expandPaths([named], env)[0] ?? resolve(dirname(path), named));
  };
  expandPaths(TOOL_SETTINGS, env).forEach(copy);
  expandPaths(GIT_SETTINGS, env).forEach(copyGit);
  return copies;
}

/** A file of the same format that sets nothing. */
export function blankFor(path: string): StandIn {
  if (path.endsWith('.json')) return { content: '{}\n' };
  if (path.endsWith('.xml')) return { content: '<settings/>\n' };
  return { content: "# brood's sandbox hides this file's content.\n" };
}

/** Stores a stand-in in `folder`, once for each content, and gives its path. */
export function standInFile(folder: string, { content, executable }: StandIn): string {
  const path = join(folder, `${hash('sha256', content).slice(0, 32)}${executable ? '.x' : ''}`);
  if (lstatOf(path)) return path;
  const staging = `${path}.${randomUUID()}`;
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  writeFileSync(staging, content, { mode: executable ? 0o755 : 0o644 });
  renameSync(staging, path);
  return path;
}
