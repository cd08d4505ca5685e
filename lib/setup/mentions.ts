/** Finds `@path` in Markdown, outside code. */

const FENCE = /^\s*(`{3,}|~{3,})(.*)/;
const CODE_SPAN = /``[^`].{0,500}?``|`[^`]{1,500}`/g;
const MENTION = /(?<=^|[\s(*[])@((?:\\ |[^\s`*"'<>()[\]|])+)/g;

/** Each line, and whether it belongs to a fenced block. */
export function fencedLines(text: string): { line: string; fenced: boolean }[] {
  let open = '';
  return text.split('\n').map((line) => {
    const [, fence, rest = ''] = FENCE.exec(line) ?? [];
    const was = open;
    if (fence && !open && !rest.includes('`')) open = fence;
    else if (open && fence?.startsWith(open) && !rest.trim()) open = '';
    return { line, fenced: Boolean(was || open) };
  });
}

/** Paths lose the punctuation that ends their sentence, and any `#heading`. Lines count from 1. */
export function markdownMentions(text: string): { path: string; line: number }[] {
  if (!text.includes('@')) return [];
  return fencedLines(text).flatMap(({ line, fenced }, at) =>
    [...(fenced ? '' : line).replace(CODE_SPAN, '`').matchAll(MENTION)].flatMap(([, word = '']) => {
      const path = (word.length > 1024 ? '' : word).replace(/#.*|[.,;:!?。，]+$/, '').replaceAll('\\ ', ' ');
      return path ? { path, line: at + 1 } : [];
    }),
  );
}
