/** Control characters, and the marks that reorder or break a line. */
const UNSAFE = /[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu;
const NAMED: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

function escapeCharacter(character: string): string {
  return NAMED[character] ?? `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** A user's text as one line that cannot drive the terminal. */
export function safe(text: string): string {
  return text.replace(UNSAFE, escapeCharacter);
}

/** Like `safe`, but keeps the lines. */
export function safeLines(text: string): string {
  return text.split("\n").map(safe).join("\n");
}

/** Arguments as a shell would need them typed. */
export function commandLine(words: string[]): string {
  return words.map((word) => (/^[\w@%+=:,./{}-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(" ");
}
