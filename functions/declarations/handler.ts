import middy from "@middy/core";
import type { CdkCustomResourceEvent, CdkCustomResourceResponse } from "aws-lambda";
import { applySchema } from "../../shared/contract/schema/apply.ts";
import { parse } from "../../shared/contract/schema/parse.ts";
import { audit } from "../../shared/engine/people/audit.ts";
import type { Services } from "../../shared/ports/services.ts";
import { deedOfApply } from "../../shared/rules/people/deed.ts";
import { SYSTEM } from "../../shared/rules/people/principal.ts";
import { applyDeclarations } from "../../shared/usecases/apply/apply.ts";
import { foreground } from "../../shared/usecases/wiring.ts";

type Event = CdkCustomResourceEvent<{ Declarations: string }>;

/** Applies the parts of an `apply` file among the construct's props. A refusal fails the deployment with its text. */
export function createHandler(services: Services) {
  return middy(async (event: Event): Promise<CdkCustomResourceResponse> => {
    // As with `apply`, nothing is pruned: runs may still depend on what is no longer declared.
    if (event.RequestType === "Delete") return {};
    const declarations = parse(applySchema, JSON.parse(event.ResourceProperties.Declarations));
    const context = foreground(services);
    const report = await applyDeclarations(context, SYSTEM, declarations);
    for (const warning of report.warnings ?? []) context.log.warn(warning);
    await audit(context, { caller: "deployment" }, deedOfApply(report));
    return { PhysicalResourceId: `declarations-${services.settings.deployment}` };
  });
}
