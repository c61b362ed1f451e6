/** What a view, a CI log or a terminal would drop, change or act on: all that is not visible, apart from the space. */
const unprintable = /\p{C}|[^\P{Z} ]|(?<=##(?:vso)?)\[/gu;

/**
 * One word for a POSIX shell. It is one line of visible characters, so it gives back exactly this text however it is
 * indented, filtered and pasted.
 */
export function shellWord(text: string): string {
  if (/^[\w@%+:,./-][\w@%+=:,./-]*$/.test(text)) return text;
  if (text.search(unprintable) < 0) return `'${text.replaceAll("'", "'\\''")}'`;
  // dash has no $'…'. A substitution drops line ends at its end, so those come from IFS, whose third character is one.
  let end = text.length;
  while (text[end - 1] === '\n') end--;
  const format = text
    .slice(0, end)
    .replace(/[\\%]/g, '$&$&')
    .replace(/^-|['!]/g, escaped)
    .replace(unprintable, escaped);
  return `"$(printf '${format}')${'${IFS#??}'.repeat(text.length - end)}"`;
}

const escapes: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };

const escaped = (character: string): string =>
  escapes[character] ?? [...Buffer.from(character)].map((byte) => `\\${byte.toString(8).padStart(3, '0')}`).join('');
