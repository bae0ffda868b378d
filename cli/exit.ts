import { CommanderError } from "commander";
import { SlotwiseError } from "../client/errors.ts";
import { messageOf, Refusal } from "../shared/contract/errors.ts";
import { invocation } from "./invocation.ts";
import { colours, note } from "./output.ts";
import { safe, safeLines } from "./text.ts";

export const EXIT = { done: 0, failed: 1, refused: 2, unreachable: 3 } as const;

/** Makes the command exit with status 1 once it returns. */
export function markFailed(): void {
  invocation().exitStatus = EXIT.failed;
}

/** Tells the user what went wrong, and gives the exit status for it. */
export function reportError(error: unknown): number {
  // Commander has already printed its message.
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.done : EXIT.refused;
  const { env, stderr, cwdFault, tokenSource } = invocation();
  // Node itself asks for the current folder whenever it resolves a relative path.
  if (cwdFault && (error as NodeJS.ErrnoException | undefined)?.syscall === "uv_cwd")
    return reportError(new Refusal(cwdFault));
  const text = env.SLOTWISE_DEBUG && error instanceof Error ? (error.stack ?? error.message) : messageOf(error);
  note(`${colours(stderr).red("error:")} ${safeLines(text)}`);
  if (error instanceof SlotwiseError && error.status === 401 && tokenSource)
    note(`The token came from ${safe(tokenSource)}.`);
  if (error instanceof SlotwiseError) return EXIT[error.kind];
  return error instanceof Refusal ? EXIT.refused : EXIT.failed;
}
