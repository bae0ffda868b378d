import { extract } from "tar";
import { expect, it } from "vitest";
import { temporaryFolder } from "../../test/support/local.ts";
import { open } from "./page.ts";

it("shows each attempt as it ran, at an address of its own", async () => {
  const { harness, ui, page, press, sees } = await open();
  const sweep = await harness.submit({
    command: ["echo", "{{param.tag}}"],
    sweep: { tag: ["a", "b"] },
    env: { BATCH: "64" },
  });
  const id = `${sweep}.1`;
  await harness.ended(sweep);
  await harness.client.runs.edit(sweep, { set: { command: ["echo", "new"], env: { BATCH: "16" } } });
  const shows = async (title: string, command: string, batch: string) => {
    await page
      .getByRole("region", { name: title })
      .getByRole("row", { name: `run BATCH ${batch}` })
      .waitFor();
    expect(await page.locator("pre.command").innerText()).toBe(command);
  };
  await page.goto(`${ui.url}/runs/${id}?tab=environment`);
  await shows("Environment of attempt 1", "echo b", "64");
  await press("Next attempt");
  await shows("Environment of the next attempt", "echo new", "16");

  await harness.client.runs.rerun(id, { force: true });
  await harness.ended(id);
  await page.goto(`${ui.url}/runs/${id}?tab=environment`);
  await page.getByRole("link", { name: "Attempt 1" }).click();
  await shows("Environment of attempt 1", "echo b", "64");
  await page.getByRole("link", { name: "Attempt 2" }).click();
  await shows("Environment of attempt 2", "echo new", "16");
  expect(new URL(page.url()).searchParams.get("attempt")).toBe("2");

  await page.goto(`${ui.url}/runs/${id}?attempt=9`);
  await sees("There is no attempt 9");
  expect(await page.getByRole("log").count()).toBe(0);
});

it("opens on the job that failed, and keeps a chosen job from attempt to attempt", async () => {
  const { harness, ui, page, sees } = await open();
  await harness.client.groups.set("default", { parallel: 3 });
  const shell = `echo "$SLOTWISE_PARTY $RANK, try $SLOTWISE_ATTEMPT"; [ "$RANK" = 0 ] || exit 3; ${harness.gate().shell}`;
  const parties = { guest: { gpus: 2 }, host: { replicas: 2 } };
  const { id } = await harness.ended(await harness.submit({ shell, parties, retries: 1, retryDelay: 0 }));
  await page.goto(`${ui.url}/runs/${id}`);
  await page.getByRole("log").getByText("host 1, try 2").waitFor();
  await sees("3 jobs, in all 2 GPUs, 3 CPUs, 3 slots");
  const job = page.getByLabel("Job", { exact: true });
  await job.selectOption("host 0");
  await page.getByRole("link", { name: "Attempt 1" }).click();
  await page.getByRole("region", { name: "Log of attempt 1" }).waitFor();
  expect(await job.inputValue()).toBe("host 0");
});

it("says that an attempt of format 1 was not recorded", async () => {
  const home = temporaryFolder();
  await extract({ file: "test/fixtures/home-format-1.tar.gz", cwd: home });
  const { ui, page } = await open({ home, retentionSeconds: 0 });
  for (const tab of ["Environment", "Spec"]) {
    await page.goto(`${ui.url}/runs/1?tab=${tab.toLowerCase()}`);
    await page
      .getByRole("region", { name: `${tab} of attempt 1` })
      .getByText("Not recorded", { exact: true })
      .waitFor();
  }
});
