const BY_MARK: Record<string, string> = { fffe: "utf-16le", feff: "utf-16be" };

/** The encoding that a file's byte order mark names, or else UTF-8. */
export function markedEncoding(bytes: Buffer): string {
  return BY_MARK[bytes.toString("hex", 0, 2)] ?? "utf-8";
}
