/** An error named as the AWS SDK would name it. */
export function serviceError(name: string, message: string): Error {
  return Object.assign(new Error(message), { name });
}

/** The `code` of a failed system call, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}
