import { messageOf } from "../contract/errors.ts";
import type { ReconcilerEvent, Work } from "../contract/protocol.ts";
import type { Context } from "./context.ts";

/** Asks the reconciler to carry on with stored work now. If this is lost, its next pass finds the work anyway. */
export async function continueLater(context: Context, work: Work): Promise<void> {
  // Lambda cuts off functions that keep invoking themselves.
  if (context.allowance.background) return;
  const event: ReconcilerEvent = { work };
  try {
    await context.lambda.invoke({
      FunctionName: context.settings.reconcilerFunction,
      InvocationType: "Event",
      Payload: JSON.stringify(event),
    });
  } catch (error) {
    context.log.warn(`${work.kind} ${work.id} waits for the reconciler's next pass: ${messageOf(error)}`, { ...work });
  }
}
