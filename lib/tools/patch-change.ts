/** Works out what a patch does to each of its files. It is loaded with the first patch. */

import { lstatSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { ToolContext } from '../authority/paths.ts';
import { judgeToolPath } from '../authority/worktree-paths.ts';
import { masksIn } from '../secrets/masks.ts';
import { maskObjection } from '../secrets/write-back.ts';
import { ToolError } from '../workspace/files.ts';
import { type FilePatch, PatchError, parsePatch, pathsOfFilePatch } from '../workspace/patch-format.ts';
import { patched } from '../workspace/patch-hunks.ts';
import { nearestRoom, rewritten } from '../workspace/revise.ts';
import { prepareChanges } from './file-change.ts';
import type { FileDraft } from './file-draft.ts';
import { refusedCall } from './path-access.ts';
import type { PreparedCall } from './tool.ts';

const TOOL = 'apply_patch';
const MOST_FILES = 200;
const NOTHING_CHANGED = 'No file was changed. ';

/** Tools go through symlinks, so removing one would remove its target. */
function refuseLink(path: string, context: ToolContext): void {
  const folder = judgeToolPath(dirname(path), 'read', context).real;
  if (lstatSync(join(folder, basename(path))).isSymbolicLink())
    throw new ToolError(`is the target of the symlink ${path}. Delete or move a link with a shell command.`);
}

/** Gives the file's line in the result. */
function applyTo(file: FilePatch, open: (path: string) => FileDraft, context: ToolContext): string {
  const draft = open(file.path);
  if (file.action === 'add') {
    draft.write({ text: rewritten(draft.read() ?? '', file.text), whole: true });
    return `A ${draft.name}`;
  }
  if (draft.text === undefined) throw new ToolError('does not exist. Find the path with glob.');
  const remove = (): void => {
    if (draft.before) refuseLink(file.path, context);
    draft.remove();
  };
  if (file.action === 'delete') {
    remove();
    return `D ${draft.name}`;
  }
  const former = draft.read() ?? '';
  const objection = maskObjection(file.source, () => masksIn(former));
  if (objection) throw new ToolError(`holds a secret. ${objection}`);
  const revision = patched(former, file.hunks, nearestRoom(context));
  const remark = revision.remark ? ` (${revision.remark})` : '';
  draft.write(revision);
  const target = file.moveTo ? open(file.moveTo) : draft;
  if (target === draft) {
    if (revision.text === former) throw new ToolError('would stay as it is: its hunks change nothing.');
    return `M ${draft.name}${remark}`;
  }
  if (target.read() === undefined) target.mode = draft.mode;
  target.write({ text: revision.text, whole: target.before !== null });
  [draft.moved, target.moved] = [{ to: target }, { from: draft }];
  open(file.path);
  remove();
  return `M ${target.name}, moved from ${draft.name}${remark}`;
}

export async function preparePatch(patch: string, context: ToolContext): Promise<PreparedCall> {
  let files: FilePatch[];
  try {
    files = parsePatch(patch);
  } catch (error) {
    if (error instanceof PatchError) return refusedCall(TOOL, NOTHING_CHANGED + error.message, context);
    throw error;
  }
  if (files.length > MOST_FILES)
    return refusedCall(TOOL, `${NOTHING_CHANGED}A patch takes at most ${MOST_FILES} files. Split it.`, context);
  return prepareChanges(context, {
    tool: TOOL,
    paths: files.flatMap(pathsOfFilePatch),
    onFailure: NOTHING_CHANGED,
    stated: async () => `This patch is applied:\n${files.map(({ source }) => source).join('')}`,
    revise: async (open) =>
      ['Success. Updated the following files:', ...files.map((file) => applyTo(file, open, context))].join('\n'),
  });
}
