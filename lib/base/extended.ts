type Extended<Base, Fields> = Base extends unknown ? Omit<Base, keyof Fields> & Fields : never;

/**
 * `{ ...base, ...fields }`, for code that runs at every step. On Node 20 a spread that more fields follow gives each
 * result a shape of its own, which is slow to make and slows every function that reads it.
 */
export function extended<Base extends object, const Fields extends object>(
  base: Base,
  fields: Fields,
): Extended<Base, Fields> {
  return Object.assign({}, base, fields) as unknown as Extended<Base, Fields>;
}
