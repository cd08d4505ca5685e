import { hash } from 'node:crypto';
import * as fs from 'node:fs';
import { dirname } from 'node:path';

/** The largest file that is held in memory: hashed by content, written or edited. */
export const MAX_FILE_BYTES = 8 * 1024 * 1024;

/** Sessions run in the supervisor's process, and closing any descriptor of a file drops the process's lock on it. */
const STORE = /\/workspaces\/[^/]+-[0-9a-f]{12}\/store\.sqlite$/;

/** A call that cannot be done. Its message tells the model how to mend it. */
export class ToolError extends Error {}

const ADVICE: Record<string, string> = {
  ENOENT: 'does not exist. Find the path with glob.',
  ENOTDIR: 'has a file where a folder should be. Check the path.',
  EACCES: 'is closed to this user (permission denied).',
  ELOOP: 'is a loop of symlinks.',
  ENAMETOOLONG: 'is too long a path.',
};

/** Words for an expected failure. Anything else is a bug, and is thrown on. */
export function describeFileError(error: unknown, subject: string): string {
  if (error instanceof ToolError) return `${subject} ${error.message}`;
  const { code, message } = error as NodeJS.ErrnoException;
  if (typeof code !== 'string') throw error;
  return `${subject} ${ADVICE[code] ?? `failed: ${message}`}`;
}

export function hashOf(data: Buffer | string): string {
  return hash('sha256', data);
}

/** The encoding that a byte-order mark names. Windows PowerShell and Notepad save UTF-16. */
export function encodingOf(bytes: Buffer): 'utf-8' | 'utf-16le' | 'utf-16be' {
  const mark = bytes.toString('hex', 0, 2);
  return mark === 'fffe' ? 'utf-16le' : mark === 'feff' ? 'utf-16be' : 'utf-8';
}

/** Writing would bring a deleted worktree back as a plain folder, and searching would find it empty. */
export function rootFault(root: string): string | undefined {
  return fs.existsSync(root) ? undefined : `Your workspace, ${root}, has been deleted. Stop, and say so.`;
}

/** Opens a real path. Anything but a regular file is refused unopened, since opening a FIFO or a device has effects. */
export function openFile(real: string, stats: fs.Stats): number {
  if (stats.isDirectory()) throw new ToolError('is a folder. Name a file.');
  if (!stats.isFile()) throw new ToolError('is not a regular file (a pipe, socket or device).');
  if (STORE.test(real)) throw new ToolError("is brood's store, which no tool may open.");
  return fs.openSync(real, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK | fs.constants.O_NOFOLLOW);
}

/** The bytes of a file that is to be replaced, null if there is none. */
export function currentBytes(real: string): Buffer | null {
  const stats = fs.statSync(real, { throwIfNoEntry: false });
  if (!stats) return null;
  if (stats.size > MAX_FILE_BYTES) throw new ToolError('is over 8 MiB. Change it with a shell command.');
  const fd = openFile(real, stats);
  try {
    return fs.readFileSync(fd);
  } finally {
    fs.closeSync(fd);
  }
}

/** The folders above a real path that do not exist yet, outermost first. */
export function missingFolders(real: string): string[] {
  const folder = dirname(real);
  return fs.existsSync(`${folder}/`) ? [] : [...missingFolders(folder), folder];
}

/** The permissions that a new file or folder gets. */
export function newMode(asked: number): number {
  return asked & ~process.umask();
}
