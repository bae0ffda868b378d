import { CommanderError } from "commander";
import { SlotwiseError } from "../client/errors.ts";
import { messageOf, Refusal } from "../shared/contract/errors.ts";
import { invocation } from "./invocation.ts";
import { colours, note } from "./output.ts";
import { safeLines } from "./text.ts";

export const EXIT = { done: 0, failed: 1, refused: 2, unreachable: 3 } as const;

/** Makes the command exit with status 1 once it returns. */
export function markFailed(): void {
  invocation().exitStatus = EXIT.failed;
}

/** Tells the user what went wrong, and gives the exit status for it. */
export function reportError(error: unknown): number {
  // Commander has already printed its message.
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.done : EXIT.refused;
  const { env, stderr, cwdFault } = invocation();
  // Node itself asks for the current folder whenever it resolves a relative path.
  if (cwdFault && (error as NodeJS.ErrnoException | undefined)?.syscall === "uv_cwd")
    return reportError(new Refusal(cwdFault));
  const text = env.SLOTWISE_DEBUG && error instanceof Error ? (error.stack ?? error.message) : explanationOf(error);
  note(`${colours(stderr).red("error:")} ${safeLines(text)}`);
  if (error instanceof SlotwiseError) return EXIT[error.kind];
  return error instanceof Refusal ? EXIT.refused : EXIT.failed;
}

/** The API words a 401 for programs, and cannot know where the token came from. */
export function explanationOf(error: unknown): string {
  const { tokenSource } = invocation();
  if (!tokenSource || !(error instanceof SlotwiseError) || error.status !== 401) return messageOf(error);
  return (
    `the token in ${tokenSource} is unknown to the scheduler, or has been replaced or removed (HTTP 401).\n` +
    "An admin makes a new one with `slotwise user rotate NAME`. That in server.json changes at each restart."
  );
}
