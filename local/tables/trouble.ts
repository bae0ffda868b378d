import { messageOf, Refusal } from "../../shared/contract/errors.ts";
import { codeOf } from "../service-error.ts";

/** A file is not as it was written. */
export class Damage extends Error {
  override readonly name = "Damage";

  constructor(file: string, what: string) {
    super(`${file} is damaged: ${what}`);
  }
}

/** Whether the disk or the system refused, which says nothing about what a file holds. */
export function isRefusedBySystem(error: unknown): boolean {
  return /^(E[A-Z]+$|SQLITE_(FULL|IOERR|CANTOPEN|BUSY|PERM|NOMEM|READONLY))/.test(codeOf(error) ?? "");
}

/** Why a file could not be used, in a user's words. */
export function causeOf(error: unknown): string {
  const text = `${codeOf(error)} ${messageOf(error)}`;
  if (/ENOSPC|EDQUOT|SQLITE_FULL|SQLITE_IOERR_SHMSIZE/.test(text)) return "the disk is full";
  if (/EROFS/.test(text)) return "it is on a read-only file system";
  if (!/EACCES|EPERM|SQLITE_READONLY/.test(text)) return messageOf(error);
  return `${(error as NodeJS.ErrnoException).path ?? "it"} is read-only, or belongs to another user`;
}

export function refusalOf(home: string, error: unknown): Refusal {
  return error instanceof Refusal ? error : new Refusal(`cannot use the home folder ${home}: ${causeOf(error)}.`);
}
