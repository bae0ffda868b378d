import { expect, it } from "vitest";
import { cliText } from "../../../support/cli.ts";
import { useLocal } from "../../../support/local.ts";
import { FOUR_CARDS, holding, setGroup } from "../../../support/runs.ts";

const TRUE = { command: ["true"] };

it.each([
  ["no more slots while every card is busy", { parallel: 4, holder: { gpus: 4 }, run: { gpus: 1 } }, undefined],
  [
    "no more slots while slots and cards are all busy",
    { parallel: 1, holder: { gpus: 4 }, run: { gpus: 1 } },
    undefined,
  ],
  [
    "a slot where only that is missing",
    { parallel: 1, holder: { gpus: 1 }, run: { gpus: 1 } },
    "group set default --parallel 2",
  ],
  ["a larger limit", { parallel: 4, holder: { limits: { lic: 1 } }, run: { limits: { lic: 1 } } }, "limit set lic 2"],
  [
    "a timeout that fits the gap",
    { parallel: 4, holder: { gpus: 1, timeout: "10h" }, ahead: { gpus: 4 }, run: { gpus: 1 } },
    "edit 3 --timeout 539m",
  ],
])("advises %s", async (_, { parallel, holder, ahead, run }: any, advice) => {
  const h = await useLocal({ gpus: FOUR_CARDS });
  await Promise.all([setGroup(h, "default", { parallel }), h.client.limits.set("lic", 1)]);
  await holding(h, holder);
  if (ahead) await h.submit({ ...TRUE, ...ahead });
  const id = await h.submit({ ...TRUE, ...run });
  const command = /`slotwise (.+)` starts it now/.exec((await h.client.runs.why(id)).why)?.[1];
  expect(command?.replace(/5[34]\dm/, "539m")).toBe(advice);
  if (!command) return;
  await cliText(command.split(" "), { home: h.home });
  expect((await h.ended(id)).status).toBe("succeeded");
});
