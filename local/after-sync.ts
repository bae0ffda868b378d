/** A call that acts outside this process waits for the writes that led to it, so that no crash can take those back. */
export function afterSync<Args extends unknown[], Result>(
  commits: { synced(): Promise<void> },
  call: (...args: Args) => Promise<Result>,
): (...args: Args) => Promise<Result> {
  return async (...args) => {
    await commits.synced();
    return call(...args);
  };
}
