import { readFileSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { isProtectedName, isWithin, lineage } from '../authority/paths.ts';
import { isSecretName, isTestKey } from '../authority/secret-names.ts';
import { isEscaped } from '../base/file-names.ts';
import { lstatOf } from '../base/stats.ts';
import { existing } from './host.ts';
import { doubtScan, type Marker, scanFor } from './scan.ts';

/** Public lists of certificate authorities, which packages ship and load. */
const AUTHORITY_BUNDLES = new Set(['cacert.pem', 'roots.pem']);

const MAX_CERTIFICATE_BYTES = 2 ** 20;
const PUBLIC_BLOCK = /-----BEGIN (CERTIFICATE|PUBLIC KEY)-----[\w+/=\s]*-----END \1-----/g;

/** A PEM file with nothing but certificates and public keys, which programs load and which hides nothing. */
function isPublic(path: string): boolean {
  const stats = /\.(pem|key)$/i.test(path) ? lstatOf(path) : undefined;
  if (!stats?.isFile() || stats.size === 0 || stats.size > MAX_CERTIFICATE_BYTES) return false;
  try {
    return readFileSync(path, 'latin1').replace(PUBLIC_BLOCK, '').trim() === '';
  } catch {
    return false;
  }
}

export interface Survey {
  /** A secret that is a link is named by its target. */
  secrets: string[];
  /** The links that have a secret's name. */
  aliases: string[];
  /** The outermost protected paths at any depth, links included. */
  protected: string[];
  /** Folders that cannot be listed. */
  unreadable: string[];
  /** Those of all these that are not UTF-8, and so cannot be named to the sandbox. */
  unnameable: string[];
}

function markerFor(root: string, home: string): Marker {
  return (entry, path, vendored) => {
    if (path === home) return 'hidden';
    const folder = path.slice(0, -entry.name.length - 1);
    if (isSecretName(entry.name, folder) && !isTestKey(path.slice(root.length + 1)))
      return vendored && AUTHORITY_BUNDLES.has(entry.name) ? undefined : 'hidden';
    if (vendored) return undefined;
    // What lies behind a link named `.github` could be its workflows.
    if (entry.isSymbolicLink() && isProtectedName(`${entry.name}/workflows`)) return 'protected';
    return isProtectedName(`${folder === root ? '' : basename(folder)}/${entry.name}`) ? 'protected' : undefined;
  };
}

/** Reads the folders before any command needs that. The next survey still finds all that is there by then. */
export async function surveyAhead(root: string, home: string): Promise<void> {
  await scanFor(root, markerFor(root, home));
  doubtScan(root);
}

/** The secret and protected paths below `root`. `home` is brood's. */
export async function survey(root: string, home: string): Promise<Survey> {
  const findings = await scanFor(root, markerFor(root, home));
  const marked = (mark: string) => findings.filter((finding) => finding.mark === mark).map(({ path }) => path);
  const guarded = new Set(marked('protected'));
  return {
    secrets: existing([...marked('hidden'), ...marked('unreadable')]).filter(
      (path) => !isWithin(path, root) && !isPublic(path),
    ),
    aliases: marked('hidden').filter((path) => lstatOf(path)?.isSymbolicLink()),
    protected: [...guarded].filter((path) => !lineage(dirname(path)).some((folder) => guarded.has(folder))),
    unreadable: marked('unreadable'),
    unnameable: findings.map(({ path }) => path).filter(isEscaped),
  };
}
