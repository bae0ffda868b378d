import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { useLocal } from "../../test/support/local.ts";
import { open } from "./page.ts";

it("says where each job is, what overflows, and since when a peer has been silent", async () => {
  let isCut = false;
  const { harness, page, ui, press, sees } = await open({
    wrap: (services) => ({
      ...services,
      peers: {
        ...services.peers,
        send: (...request) => (isCut ? Promise.reject(new Error("no route")) : services.peers.send(...request)),
      },
    }),
  });
  const lab = await useLocal();
  const { command } = harness.gate();
  await lab.client.groups.set("default", { parallel: 3 });
  await lab.call("addTask", { body: { name: "train", command, params: { rounds: 1 } } });
  const { token } = await lab.call("addUser", { body: { name: "home", role: "member" } });
  const tokenFile = join(harness.scratch, "token");
  writeFileSync(tokenFile, token, { mode: 0o600 });
  await harness.client.peers.add("lab", { url: lab.local.url, tokenFile });
  await harness.client.groups.set("default", { parallel: 1, overflow: ["lab"], overflowAfter: "5m" });
  const parties = { guest: { command }, host: { at: "lab", task: "train", params: { rounds: 3 } } };
  for (const spec of [
    { name: "joint", parties },
    { name: "away", at: "lab", command },
    { name: "beside", at: "lab", command },
  ])
    await harness.untilStatus(await harness.submit(spec), "running");
  const row = (text: string) => page.getByRole("row").filter({ hasText: text });

  await page.goto(ui.url);
  await page.getByRole("listitem", { name: "Slot 0" }).getByRole("link", { name: "1 joint, running" }).waitFor();
  const away = page.getByRole("listitem", { name: "At lab" });
  await away.nth(1).getByRole("link", { name: "3 beside, running" }).waitFor();
  await away.first().getByRole("link", { name: "2 away, running" }).focus();
  await page.getByRole("tooltip").getByText("attempt 1 · at lab").waitFor();
  await row("joint").getByText("slot 0 · at lab").waitFor();
  await row("away").getByText("at lab", { exact: true }).waitFor();

  await page.goto(`${ui.url}/groups`);
  await row("default").getByText("overflows to lab after 5m").waitFor();
  await row(lab.local.url).getByText("default").waitFor();
  await press("Check lab");
  await sees("The peer lab answers, and all is in order.");

  await page.goto(`${ui.url}/runs/2`);
  await row("the whole run").getByText("at lab, as run 2").waitFor();
  await row("Attempt 1").getByText("at lab").waitFor();
  await page.goto(`${ui.url}/runs/1`);
  await sees("host: task train  rounds=3");
  await row("guest").getByText("here, slot 0").waitFor();
  await row("host").getByText("at lab, as run 1").waitFor();
  expect(await page.locator("main").innerText()).not.toContain("silent");

  isCut = true;
  await harness.until(async () => {
    await harness.local.reconcile();
    return (await harness.run("1")).attempts[0].jobs.some(({ silentSince }) => silentSince);
  });
  const silence = /^lab has been silent since \w+ \d+, (\d{4}, )?\d\d:\d\d:\d\d$/;
  await row("host").getByText(silence).waitFor();
  await sees("1 job, in all 1 CPU, 1 slot; 1 job elsewhere");
  await page.getByLabel("Job", { exact: true }).selectOption("host 0");
  await page.getByRole("alert").getByText("Peer lab does not answer").waitFor();
  await page.goto(`${ui.url}/runs`);
  await row("joint").getByText(silence).waitFor();
  await page.goto(`${ui.url}/groups`);
  await press("Check lab");
  await sees(/no route/);
});
