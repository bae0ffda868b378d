import { Readable } from "node:stream";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { readDocument } from "../../cli/files/document.ts";
import { readEnvFile } from "../../cli/files/env-file.ts";
import { invocation, invoke } from "../../cli/invocation.ts";
import { specSchema } from "../../shared/contract/schema/spec.ts";

function fromStdin<T>(content: string | Buffer, read: () => T) {
  const stdin = () => Readable.from([Buffer.from(content)]);
  return invoke({ ...invocation(), cwd: "/project", env: { HOME: "/home/me", MINE: "mine" }, stdin }, read);
}

const spec = (content: string | Buffer) =>
  fromStdin(content, () => readDocument("-", specSchema, { hostProcesses: true }));
const variables = (content: string | Buffer) => fromStdin(content, () => readEnvFile("-"));

const SAVED_AS = {
  "UTF-8 with a mark": (text: string) => `\ufeff${text}`,
  CRLF: (text: string) => text.replaceAll("\n", "\r\n"),
  CR: (text: string) => text.replaceAll("\n", "\r"),
  "UTF-16LE with a mark": (text: string) => Buffer.from(`\ufeff${text}`, "utf16le"),
  "UTF-16LE without a mark": (text: string) => Buffer.from(text, "utf16le"),
  "UTF-16BE": (text: string) => Buffer.from(`\ufeff${text}`, "utf16le").swap16(),
};

describe.each(Object.entries(SAVED_AS))("a file saved as %s", (_, save) => {
  it("gives the same spec and the same variables", async () => {
    expect(await spec(save("name: café\nshell: |\n  a\n  b\n"))).toEqual({ name: "café", shell: "a\nb\n" });
    expect(await variables(save("A=café\nB=2\n"))).toEqual({ A: "café", B: "2" });
  });
});

