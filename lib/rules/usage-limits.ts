/** A provider has named a time at which a model can be used again. It is stored, so that a restart keeps to it. */
import { keys } from '../records/keys.ts';
import type { Session } from '../records/session.ts';
import type { UsageLimit } from '../records/usage.ts';
import type { World } from './world.ts';

/** The model that its requests go to. A slash command or a skill may name another for one turn. */
export function modelInUse({ turn, model }: Session): string {
  return turn?.terms?.model ?? model;
}

export function limitOn(world: World, model: string, now = world.now): UsageLimit | undefined {
  return world.meta.limits?.find((limit) => limit.model === model && limit.until > now);
}

export function setLimit(world: World, limit: UsageLimit): void {
  const others = (world.meta.limits ?? []).filter(({ model, until }) => model !== limit.model && until > world.now);
  world.meta.limits = [...others, limit];
}

/** Lets these sessions ask at once, and with them all others on their models. */
export function liftLimits(world: World, sessions: readonly Session[]): void {
  const { limits } = world.meta;
  const kept = limits?.filter((limit) => !sessions.some((session) => modelInUse(session) === limit.model));
  if (kept?.length === limits?.length) return;
  world.meta.limits = kept;
  world.put(keys.meta, world.meta);
  world.signal('limits');
}
