const AT_START = String.raw`(?:^|[;&|({]|\b(?:then|do|else|if))[ \t]{0,40}`;

/** What bash has and `sh` may lack, with what to write in its place. */
const BASH_ONLY: [what: string, pattern: RegExp, instead?: string][] = [
  ["source", new RegExp(String.raw`${AT_START}source[ \t]`, "m"), ". ./FILE"],
  ["[[", new RegExp(String.raw`${AT_START}\[\[[ \t]`, "m"), "[ … ]"],
  ["&>", /&>/, ">FILE 2>&1"],
  ["|&", /\|&/, "2>&1 |"],
  ["<<<", /<<</],
  ["<(…)", /(^|\s)[<>]\(/],
  ["pipefail", /o[ \t]pipefail\b/],
  ["{1..N}", /\{\d{1,9}\.\.\d{1,9}\}/, "$(seq 1 N)"],
  ["arrays", /\w=\(/],
  ["pushd", new RegExp(String.raw`${AT_START}pushd[ \t]`, "m"), "cd"],
];

/** Says so if a shell line is written for bash. What is in quotes or a comment may be meant for another program. */
export function bashHint(line: string): string | undefined {
  const code = line.replace(/\\.|'[^']*'?|"(?:[^"\\]|\\.)*"?|(?<!\S)#[^\n]*/gs, "_");
  const [what, , instead] = BASH_ONLY.find(([, pattern]) => pattern.test(code)) ?? [];
  if (what === undefined) return undefined;
  return `a shell line is run by sh, not bash, and sh may not know \`${what}\`. ${instead ? `Write \`${instead}\`, or use` : "Use"}: -- bash -c '…'`;
}

/** Says so if a command's program is something that only a shell has. */
export function builtinHint(program: string): string | undefined {
  if (!["source", ".", "export", "module"].includes(program)) return undefined;
  return `\`${program}\` is part of a shell, and a command is run without one. Use: -- bash -c '…'`;
}
