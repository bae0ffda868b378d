import type { Harness } from "./local.ts";

export async function logsOf(h: Harness, id: string, query: { attempt?: number; party?: string; rank?: number } = {}) {
  let log = "";
  for await (const { text } of h.client.runs.logs(id, query)) log += text;
  return log;
}

export function setGroup(h: Harness, name: string, body: object) {
  return h.call("setGroup", { params: { name }, body });
}

export function slotsFree(h: Harness, name = "default") {
  return h.until(async () => (await h.call("getGroup", { params: { name } })).used === 0);
}

/** The status of each run of a sweep or pipeline, by the part of its id after the submission's. */
export async function statusesOf(h: Harness, id: string): Promise<Record<string, string>> {
  const runs = await h.client.runs.list({ id });
  return Object.fromEntries(runs.map((run) => [run.id.slice(id.length + 1), run.status]));
}

export async function startOrder(h: Harness, ids: string[]): Promise<string[]> {
  await Promise.all(ids.map(h.ended));
  return h.lines
    .filter(({ fields }) => fields?.status === "starting" && ids.includes(fields.runId as string))
    .map(({ fields }) => fields?.runId as string);
}

export const FOUR_CARDS = "0:24GB,1:24GB,2:80GB,3:80GB";

/** Submits a run that holds its place until its gate is opened, and waits until it runs. */
export async function holding(h: Harness, spec: object) {
  const gate = h.gate();
  const id = await h.submit({ command: gate.command, ...spec });
  await Promise.all([gate.reached(), h.untilStatus(id, "running")]);
  return { id, open: gate.open };
}
