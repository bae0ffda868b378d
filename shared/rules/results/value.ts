/** A result. JSON has no NaN or infinity, so those are kept as the text that names them. */
export type Value = number | string | boolean;

export function isNotFinite(value: unknown): boolean {
  return value === "NaN" || value === "Infinity" || value === "-Infinity";
}

export function isMetric(value: unknown): boolean {
  return typeof value === "number" || isNotFinite(value);
}
