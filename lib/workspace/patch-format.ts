/** Reads the patch format of OpenAI's models. */

export interface HunkLine {
  sign: ' ' | '-' | '+';
  text: string;
}

export interface Hunk {
  /** The lines after `@@`, outermost first, each of which stands somewhere above the change. */
  anchors: string[];
  lines: HunkLine[];
  /** It is meant for the end of the file. */
  atEnd?: boolean;
}

export type FilePatch = {
  path: string;
  /** This file's part of the patch, as it was written. */
  source: string;
} & ({ action: 'add'; text: string } | { action: 'delete' } | { action: 'update'; moveTo?: string; hunks: Hunk[] });

/** A patch that cannot be read. Its message tells the model how to mend it. */
export class PatchError extends Error {}

const HEADER = /^\*\*\* (Add|Delete|Update) File:(.*)$/s;
const MOVE = '*** Move to:';
const HEADERS = '"*** Add File: PATH", "*** Update File: PATH" or "*** Delete File: PATH"';

interface Section {
  verb: string;
  path: string;
  /** The line number of its header. */
  number: number;
  lines: string[];
}

function misplaced({ number }: Section, at: number, line: string, expected: string): PatchError {
  return new PatchError(`Line ${number + at + 1} of the patch, ${JSON.stringify(line.slice(0, 80))}, ${expected}.`);
}

function hunksOf(section: Section, from: number): Hunk[] {
  const hunks: Hunk[] = [];
  const begin = (): Hunk => hunks[hunks.push({ anchors: [], lines: [] }) - 1] as Hunk;
  for (const [at, line] of section.lines.entries()) {
    const open = hunks.at(-1)?.atEnd ? undefined : hunks.at(-1);
    const [sign = ' '] = line;
    if (at < from || (line === '' && !open?.lines.length)) continue;
    if (line.startsWith('@@')) {
      // The ranges of a unified diff say nothing that can be trusted.
      const anchor = line.replace(/^@@( -\d+(,\d+)? \+\d+(,\d+)? @@)? ?/, '');
      const hunk = open?.lines.length === 0 ? open : begin();
      if (anchor.trim()) hunk.anchors.push(anchor);
    } else if (line.trimEnd() === '*** End of File' && open) open.atEnd = true;
    else if (sign === ' ' || sign === '-' || sign === '+') (open ?? begin()).lines.push({ sign, text: line.slice(1) });
    else if (!line.startsWith('\\ No newline'))
      throw misplaced(section, at, line, 'must start with "@@", a space, "-" or "+"');
  }
  return hunks.filter(({ lines }) => lines.length > 0);
}

function filePatch(section: Section): FilePatch {
  const { verb, path, lines } = section;
  while (lines.at(-1) === '') lines.pop();
  const named = { path, source: [`*** ${verb} File: ${path}`, ...lines, ''].join('\n') };
  if (verb === 'Delete') {
    if (lines[0] !== undefined) throw misplaced(section, 0, lines[0], `must be ${HEADERS}: a deletion has no lines`);
    return { ...named, action: 'delete' };
  }
  if (verb === 'Add') {
    const stray = lines.findIndex((line) => line !== '' && !line.startsWith('+'));
    if (stray >= 0)
      throw misplaced(section, stray, lines[stray] as string, 'must start with "+", as all of a new file do');
    return { ...named, action: 'add', text: lines.map((line) => `${line.slice(1)}\n`).join('') };
  }
  const moveTo = lines[0]?.trim().startsWith(MOVE) ? lines[0].trim().slice(MOVE.length).trim() : undefined;
  if (moveTo === '') throw misplaced(section, 0, MOVE, 'needs a path');
  const hunks = hunksOf(section, moveTo ? 1 : 0);
  if (hunks.length === 0 && !moveTo) throw new PatchError(`The update of ${path} has no lines.`);
  return { ...named, action: 'update', moveTo, hunks };
}

/** Some models wrap the patch as they would for a shell. */
const unwrapped = (patch: string): string => /^<<(['"]?)(\w+)\1\r?\n(.*)\n\2$/s.exec(patch)?.[3]?.trim() ?? patch;

export function parsePatch(patch: string): FilePatch[] {
  const lines = unwrapped(patch.trim()).split(/\r?\n/);
  if (lines.shift()?.trim() !== '*** Begin Patch') throw new PatchError('The first line must be "*** Begin Patch".');
  if (lines.pop()?.trim() !== '*** End Patch') throw new PatchError('The last line must be "*** End Patch".');
  const sections: Section[] = [];
  for (const [at, line] of lines.entries()) {
    const open = sections.at(-1);
    // Within an update, a space in front makes it a line of the file.
    const [, verb, path] = HEADER.exec(open?.verb === 'Update' ? line : line.trimStart()) ?? [];
    if (verb && path?.trim()) sections.push({ verb, path: path.trim(), number: at + 2, lines: [] });
    else if (open) open.lines.push(line);
    else if (line.trim()) throw misplaced({ verb: '', path: '', number: 1, lines }, at, line, `must be ${HEADERS}`);
  }
  if (sections.length === 0) throw new PatchError(`The patch names no file. Each begins with ${HEADERS}.`);
  return sections.map(filePatch);
}

export function pathsOfFilePatch(file: FilePatch): string[] {
  return file.action === 'update' && file.moveTo ? [file.path, file.moveTo] : [file.path];
}

/** None if the patch cannot be read, since it then changes nothing. */
export function filesOfPatch(patch: string): FilePatch[] {
  try {
    return parsePatch(patch);
  } catch (error) {
    if (error instanceof PatchError) return [];
    throw error;
  }
}

/** Every path that a patch names, as it is written. */
export function patchPaths(patch: string): string[] {
  return [...new Set(filesOfPatch(patch).flatMap(pathsOfFilePatch))];
}
