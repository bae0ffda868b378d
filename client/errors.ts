/**
 * `refused`: the request will not work as given. `unreachable`: no usable answer came, so asking later may work.
 * `failed`: the scheduler met a fault of its own.
 */
export type ErrorKind = "refused" | "unreachable" | "failed";

/** What every call of the client rejects with. The message is fit to show to a user. */
export class SlotwiseError extends Error {
  override readonly name = "SlotwiseError";
  /** The HTTP status, if there was an answer. */
  readonly status: number | undefined;
  /** The scheduler answered, but one of its peers did not, or refused. */
  readonly liesWithPeer: boolean;

  constructor(
    message: string,
    readonly kind: ErrorKind,
    details: { status?: number; cause?: unknown; liesWithPeer?: boolean } = {},
  ) {
    super(message, { cause: details.cause });
    this.status = details.status;
    this.liesWithPeer = details.liesWithPeer ?? false;
  }
}
