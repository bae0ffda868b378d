/** Makes numbers sort as text. */
export function sortable(number: number | string, width = 12): string {
  return String(number).padStart(width, "0");
}
