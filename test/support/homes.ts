import { cpSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { temporaryFolder } from "./jobs.ts";

/** A home folder as a kill at this moment would leave it. */
export function copyOf(home: string): string {
  const copy = temporaryFolder();
  cpSync(home, copy, { recursive: true });
  return copy;
}

/** Changes one byte: at an offset, or the first of the last place that has a text. */
export function changeByte(file: string, where: number | string): void {
  const bytes = readFileSync(file);
  const at = typeof where === "number" ? where : bytes.lastIndexOf(where);
  bytes.writeUInt8(bytes.readUInt8(at) ^ 0x41, at);
  writeFileSync(file, bytes);
}

/** Every file that has data. SQLite's `-shm` is only an index, which each reader makes again. */
export function contentsOf(folder: string): Record<string, string> {
  const names = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((name) => {
    const stats = statSync(join(folder, name));
    return stats.isFile() && stats.size > 0 && !name.endsWith("-shm");
  });
  return Object.fromEntries(names.map((name) => [name, readFileSync(join(folder, name), "base64")]));
}
