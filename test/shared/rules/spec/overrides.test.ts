import { describe, expect, it, vi } from "vitest";
import type { Spec } from "../../../../shared/contract/schema/spec.ts";
import type { Settings } from "../../../../shared/contract/settings.ts";
import { inheritedFrom, NO_SETTINGS } from "../../../../shared/engine/groups/store.ts";
import { fillFromEvent } from "../../../../shared/rules/schedules/event-fields.ts";
import { workersOf } from "../../../../shared/rules/spec/effective.ts";
import { overridesOf } from "../../../../shared/rules/spec/overrides.ts";
import { checkCopies } from "../../../../shared/rules/spec/size.ts";
import { fill } from "../../../../shared/rules/spec/templates.ts";

vi.mock("../../../../shared/rules/spec/templates.ts", { spy: true });

function onAws(spec: Spec) {
  const settings = { hostProcesses: false, outputRoot: "s3://bucket/outputs" } as Settings;
  const inherited = inheritedFrom({}, NO_SETTINGS);
  return overridesOf(settings, { runId: "1", attempt: 1, worker: workersOf(spec, {})[0], slots: [0], inherited }, 512);
}

describe("on AWS", () => {
  it("a plain command needs no sh, and has PYTHONUNBUFFERED unless it hides it", () => {
    const { command, environment } = onAws({ command: ["train"], env: { PATH: "/opt/v/bin" } });
    expect(command).toEqual(["train"]);
    expect(environment).toContainEqual({ name: "PYTHONUNBUFFERED", value: "1" });
    expect(JSON.stringify(onAws({ command: ["train"], env: { PYTHONUNBUFFERED: null } }))).not.toContain("PYTHON");
  });

  it("sh is looked up in the image, unless the job's PATH could not have it", () => {
    const shells = [null, "/opt/v/bin:/usr/bin", "/opt/v/bin"].map(
      (PATH) => onAws({ shell: "x", env: { PATH } }).command[0],
    );
    expect(shells).toEqual(["sh", "sh", "/bin/sh"]);
  });

  it("a submitter's variables count against Batch's limit", () => {
    expect(() => onAws({ command: ["x"], caller: { env: { PATH: "x".repeat(8_000) } } })).toThrow(/8192.*part is PATH/);
  });
});

it.each<[string, Spec]>([
  ["one argument", { command: ["{{param.a}}".repeat(4_000)] }],
  ["many arguments", { command: Array(4_000).fill("{{param.a}}") }],
  ["a variable", { command: ["x"], env: { A: "{{param.a}}".repeat(4_000) } }],
])("refuses placeholders in %s that stand for too much, and fills none", (_, spec) => {
  vi.mocked(fill).mockClear();
  expect(() => onAws({ ...spec, params: { a: "x".repeat(4_000) } })).toThrow(/at least 160\d{5} characters/);
  expect(fill).not.toHaveBeenCalled();
});

it("stops filling from an event once the parameters are too large", () => {
  const read = vi.fn(() => "x".repeat(100_000));
  const event = { id: "1", type: "t", detail: Object.defineProperty({}, "a", { get: read }) };
  expect(() => fillFromEvent({ a: "{{event.detail.a}}".repeat(3_000) }, event)).toThrow(
    "params.a: the event would fill",
  );
  expect(read).toHaveBeenCalledTimes(4);
});

it("counts what a pipeline's steps would inherit", () => {
  const mapOf = <T>(size: number, value: T) =>
    Object.fromEntries(Array.from({ length: size }, (_, n) => [`a${n}`, value]));
  const steps = mapOf(2_000, { shell: "x" });
  expect(() => checkCopies({ steps, env: mapOf(300, "") })).not.toThrow();
  expect(() => checkCopies({ steps, env: mapOf(9_000, null) })).toThrow(
    "2000 steps and parties would each inherit 9000",
  );
});
