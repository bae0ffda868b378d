/** A `passEvent` for a scheduler whose `Date.now` is replaced. A job's end is the time of a file, which that does not reach. */
export function endNow({ detail }: { detail: { stoppedAt?: number } }): true {
  detail.stoppedAt &&= Date.now();
  return true;
}
