/** The one loader of instruction files. */
import { dirname, join } from 'node:path';
import { isWithin, lineage } from '../authority/paths.ts';
import type { RuleList } from '../records/tool-rule.ts';
import { keyOf, locatePlaces } from '../setup/places.ts';
import { ReadingCache } from '../setup/reading-cache.ts';
import { Collector, type Instructions, type Origin, type Where } from './collector.ts';
import { withoutDeniedFiles } from './denied.ts';
import { isClaudes, readExclusions } from './exclusions.ts';
import { ANCESTOR_SOURCES, FOLDER_SOURCES, PERSONAL_SOURCES, ROOT_SOURCES, type Source } from './sources.ts';

type Located = Source & Origin & { id?: string };

const cache = new ReadingCache<Instructions>();

async function readSources(collector: Collector, sources: readonly Located[]): Promise<void> {
  /** The path of each source that gave instructions. */
  const given = new Map<string | undefined, string>();
  for (const { path, format, unless = [], id, ...origin } of sources) {
    const stats = collector.reading.stat(path);
    if (!stats || (stats.isDirectory() && (!format || format === 'opencode'))) continue;
    const winner = unless.map((name) => given.get(name)).find(Boolean);
    try {
      const settings = format === 'opencode' ? collector.read(path, origin).text : '';
      if (format === 'opencode' && !settings.includes('"instructions"')) continue;
      if (isClaudes(path)) collector.exclusions ??= await readExclusions(collector);
      if (winner) collector.ignore(path, `${winner} is read in its place.`);
      else if (format === 'rules') (await import('./formats.ts')).readRules(collector, path, origin);
      else if (format === 'opencode')
        (await import('./formats.ts')).readOpencodeList(collector, path, settings, origin);
      else if (format === 'unread') {
        if (!collector.found.files.some((file) => file.path === path))
          collector.ignore(path, "brood does not read this tool's files. Import one from AGENTS.md with @.");
      } else if (collector.add(path, collector.read(path, origin), origin)) given.set(id, path);
    } catch (error) {
      collector.fault(path, error);
    }
  }
}

/** A folder above the workspace may be another's repository, so its files reach no further than that folder. */
function ancestorSources(collector: Collector): Located[] {
  const { workspace, user, brood: home } = collector.where.places;
  return lineage(dirname(workspace)).flatMap((root) =>
    ANCESTOR_SOURCES.flatMap((source) => {
      const path = join(root, source.path);
      if (user && isWithin(user, root)) return { path, owner: { root, home }, personal: true };
      if (collector.reading.stat(path))
        collector.ignore(path, 'It is outside both the workspace and your home folder.');
      return [];
    }),
  );
}

/**
 * The instructions of a folder, given relative to the root. Those of the root, '', begin with the person's own.
 * While nothing changes it costs one stat for each file that there is or could be, and returns the same object.
 */
export async function loadInstructions(
  where: Where,
  folder = '',
  rules: readonly RuleList[] = [],
): Promise<Instructions> {
  const all = await cache.get(`${folder}\0${where.root}\0${keyOf(where.places)}`, async (reading) => {
    const collector = new Collector(reading, where);
    if (!folder) {
      const personal = locatePlaces(PERSONAL_SOURCES, where.places).map((source) => ({ ...source, personal: true }));
      await readSources(collector, [...personal, ...ancestorSources(collector)]);
    }
    const own = (folder ? FOLDER_SOURCES : ROOT_SOURCES).map((source) => {
      return { ...source, id: source.path, ...collector.locate(join(folder, source.path)) };
    });
    await readSources(collector, own);
    return collector.found;
  });
  return withoutDeniedFiles(all, rules, where, folder);
}

/** The root, '', and the folders below it that may hold instructions, skills or commands, given its protected paths. */
export function foldersWithFiles(root: string, protectedPaths: readonly string[]): string[] {
  const holders = protectedPaths.filter((path) => !/\/\.(git|github\/\w+|vscode|husky)$/.test(path)).map(dirname);
  return [...new Set(['', ...holders.map((folder) => folder.slice(root.length + 1)).sort()])];
}
