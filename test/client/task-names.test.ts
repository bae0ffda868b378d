import { expect, it } from "vitest";
import { useLocal } from "../support/local.ts";

it("reaches a task by a name that API Gateway would not leave whole in a path", async () => {
  const paths: string[] = [];
  const { client } = await useLocal({ onInvoke: (name, event: any) => name === "api" && paths.push(event.rawPath) });
  const name = "vision/top 5% #2?";
  const { id } = await client.tasks.add(name, { command: ["true"] });
  expect((await client.tasks.get(name)).id).toBe(id);
  await client.tasks.archive(name);
  expect(await client.tasks.list()).toEqual([]);
  expect(new Set(paths)).toEqual(new Set(["/v1/tasks", `/v1/tasks/${id}`]));
});
