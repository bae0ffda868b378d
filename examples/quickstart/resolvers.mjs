/**
 * Called once for each firing, to choose the task to run.
 * @type {import("slotwise").Resolver}
 */
export const pickModel = (firing) => {
  const second = new Date(firing.scheduledTime).getUTCSeconds();
  return second % 30 < 15 ? "small-model" : "large-model";
};
