/**
 * Request bodies as lists of byte pieces. Each message and each tool is encoded once and cached by identity:
 * encoding a long transcript again on every step would cost more than the rest of the step.
 */
import type { Prompt } from './dialect.ts';
import type { InlineImage, PromptMessage, ToolDefinition } from './exchange.ts';
import { memoize } from './memoize.ts';

const COMMA = Buffer.from(',');
const END_OF_LIST = Buffer.from(']');
const END_OF_OBJECT = Buffer.from('}');
const END_OF_GROUP = Buffer.from(']}');
/** How many more pieces a body needs before its start is joined anew. */
const BLOCK_PIECES = 64;
/** The last few pieces of a body change at the next step. */
const CHANGING_PIECES = 16;

export const json = (value: unknown): Buffer => Buffer.from(JSON.stringify(value));

export const dataUrl = ({ mediaType, data }: InlineImage): string => `data:${mediaType};base64,${data}`;

/** `toItems` gives at least one JSON value for a message. The result is their bytes, with commas between. */
export function itemEncoder(toItems: (message: PromptMessage) => object[]): (message: PromptMessage) => Buffer {
  return memoize((message) => Buffer.from(JSON.stringify(toItems(message)).slice(1, -1)));
}

/** The opening bytes of a wire message that holds items. Its last field must be an empty list. */
export const group = (empty: object): Buffer => json(empty).subarray(0, -END_OF_GROUP.length);

export interface MessageLayout {
  /** Neighbours with the same group share one wire message. With none, a message's items stand in the list itself. */
  groupOf(message: PromptMessage, index: number): Buffer | undefined;
  itemsOf(message: PromptMessage, index: number): Buffer;
}

export function messageList(history: readonly PromptMessage[], { groupOf, itemsOf }: MessageLayout): Buffer[] {
  const pieces: Buffer[] = [];
  let open: Buffer | undefined;
  history.forEach((message, index) => {
    const next = groupOf(message, index);
    if (open && open !== next) pieces.push(END_OF_GROUP);
    if (index > 0) pieces.push(COMMA);
    if (next && open !== next) pieces.push(next);
    pieces.push(itemsOf(message, index));
    open = next;
  });
  if (open) pieces.push(END_OF_GROUP);
  return pieces;
}

export function toolEncoder(toWire: (tool: ToolDefinition) => object): (tools: readonly ToolDefinition[]) => Buffer[] {
  const encode = memoize((tool: ToolDefinition) =>
    json(toWire({ ...tool, description: tool.description.toWellFormed() })),
  );
  return memoize((tools) => tools.flatMap((tool, index) => (index > 0 ? [COMMA, encode(tool)] : [encode(tool)])));
}

export const withFirst = (first: Buffer, list: Buffer[]): Buffer[] => [first, COMMA].concat(list);

/** Puts a list into one wire message of the group. An empty list stays empty. */
export const inGroup = (opening: Buffer, list: Buffer[]): Buffer[] =>
  list.length > 0 ? [opening, ...list, END_OF_GROUP] : list;

/** The start of each conversation's latest body, by the conversation's first message. */
const starts = new WeakMap<PromptMessage, { pieces: Buffer[]; bytes: Buffer }>();

function joinStart(pieces: Buffer[], first: PromptMessage): Buffer {
  const known = starts.get(first);
  const holds = known?.pieces.every((piece, at) => piece === pieces[at] || pieces[at]?.equals(piece));
  if (known && holds && known.pieces.length === pieces.length) return known.bytes;
  const bytes = Buffer.concat(known && holds ? [known.bytes, ...pieces.slice(known.pieces.length)] : pieces);
  starts.set(first, { pieces, bytes });
  return bytes;
}

/**
 * One JSON object, from `fields` and from `lists` that are already encoded. An empty list is left out. A long body comes
 * as two buffers, since each costs a write: a start that stays the same for some steps, and an end that is copied again.
 */
export function requestBody(
  { history }: Pick<Prompt, 'history'>,
  fields: object,
  lists: Record<string, Buffer[]>,
): Buffer[] {
  let pieces = [json(fields).subarray(0, -1)];
  for (const [name, list] of Object.entries(lists))
    if (list.length > 0) pieces = pieces.concat(Buffer.from(`,"${name}":[`), list, END_OF_LIST);
  pieces.push(END_OF_OBJECT);
  const settled = Math.floor((pieces.length - CHANGING_PIECES) / BLOCK_PIECES) * BLOCK_PIECES;
  if (settled <= 0 || !history[0]) return [Buffer.concat(pieces)];
  const end = Buffer.concat(pieces.splice(settled));
  return [joinStart(pieces, history[0]), end];
}

/** The fields that the server takes. */
export function optional<Fields extends object>(omitted: readonly string[], fields: Fields): Partial<Fields> {
  return Object.fromEntries(Object.entries(fields).filter(([name]) => !omitted.includes(name))) as Partial<Fields>;
}
