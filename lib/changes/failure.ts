export interface ChangeFailure {
  ok: false;
  message: string;
}

export interface Conflicted extends ChangeFailure {
  /** Empty if the cause is not a conflict, such as a full disk. */
  conflicts: string[];
}

/** An expected failure on its way up to `attempt`. Its message is written for people. */
export class ChangeError extends Error {}

/** Turns refusals and errors of the operating system into values. Anything else is a bug. */
export async function attempt<T>(action: string, work: () => Promise<T>): Promise<T | ChangeFailure> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof ChangeError || (error instanceof Error && 'syscall' in error))) throw error;
    return { ok: false, message: `Could not ${action}: ${error.message}` };
  }
}

/** For `.catch()`: a path that does not exist gives null. */
export function ifAbsent(error: NodeJS.ErrnoException): null {
  if (error.code === 'ENOENT' || error.code === 'ENOTDIR') return null;
  throw error;
}

const NAMES_SHOWN = 10;

export function listNames(names: readonly string[], most = NAMES_SHOWN): string {
  const more = names.length > most ? ` and ${names.length - most} more` : '';
  return names.slice(0, most).join(', ') + more;
}
