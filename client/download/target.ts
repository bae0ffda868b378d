import { randomUUID } from "node:crypto";
import { lstat, mkdir, rename, rm, symlink } from "node:fs/promises";
import { dirname, join, sep } from "node:path";
import { isPathInside } from "../../shared/contract/api/output-routes.ts";
import { quote, Refusal } from "../../shared/contract/errors.ts";

// Writing under a folder whose names a job chose, and in which an earlier copy or the user may have left links.

/** The place for `path`, with real folders all the way there. */
export async function placeFor(root: string, path: string): Promise<string> {
  if (!isPathInside(path) || (sep !== "/" && /[\\:]/.test(path))) throw new Refusal("its name leads out of the folder");
  let place = root;
  for (const name of path.split("/")) {
    if (place !== root) await makeRealFolder(place);
    place = join(place, name);
  }
  return place;
}

export async function makeRealFolder(place: string): Promise<void> {
  await mkdir(place).catch((error: NodeJS.ErrnoException) => error.code === "EEXIST" || Promise.reject(error));
  if (!(await lstat(place)).isDirectory()) throw new Refusal(`${place} is in the way, as a link or a file`);
}

/** It appears whole or not at all, and a link that was there is replaced, not followed. */
export async function replace(place: string, write: (draft: string) => Promise<void>): Promise<void> {
  const draft = join(dirname(place), `.slotwise-${randomUUID()}`);
  try {
    await write(draft);
    await rename(draft, place);
  } finally {
    await rm(draft, { force: true });
  }
}

/** A `..` after a name is refused too: that name may itself be a link to somewhere higher. */
export async function makeLink(root: string, path: string, target: string): Promise<void> {
  const names = target.split("/").filter((name) => name !== "" && name !== ".");
  const ups = names.lastIndexOf("..") + 1;
  const staysInside = ups < path.split("/").length && names.slice(0, ups).every((name) => name === "..");
  if (target.startsWith("/") || !staysInside) throw new Refusal(`it is a link to ${quote(target)}, outside the folder`);
  await replace(await placeFor(root, path), (draft) => symlink(target, draft));
}
