import { setImmediate } from 'node:timers/promises';

/** A step of another session waits for about six slices. */
const SLICE_MS = 1;

/** Cuts synchronous work into slices, between which the event loop runs. Synchronous file calls cost a fifth of the others. */
export class Pace {
  private sliceEnd = performance.now() + SLICE_MS;
  private readonly signal?: AbortSignal;

  constructor(signal?: AbortSignal) {
    this.signal = signal;
  }

  get due(): boolean {
    return performance.now() > this.sliceEnd;
  }

  async rest(): Promise<void> {
    await setImmediate();
    this.signal?.throwIfAborted();
    this.sliceEnd = performance.now() + SLICE_MS;
  }
}
