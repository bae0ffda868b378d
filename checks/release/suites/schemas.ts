import { join } from "node:path";
import { expect, it } from "vitest";
import { schemaBreaks } from "../compare/json-schema.ts";
import { openApiBreaks } from "../compare/openapi.ts";
import type { Keywords } from "../compare/schema-alternatives.ts";
import { openApiOf, type Setting } from "../setting.ts";

export function schemasSuite({ released, today, scratch }: Setting): void {
  it("take every request of the released API, and answer as it did", async () => {
    const [was, is] = await Promise.all([
      openApiOf(released, join(scratch, "released-api")),
      openApiOf(today, join(scratch, "today-api")),
    ]);
    expect(was.paths).toHaveProperty(["/v1/runs", "post"]);
    expect(openApiBreaks(was, is)).toEqual([]);
  });

  it.each(["spec.json", "apply.json"])("take every file that the released %s did", (name) => {
    const specifier = `slotwise/schemas/${name}`;
    const documents = { released: released.load<Keywords>(specifier), today: today.load<Keywords>(specifier) };
    expect(schemaBreaks(documents.released, documents.today, name, { direction: "request", documents })).toEqual([]);
  });
}
