export function hasCode(error: unknown, ...codes: string[]): boolean {
  return codes.includes((error as NodeJS.ErrnoException | undefined)?.code ?? "");
}

/** A running job may remove anything at any moment. */
export function unlessGone<T>(work: Promise<T>): Promise<T | undefined> {
  return work.catch((error: unknown) => (hasCode(error, "ENOENT", "ESTALE") ? undefined : Promise.reject(error)));
}
