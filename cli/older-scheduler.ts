import { SlotwiseError } from "../client/errors.ts";
import { Refusal } from "../shared/contract/errors.ts";

/** As a local scheduler says it, and as API Gateway does. */
const NO_ROUTE = /^(there is no route|Not Found) /;

/** Awaits a request to a route that an older scheduler lacks, and then says so in place of "no route". */
export async function needingUpdate<T>(feature: string, request: Promise<T>): Promise<T> {
  try {
    return await request;
  } catch (error) {
    if (!(error instanceof SlotwiseError && error.status === 404 && NO_ROUTE.test(error.message))) throw error;
    throw new Refusal(
      `this scheduler is from a release without ${feature}. Update the deployment, or restart \`serve\`.`,
    );
  }
}
