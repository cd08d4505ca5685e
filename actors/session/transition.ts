/** A transition that runs the action `learn`, in which every kind of session's machine takes in what an event brings. */
export function goes<Target extends string>(target: Target) {
  return { target, actions: 'learn' } as const;
}
