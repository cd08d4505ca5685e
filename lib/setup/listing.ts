/** Fits a list of skills or agents into its share of a model's window, and finds those that it leaves out. */
import { snippet } from '../base/clip.ts';

export interface Listed {
  name: string;
  description: string;
}

/** Bytes for each token of the window: 2% and 1.5% of it, at three bytes for a token. */
const SHARES = { skills: 0.06, agents: 0.045 };
const LEAST_BYTES = 500;
const MOST_BYTES = 16_000;
/** Descriptions are cut to the first of these lengths at which all fit. */
const DESCRIPTION_CHARS = [1536, 800, 500, 350, 250, 180, 120, 80, 50];

export function listingBytes(window: number, kind: keyof typeof SHARES): number {
  return Math.floor(Math.min(MOST_BYTES, Math.max(LEAST_BYTES, window * SHARES[kind])));
}

function lineOf({ name, description }: Listed, chars: number): string {
  return `- ${name}: ${snippet(description, chars)}`;
}

/** Every entry on a line of its own, or undefined as soon as that takes over `bytes`. */
function wholeListing(entries: readonly Listed[], chars: number, bytes: number): string | undefined {
  const lines: string[] = [];
  let left = bytes + 1;
  for (const entry of entries) {
    const line = lineOf(entry, chars);
    left -= Buffer.byteLength(line) + 1;
    if (left < 0) return undefined;
    lines.push(line);
  }
  return lines.join('\n');
}

/** As many of the texts as fit, from the start, each with a separator of up to two bytes. */
function thoseThatFit(texts: readonly string[], bytes: number): string[] {
  let left = bytes;
  return texts.filter((text) => {
    left -= Buffer.byteLength(text) + 2;
    return left >= 0;
  });
}

/**
 * At most `bytes`: every entry with its description, cut if need be, or else as many names as fit. In that case it ends
 * with `howToFind`, a sentence. It is not cheap for long lists, so keep the result.
 */
export function fitListing(entries: readonly Listed[], bytes: number, howToFind: string): string {
  for (const chars of entries.length * 10 > bytes ? [] : DESCRIPTION_CHARS) {
    const text = wholeListing(entries, chars, bytes);
    if (text !== undefined) return text;
  }
  const ending = (more: number): string => `${more > 0 ? `, and ${more} more` : ''}. ${howToFind}`;
  const names = thoseThatFit(
    entries.map(({ name }) => name),
    bytes - Buffer.byteLength(ending(entries.length)),
  );
  return names.join(', ') + ending(entries.length - names.length);
}

/** The entries that have any word of the query, best first. With no words, all. */
export function rankListing<T extends Listed>(entries: readonly T[], query: string): T[] {
  const words = [...new Set(query.toLowerCase().match(/[\p{L}\p{N}]+/gu))].slice(0, 32);
  const texts = entries.map(({ name, description }) => `${name} ${description}`.toLowerCase());
  // A word counts for more the fewer entries have it, and double in a name.
  const weights = words.map((word) => 1 / texts.filter((text) => text.includes(word)).length);
  const scoreOf = ({ name }: Listed, text = ''): number =>
    words.reduce(
      (sum, word, at) =>
        sum + (text.includes(word) ? (weights[at] ?? 0) * (name.toLowerCase().includes(word) ? 2 : 1) : 0),
      0,
    );
  return entries
    .map((entry, at) => ({ entry, score: words.length > 0 ? scoreOf(entry, texts[at]) : 1 }))
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score)
    .map(({ entry }) => entry);
}

/** The best matches, a line each, in at most `bytes`. */
export function searchListing(entries: readonly Listed[], query: string, bytes: number): string {
  const lines = rankListing(entries, query).map((entry) => lineOf(entry, 250));
  const shown = thoseThatFit(lines, bytes - 60);
  const more = lines.length - shown.length;
  return [...shown, ...(more > 0 ? [`${more} more match. Use other words to see them.`] : [])].join('\n');
}
