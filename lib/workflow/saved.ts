/** Script files: those that a path names, and the saved workflows of the workspace and of the person. */
import { basename, join } from 'node:path';
import type { Script } from '../records/workflow.ts';
import { type Finding, faultyFile } from '../setup/findings.ts';
import { keyOf, locatePlaces, type Place, type Places } from '../setup/places.ts';
import { type Owner, Reading } from '../setup/reading.ts';
import { ReadingCache } from '../setup/reading-cache.ts';
import { metaField, syntaxProblem } from './source.ts';

const MOST_SCRIPT_BYTES = 2 ** 20;
const EXTENSION = /\.[cm]?js$/;

/** The first to hold a name wins. */
const PLACES: Place[] = [
  { base: 'workspace', path: '.brood/workflows' },
  { base: 'workspace', path: '.claude/workflows' },
  { base: 'brood', path: 'workflows' },
  { base: 'claude', path: 'workflows' },
];

export interface SavedWorkflow {
  /** Its file's name, without the extension. The name in its `meta` works too. */
  name: string;
  description: string;
  script: Script;
}

/** Throws if the file cannot be read, or is not one that its owner may use. */
export function readScript(path: string, owner: Owner, reading = new Reading()): Script {
  const { text: source } = reading.text(path, owner, MOST_SCRIPT_BYTES);
  const name = metaField(source, 'name') ?? basename(path).replace(EXTENSION, '');
  return { source, name, file: { path, own: owner.own !== undefined } };
}

const cache = new ReadingCache<{ workflows: SavedWorkflow[]; findings: Finding[] }>();

/** One with a syntax error is listed too, so that using it gives that error. */
export function savedWorkflows(places: Places): Promise<{ workflows: SavedWorkflow[]; findings: Finding[] }> {
  return cache.get(keyOf(places), (reading) => {
    const workflows: SavedWorkflow[] = [];
    const findings: Finding[] = [];
    const kind = 'workflow';
    const attempt = (path: string, read: () => void): void => {
      try {
        read();
      } catch (error) {
        findings.push(faultyFile(kind, path, error));
      }
    };
    const add = (path: string, owner: Owner): void => {
      const name = basename(path).replace(EXTENSION, '');
      const earlier = workflows.find((each) => each.name === name)?.script.file?.path;
      if (earlier) return void findings.push({ kind, path, status: 'ignored', reason: `${earlier} has that name.` });
      const script = readScript(path, owner, reading);
      workflows.push({ name, script, description: metaField(script.source, 'description') ?? 'A saved workflow.' });
      const reason = syntaxProblem(script.source, basename(path))?.split('\n')[0];
      findings.push({ kind, path, name, status: reason ? 'faulty' : 'loaded', reason });
    };
    for (const { path: folder, owner } of locatePlaces(PLACES, places)) {
      attempt(folder, () => {
        for (const { name } of reading.entries(folder, owner))
          if (EXTENSION.test(name)) attempt(join(folder, name), () => add(join(folder, name), owner));
      });
    }
    return { workflows, findings };
  });
}
