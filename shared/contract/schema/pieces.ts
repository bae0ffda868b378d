import type * as z from "zod";
import { bounds } from "../bounds.ts";
import { Refusal } from "../errors.ts";
import { shapeOf } from "./shape.ts";

/** A part of an input that can be validated by itself. */
export interface Piece {
  schema: z.core.$ZodType;
  value: unknown;
  path: string[];
}

const MOST_VALUES_IN_A_PIECE = 500;

export function isSmall(value: unknown): boolean {
  return roomAfter(value, MOST_VALUES_IN_A_PIECE) >= 0;
}

function roomAfter(value: unknown, room: number): number {
  let left = room - 1;
  if (typeof value !== "object" || value === null) return left;
  for (const child of Array.isArray(value) ? value : Object.values(value)) {
    if (left < 0) break;
    left = roomAfter(child, left);
  }
  return left;
}

/** Cuts an input into small pieces, as they are asked for. Refuses a list or map that is too long to be of use. */
export function* piecesOf(schema: z.core.$ZodType, value: unknown, path: string[] = []): Generator<Piece> {
  if (isSmall(value)) return yield { schema, value, path };
  const { fields, keys, values, items, free } = shapeOf(schema);
  if (free || !(Array.isArray(value) ? items : (fields ?? values))) return;
  const { length } = Array.isArray(value) ? value : Object.keys(value as object);
  if (length > bounds.entries) {
    const field = path.length > 0 ? `${dotted(path)}: ` : "";
    throw new Refusal(`${field}expected at most ${bounds.entries} values, not ${length}`);
  }
  for (const [key, child] of Object.entries(value as object)) {
    if (keys) yield { schema: keys, value: key, path: [...path, key] };
    const inner = Array.isArray(value) ? items : fields && Object.hasOwn(fields, key) ? fields[key] : values;
    if (inner) yield* piecesOf(inner, child, [...path, key]);
  }
}

/** A path as messages write it. */
export function dotted(path: PropertyKey[]): string {
  return path.map((part) => String(part).slice(0, 80)).join(".");
}
