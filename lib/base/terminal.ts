function spell(character: string): string {
  const code = character.codePointAt(0) ?? 0;
  if (character === '\t') return character;
  return code < 0x100 ? `\\x${code.toString(16).padStart(2, '0')}` : `\\u{${code.toString(16)}}`;
}

/** Text that a terminal can only show: no controls but tab and newline, and no marks that reorder text or start a line. */
export function printable(text: string): string {
  return text.replaceAll('\r\n', '\n').replace(/[^\P{Cc}\t\n]|[\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu, spell);
}

/** For what a person approves: nothing in it is invisible, or passes for a space. */
export function revealed(text: string): string {
  // As a constant of the module, this pattern would take a millisecond of every command.
  return text.replace(/[^\P{Cc}\n]|[\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]|[^\P{Zs} ]/gu, spell);
}

/** JSON that is safe to show too. `JSON.stringify` leaves the eight-bit controls as they are. */
export function printableJson(value: unknown, indent?: number): string {
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(value, null, indent).replace(/[\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]/g, escaped);
}
