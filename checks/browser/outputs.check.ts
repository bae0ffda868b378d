import { expect, it } from "vitest";
import { open } from "./page.ts";

it("lists a run's output files as text, and starts it over with none", async () => {
  const { harness, ui, page, press } = await open();
  const id = await harness.submit({ shell: 'echo 1 >"$SLOTWISE_OUTPUT_DIR/<b>attempt $SLOTWISE_ATTEMPT"' });
  await harness.ended(id);
  await page.goto(`${ui.url}/runs/${id}?tab=outputs`);
  const row = (name: string) => page.getByRole("region", { name: "Outputs" }).getByRole("row", { name });
  await row("<b>attempt 1 2 B").waitFor();
  await press(`Start over ${id}`);
  await press("Start over run");
  await row("<b>attempt 2 2 B").waitFor();
  expect(await row("attempt 1").count()).toBe(0);
});
