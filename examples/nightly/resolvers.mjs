import { createClient } from "slotwise";

const KEPT = 3;

// Locally the client finds the scheduler's home folder. In the Lambda it has SLOTWISE_URL and the function's role.
const { tasks } = createClient();

/**
 * Archives all but the newest few tasks tagged prod, and answers with the newest.
 * @type {import("slotwise").Resolver}
 */
export const newestProd = async (firing) => {
  const candidates = await tasks.list({ tags: ["prod"] });
  for (const old of candidates.slice(KEPT)) await tasks.archive(old.id);
  const [newest] = candidates;
  if (!newest) throw new Error("no task is tagged prod");
  return { task: newest.id, params: { night: firing.scheduledTime.slice(0, 10) } };
};
