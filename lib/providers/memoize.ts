/** Caches by identity, for as long as the argument lives. `compute` must not return undefined. */
export function memoize<Key extends object, Value>(compute: (key: Key) => Value): (key: Key) => Value {
  const values = new WeakMap<Key, Value>();
  return (key) => {
    let value = values.get(key);
    if (value === undefined) {
      value = compute(key);
      values.set(key, value);
    }
    return value;
  };
}

const TEXTS_KEPT = 16;

/** Caches by value, for the few texts that were new most lately. `compute` must not return undefined. */
export function memoizeLatest<Value>(compute: (text: string) => Value): (text: string) => Value {
  const values = new Map<string, Value>();
  return (text) => {
    const known = values.get(text);
    if (known !== undefined) return known;
    const value = compute(text);
    if (values.size === TEXTS_KEPT) values.delete(values.keys().next().value as string);
    values.set(text, value);
    return value;
  };
}
