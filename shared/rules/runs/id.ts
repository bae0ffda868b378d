/** The submission that an id belongs to: `42` for `42.train.7`. */
export function rootOf(id: string): string {
  return id.split(".", 1)[0] ?? id;
}

/** The sweep or pipeline that directly holds this id, if any. */
export function setOf(id: string): string | undefined {
  const dot = id.lastIndexOf(".");
  return dot < 0 ? undefined : id.slice(0, dot);
}

/** All that hold this id, outermost first. */
export function setsAround(id: string): string[] {
  const set = setOf(id);
  return set === undefined ? [] : [...setsAround(set), set];
}

export function isStep(id: string): boolean {
  return /\.[A-Za-z][^.]*$/.test(id);
}

/** The readable part of a job's or execution's name. It is not unique, so a hash follows it. */
export function idInName(id: string): string {
  return id.replaceAll(".", "-").slice(0, 40);
}
