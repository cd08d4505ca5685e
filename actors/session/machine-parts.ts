/** What the machines of the different kinds of session share. */
import type { TurnFacts } from './protocol.ts';

/** A transition that runs the action `learn`, in which a machine takes in what the event brings. */
export function goes<Target extends string>(target: Target) {
  return { target, actions: 'learn' } as const;
}

/** The answer has failed a check that was refused, or that has no attempts left. */
export function cannotPass({ facts }: { facts: Pick<TurnFacts, 'check'> }): boolean {
  const failed = facts.check?.failed;
  return failed !== undefined && (failed.refused || failed.attempts >= failed.most);
}
