/**
 * A fast model, or a busy supervisor, puts hundreds of events into one read. Most differ from their neighbours only in a few
 * characters of text. Such a run is made one event before it is parsed, so JSON.parse runs once for all of it.
 */

/** The inside of a valid JSON string. A longer one is not worth joining. */
export const FRAGMENT = String.raw`(?:[^"\\\0-\x1f]|\\["\\/bfnrt]|\\u[\da-fA-F]{4}){0,200}`;
/** Fields of one object, with no object among them. */
export const FLAT_FIELDS = String.raw`[^{\n]{0,400}?`;

/** What follows the fragment, around the padding and the counter that OpenAI and Anthropic vary, and that nothing reads. */
const END = String.raw`(?:,"sequence_number":\d+)? *\}\n\n`;
const FIRST_CLOSING = String.raw`("${FLAT_FIELDS})(?:(,"obfuscation":")\w*("${FLAT_FIELDS}))?${END}`;
const SAME_CLOSING = String.raw`\2\3(?:(?<=,"obfuscation":")\w*)?\4${END}`;

const fragmentAt = new RegExp(FRAGMENT, 'y');

function joinRun(run: string, opening: string): string {
  let joined = opening;
  for (let at = opening.length; ; ) {
    fragmentAt.lastIndex = at;
    fragmentAt.test(run);
    const next = run.indexOf('\n', fragmentAt.lastIndex) + 2;
    if (next === run.length) return joined + run.slice(at);
    joined += run.slice(at, fragmentAt.lastIndex);
    at = next + opening.length;
  }
}

/**
 * `opening` is a pattern with no groups, from an event's start to its fragment. It must match only events whose one effect
 * is to append that fragment. Gives a function from a piece of a stream to one that builds the same reply.
 */
export function deltaJoiner(opening: string): (text: string) => string {
  const first = `(${opening})${FRAGMENT}${FIRST_CLOSING}`;
  const alike = `\\1${FRAGMENT}${SAME_CLOSING}`;
  const run = new RegExp(`(?<=\\n\\n)${first}(?:${alike}){1,2000}`, 'g');
  return (text) => text.replace(run, joinRun);
}
