/**
 * Tunes glibc's allocator for a supervisor. A fifth of a start goes to the kernel handing over fresh memory, 4 KB at a
 * time. glibc reads this variable only as a process starts, and other C libraries ignore it.
 */
import type { Environment } from '../lib/base/environment.ts';

const TUNABLES = [
  // Asks for pages of 2 MB, where the system gives them on request.
  'glibc.malloc.hugetlb=1',
  // A large block that was freed is used again, instead of going back to the kernel.
  `glibc.malloc.mmap_threshold=${8 * 2 ** 20}`,
  `glibc.malloc.trim_threshold=${16 * 2 ** 20}`,
].join(':');

/** The environment in which to start a supervisor. A person's own tuning stands. */
export function withTunedAllocator(env: Environment): Environment {
  return { GLIBC_TUNABLES: TUNABLES, ...env };
}

/** Keeps the tuning from the programs that this supervisor runs. */
export function forgetAllocatorTuning(): void {
  if (process.env.GLIBC_TUNABLES === TUNABLES) delete process.env.GLIBC_TUNABLES;
}
