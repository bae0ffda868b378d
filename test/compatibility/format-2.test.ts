import { extract } from "tar";
import { expect, it } from "vitest";
import { temporaryFolder, useLocal } from "../support/local.ts";
import { logsOf, slotsFree } from "../support/runs.ts";

// The archive is a home folder as format 2 left it, with no job running and every time long past.

it("carries on with the cards, cap, preempted run, queue and delay of format 2", async () => {
  const home = temporaryFolder();
  await extract({ file: "test/fixtures/home-format-2.tar.gz", cwd: home });
  const h = await useLocal({ home, store: "sqlite", retentionSeconds: 0, gpus: "0:24GB,1:24GB" });
  expect(await h.client.limits.list()).toMatchObject([{ name: "lab", size: 2, gpusOf: ["train", "urgent"] }]);
  expect(await h.run("1")).toMatchObject({ status: "queued", attempts: [{ cards: [0], preempted: true }] });
  expect((await h.run("2")).attempts).toMatchObject([{ status: "succeeded" }, { status: "succeeded", cards: [0, 1] }]);
  expect(await h.run("3")).toMatchObject({ counts: { queued: 3 } });
  expect((await h.ended("4")).status).toBe("succeeded");

  await h.client.groups.resume("train");
  for (const id of ["1", "3", "5"]) expect((await h.ended(id)).status).toBe("succeeded");
  expect(await logsOf(h, "1")).toBe("attempt 2\n");
  await slotsFree(h, "train");
  expect(await h.submit({ command: ["true"] })).toBe("6");
});
