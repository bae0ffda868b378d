/** A line of `sh` that prints one report. */
export function report(fields: object): string {
  return `printf '%s\\n' '@slotwise ${JSON.stringify(fields).replaceAll("'", "'\\''")}'`;
}
