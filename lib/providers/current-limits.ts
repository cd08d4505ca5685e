/** The build puts the result in this module's place, so that a first request need not wait 20 ms for the price list. */
import { BUILT_IN_PROVIDERS } from './built-in.ts';
import { currentModels, type ListedLimits, lookUp } from './price-list.ts';

/** The limits of the hosted providers' current models, each of which has a price too, by `provider/model-id`. */
export const CURRENT_LIMITS: Record<string, ListedLimits> = Object.fromEntries(
  Object.values(BUILT_IN_PROVIDERS).flatMap(({ name, keyVariable, models }) =>
    (keyVariable ? (models ?? currentModels(name)) : []).flatMap((id) => {
      const limits = lookUp(name, id);
      return typeof limits === 'object' ? [[`${name}/${id}`, limits]] : [];
    }),
  ),
);
