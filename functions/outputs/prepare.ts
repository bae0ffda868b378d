import { mkdir, readdir, rename, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { hasCode, unlessGone } from "./file-errors.ts";

/** Stands for a folder that had nothing in it. */
const EMPTY_MARK = ".empty";

export async function prepareFolder(folder: string, setAsideAs: string | undefined): Promise<void> {
  if (setAsideAs) await setAside(folder, setAsideAs);
  await mkdir(folder, { recursive: true });
}

/** What is set aside is never empty, and nothing can be renamed onto such a folder. So a late repeat takes nothing. */
async function setAside(folder: string, aside: string): Promise<void> {
  if (await hasContent(aside)) return;
  if (await hasContent(folder)) {
    await mkdir(dirname(aside), { recursive: true });
    await rename(folder, aside).catch((error: unknown) => {
      if (!hasCode(error, "ENOTEMPTY", "EEXIST", "ENOENT")) throw error;
    });
  } else if (!(await hasContent(aside))) {
    await mkdir(aside, { recursive: true });
    await writeFile(join(aside, EMPTY_MARK), "");
  }
}

async function hasContent(folder: string): Promise<boolean> {
  return Boolean((await unlessGone(readdir(folder)))?.length);
}
