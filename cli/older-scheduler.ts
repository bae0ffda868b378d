import { SlotwiseError } from "../client/errors.ts";
import { Refusal } from "../shared/contract/errors.ts";

/** Awaits a request to a route that an older scheduler lacks, and then says so in place of "no route". */
export async function needingUpdate<T>(feature: string, request: Promise<T>): Promise<T> {
  try {
    return await request;
  } catch (error) {
    if (!(error instanceof SlotwiseError && error.message.startsWith("there is no route "))) throw error;
    throw new Refusal(
      `this scheduler is from a release without ${feature}. Update the deployment, or restart \`serve\`.`,
    );
  }
}
