import { messageOf } from "../../contract/errors.ts";
import type { Context } from "../context.ts";

/** Has the resolver Lambda carry a stored firing on. If this is lost, the reconciler finds the firing's marker. */
export async function passToResolver(context: Context, id: string): Promise<void> {
  try {
    await context.lambda.invoke({
      FunctionName: context.settings.resolverArn,
      InvocationType: "Event",
      Payload: JSON.stringify({ firing: id }),
    });
  } catch (error) {
    context.log.warn(`firing ${id} waits for the reconciler's next pass: ${messageOf(error)}`, { firing: id });
  }
}