describe("a spec file", () => {
  it("keeps values as they were typed", async () => {
    const typed = ["1.10", "007", "no", "1e-3", "2027-01-03", "0x1F", "True", "12345678901234567890", "~", "{{seed}}"];
    expect(await spec(`command: [${typed.join(", ")}]\nenv: { A: 1.10, B: null }`)).toEqual({
      command: typed,
      env: { A: "1.10", B: null },
    });
  });

  it("keeps real types under metadata alone", async () => {
    expect(await spec('{\n\t"params": {"lr": 1.50},\n\t"metadata": {"lr": 1.5, "on": [true, "1", null]}\n}')).toEqual({
      params: { lr: "1.50" },
      metadata: { lr: 1.5, on: [true, "1", null] },
    });
  });

  it("takes field names in any case or spelling, but leaves users' own names alone", async () => {
    const text =
      "GPU_Memory: 16 gb\ntag: a\ntimeout:\nsteps:\n  Train_it:\n    retry-delay: 1m\n    ENV: { my_Var: x }";
    expect(await spec(text)).toEqual({
      gpuMemory: 16384,
      tags: ["a"],
      steps: { Train_it: { retryDelay: 60, env: { my_Var: "x" } } },
    });
  });

  it("makes paths absolute in steps and parties, but not in variables", async () => {
    const text =
      "logDir: ~/logs\nenv: { cwd: here }\nsteps: { a: { parties: { b: { cwd: src, secret: { K: 'file:key' } } } } }";
    expect(await spec(text)).toEqual({
      logDir: "/home/me/logs",
      env: { cwd: "here" },
      steps: { a: { parties: { b: { cwd: "/project/src", secrets: { K: "file:/project/key" } } } } },
    });
  });

  it("follows anchors and merges", async () => {
    const { steps } = await spec("x-base: &base { gpus: 1, cpus: 2 }\nsteps:\n  a: *base\n  b: { cpus: 4, <<: *base }");
    expect(steps).toEqual({ a: { gpus: 1, cpus: 2 }, b: { gpus: 1, cpus: 4 } });
  });

  it("reads any JSON of a spec as JSON.parse would", async () => {
    const text = fc.string({ unit: "binary" }).filter((value) => !value.includes("\0"));
    const property = fc.asyncProperty(fc.array(text, { minLength: 1 }), async (command) => {
      expect(await spec(JSON.stringify({ command }, null, "\t"))).toEqual({ command });
    });
    await fc.assert(property, { seed: 1, numRuns: 100 });
  });

  const repeats = Array.from({ length: 9 }, (_, n) => `  k${n + 1}: &k${n + 1} [${`*k${n}, `.repeat(9)}]`).join("\n");
  it.each([
    ["name: a\ngpus: many", /^stdin:2: gpus: expected a whole number .* not "many"/],
    ["steps:\n  a:\n    gpuss: 1", /^stdin:3: unknown field "gpuss". Did you mean "gpus"/],
    ["gpuMemory: 1\ngpu-memory: 2", /^stdin:2: "gpuMemory" is given twice/],
    ["env:\n\tA: 1", /^stdin:2: .*tabs/],
    ["command: [echo, “a b”]", /^stdin:1: .*curly quotes/],
    ["env:\n\u00a0\u00a0A: 1", /^stdin:2: .*no-break space/],
    ["shell: ! grep x log", /^stdin:1: .*tag/],
    ["command: [ls, *.txt]", /^stdin:1: .*in quotes/],
    ["command: python train.py", /^stdin:1: command: expected a list/],
    ["name: a\n---\nname: b", /^stdin:2: a second document/],
    ["```yaml\nname: a\n```", /^stdin:1: .*Markdown fence/],
    ["# nothing\n", /^stdin: the file is empty/],
    ["params: { __proto__: x }", /__proto__/],
    ["metadata: &a { b: *a }", /nested more than 16/],
    [`metadata: ${"[".repeat(5_000)}${"]".repeat(5_000)}`, /nested more than 16/],
    [`metadata:\n  k0: &k0 x\n${repeats}`, /more than 250000 values/],
    [`name: ${"x".repeat(3_000_000)}`, /larger than 2 MB/],
    [Buffer.from("gpus: 1\nname: café", "latin1"), /^stdin:2: .*Save the file as UTF-8/],
  ])("is refused with the line and the cause (%#)", async (content, message) => {
    await expect(spec(content)).rejects.toThrow(message);
  });
});

describe("an env file", () => {
  it.each([
    ["A = 007 ", "007"],
    ["export A=b=c # why", "b=c"],
    ["A=p#ss$HOME", "p#ss$HOME"],
    ["A=#fff", "#fff"],
    ["A=", ""],
    ["A=1\nA=2", "2"],
    ["A='it'\\''s # \\n'", "it's # \\n"],
    ['A="say \\"hi\\"\\n" # why', 'say "hi"\n'],
    ['A="one\n# two"', "one\n# two"],
    ['A="C:\\new\\table\\"', "C:\\new\\table\\"],
    ["@echo off\nREM note\nSET A=C:\\new", "C:\\new"],
    ['set "A=a b"', "a b"],
    ['$env:A = "x\\n"', "x\\n"],
    ['declare -x A="\\$5"', "$5"],
  ])("reads %j", async (content, value) => {
    expect(await variables(content)).toEqual({ A: value });
  });

  it("copies the caller's value for a name alone", async () => {
    expect(await variables("MINE\n")).toEqual({ MINE: "mine" });
  });

  it.each([
    ["A=1\nhunter2", /^stdin:2: expected NAME=VALUE/],
    ['A="hunter2\nB=2', /^stdin:1: .*not closed/],
    ["A=“hunter2”", /^stdin:1: .*curly quotes/],
    ["SLOTWISE_SLOT=hunter2", /^stdin:1: .*reserved/],
    ["__proto__=hunter2", /^stdin:1: .*cannot be used/],
  ])("refuses %j by its line, without repeating the value", async (content, message) => {
    const error = await variables(content).catch((thrown) => thrown);
    expect(error.message).toMatch(message);
    expect(error.message).not.toContain("hunter2");
  });
});
