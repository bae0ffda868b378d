const STRING_OR_COMMENT = /"[^"\\\n]*(?:\\.[^"\\\n]*)*"?|\/\/.*|\/\*[\s\S]*?(?:\*\/|$)/g;

/** JSON without the comments that editors allow, line for line. Other text stays, since `//` is no comment in YAML. */
export function withoutJsonComments(text: string): string {
  if (!/^\s*[{/]/.test(text)) return text;
  const bare = text.replace(STRING_OR_COMMENT, (found) =>
    found.startsWith('"') ? found : ` ${found.replace(/.+/g, "")}`,
  );
  if (bare === text) return text;
  try {
    JSON.parse(bare.replace(/,(?=\s*[}\]])/g, ""));
    return bare;
  } catch {
    return text;
  }
}
