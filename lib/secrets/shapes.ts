/** Finds the secrets that can be told by their form. Every pattern here takes time in proportion to the text. */

import { KEY_MARKER } from '../workspace/open-key.ts';
import { isCommon, isNamedAsCredential, looksRandom } from './credentials.ts';
import { maskFor, type SecretSpan } from './masks.ts';
import type { Scanner } from './scanner.ts';
import { withKnownPrefix } from './token-prefixes.ts';

const URL_USER = /:\/\/([^\s:/"'`<>[\]\\]{0,256})(?::([^\s/"'`<>[\]\\]{1,512}))?@(?=[\w[])/g;
/** What stands between a name and its value: in code, a header or a query; with a type; in XML; as arguments; after an option. */
const SEPARATORS = [
  /\\?["']?\]?[ \t]{0,16}(?:=>|:=|[:=])/,
  /: ?&?\w{1,12} ?=/,
  />/,
  /["'], ?(?=["'])/,
  /(?<=--[\w-]{1,62}) /,
].map(({ source }) => source);
const LONG_TOKEN = /[ \t]{0,16}\\?["'`]?(?:(?:bearer|basic|token) )?([\w+/.~-]{16}[\w+/.~-]*=*)/.source;
const LONG_RUN = /[\w+/.~-]{16}/;
const ASSIGNMENT = new RegExp(`(?<![\\w-])([\\w-]{3,64})(?![\\w-])(?:${SEPARATORS.join('|')})${LONG_TOKEN}`, 'gi');
/** A registry's line in `.npmrc`. */
const REGISTRY_LOGIN = /\/:(_authToken|_auth|_password) ?= ?["']?([\w+/.~=-]{8}[\w+/.~=-]*)/g;
/** A line may start with `+`, but so does an added line of a diff. */
const KEY_LINE = /(?<!\\)[A-Za-z0-9/][A-Za-z0-9+/]{39}[A-Za-z0-9+/]*=*/g;
const LAST_KEY_LINE = /(?<![\\\w/])[A-Za-z0-9/][A-Za-z0-9+/]*=*(?=\r?\n|\\[rn])|(?<=\\n)[A-Za-z0-9+/]+=*(?=\\[rn])/;
/** Room between a key's lines for line numbers, file names, or the headers of an encrypted key. */
const MOST_GAP_CHARS = 300;
/** Every token that the scanner knows holds such a run. */
const TOKEN_RUN = /[\w+/.-]{20}[\w+/=.-]*/g;
/** A row of dashes or dots, as tables and test runners print, is no part of a token. */
const RULER = /([-._])\1{7,}/g;
/** How much the scanner is shown before a run, for the rules that need a name or a scheme. */
const CONTEXT_CHARS = 48;

function spanAtEnd(match: RegExpExecArray, secret: string, label: string, after = 0): SecretSpan {
  const end = match.index + match[0].length - after;
  return { start: end - secret.length, end, mask: maskFor(label) };
}

function* inUrls(text: string): Generator<SecretSpan> {
  for (const match of text.matchAll(URL_USER)) {
    const [, user = '', password] = match;
    const start = match.index + '://'.length;
    if (password && password.length > 3 && password !== user && !isCommon(password))
      yield spanAtEnd(match, password, 'password', 1);
    else if (looksRandom(user)) yield { start, end: start + user.length, mask: maskFor('token') };
  }
}

/** Whether a value with no quote before it is code, such as `base64ToUint8Array`: mostly whole words, with numbers between. */
function isIdentifier({ 0: whole }: RegExpExecArray, value: string): boolean {
  if (/["'`]/.test(whole.charAt(whole.length - value.length - 1)) || !/^[a-z_][\w.]{0,80}$/i.test(value)) return false;
  const parts = value.match(/[A-Z]?[a-z]+|[A-Z]+/g) ?? [];
  const words = parts.filter((part) => part.length >= 3 && /[aeiou]/i.test(part) && /[g-z]/.test(part)).join('');
  return words.length >= 0.75 * parts.join('').length && words.length >= 0.45 * value.length;
}

function* assigned(text: string): Generator<SecretSpan> {
  for (const match of text.matchAll(ASSIGNMENT)) {
    const [, name = '', value = ''] = match;
    // A bare `key` is most often that of a map or a cache.
    if (looksRandom(value) && !/^keys?$/i.test(name) && isNamedAsCredential(name, value) && !isIdentifier(match, value))
      yield spanAtEnd(match, value, name);
  }
}

function* registryLogins(text: string): Generator<SecretSpan> {
  for (const match of text.matchAll(REGISTRY_LOGIN)) {
    const [, name = '', value = ''] = match;
    if (!isCommon(value)) yield spanAtEnd(match, value, name);
  }
}

/** The lines of a key in the text between two markers, reached from the `BEGIN` before it, the `END` after it, or both. */
function keyLines(body: string, begins: boolean, ends: boolean): { start: number; end: number }[] {
  const lines = Array.from(body.matchAll(KEY_LINE), ({ 0: line, index }) => ({
    start: index,
    end: index + line.length,
  }));
  const gapBefore = (at: number): number => (lines[at]?.start ?? body.length) - (lines[at - 1]?.end ?? 0);
  let [first, last] = [0, lines.length];
  while (begins && first < lines.length && gapBefore(first) <= MOST_GAP_CHARS) first++;
  while (ends && last > 0 && gapBefore(last) <= MOST_GAP_CHARS) last--;
  const found = lines.filter((_, at) => at < first || at >= last);
  const from = lines.at(-1)?.end ?? 0;
  const short = last < lines.length && LAST_KEY_LINE.exec(body.slice(from));
  return short ? [...found, { start: from + short.index, end: from + short.index + short[0].length }] : found;
}

/** Each line of a key is masked by itself, so that line numbers and the signs of a diff stay. A page may show only one marker. */
function* inKeyBlocks(text: string): Generator<SecretSpan> {
  const markers = [...text.matchAll(KEY_MARKER)];
  for (let at = 0; at <= markers.length; at++) {
    const [before, after] = [markers[at - 1], markers[at]];
    const [begins, ends] = [before?.[1] === 'BEGIN', after?.[1] === 'END'];
    const from = before ? before.index + before[0].length : 0;
    if (begins || ends)
      for (const { start, end } of keyLines(text.slice(from, after?.index), begins, ends))
        yield { start: from + start, end: from + end, mask: maskFor('private key') };
  }
}

function* wellKnown(text: string, scan: Scanner): Generator<SecretSpan> {
  for (const { 0: run, index } of text.matchAll(TOKEN_RUN)) {
    if ((run.length < 36 && !/\d|^[A-Z]+$/.test(run)) || run.replace(RULER, '').length < 20) continue;
    const from = Math.max(0, index - CONTEXT_CHARS);
    const window = text.slice(from, index + run.length);
    for (const { start, end, kind } of scan(window)) {
      // The rules also report account numbers, and short names such as `SG.a.bc`.
      if (end - start < 20 || from + end <= index || /account/i.test(window.slice(start, end))) continue;
      const rest = /^[\w-]*/.exec(window.slice(end, end + 128))?.[0] ?? '';
      yield { start: from + start, end: from + end + rest.length, mask: maskFor(`${kind} token`) };
    }
  }
}

export function findShapes(text: string, scan: Scanner | undefined): SecretSpan[] {
  // A digest comes with each file that is read, and every form has a prefix or a name.
  if (/^[\da-f]*$/.test(text)) return [];
  const spans: SecretSpan[][] = [];
  // Each search is left out if the text lacks something that all of its matches hold. Most texts lack all four.
  if (text.includes('://')) spans.push([...inUrls(text)]);
  if (text.includes('/:_')) spans.push([...registryLogins(text)]);
  if (text.includes('PRIVATE KEY')) spans.push([...inKeyBlocks(text)]);
  if (LONG_RUN.test(text))
    spans.push([...assigned(text), ...(scan ? wellKnown(text, scan) : []), ...withKnownPrefix(text)]);
  return spans.flat();
}
