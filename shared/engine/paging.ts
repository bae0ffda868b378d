/** How many runs an expansion or a change works off between two saves of its cursor. */
export const RUNS_PER_PAGE = 50;

/** How many runs of a page are written at once. */
export const PARALLEL_WRITES = 8;
