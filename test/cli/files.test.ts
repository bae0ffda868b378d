import { Readable } from "node:stream";
import fc from "fast-check";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { Parser } from "yaml";
import { readDocument } from "../../cli/files/document.ts";
import { readEnvFile } from "../../cli/files/env-file.ts";
import { invocation, invoke } from "../../cli/invocation.ts";
import { Refusal } from "../../shared/contract/errors.ts";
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

  it("takes comments in JSON, and leaves slashes in values and in YAML alone", async () => {
    const json = '// train\n{\n  /* a\n  b */ "command": ["a", // first\n "http://b/*c*/"],\n}';
    expect(await spec(json)).toEqual({ command: ["a", "http://b/*c*/"] });
    expect(await spec("{ command: [ls, //host/share, /*] }")).toEqual({ command: ["ls", "//host/share", "/*"] });
  });

  it("is refused where its aliases first repeat too much text", async () => {
    const aliases = (line: string) => `x-a: &a ${"x".repeat(1_000_000)}\ncommand:\n${line.repeat(400)}`;
    await expect(spec(aliases("- *a\n"))).rejects.toThrow(/^stdin:7: more than 4 MB of text/);
    await expect(spec(aliases("- { *a : 1 }\n"))).rejects.toThrow(/^stdin:7: more than 4 MB of text/);
  });

  it("is refused for too many values before any is parsed", async () => {
    const parsing = vi.spyOn(Parser.prototype, "next");
    onTestFinished(() => parsing.mockRestore());
    await expect(spec(`name: a\ncommand: [${"[],".repeat(300_000)}]`)).rejects.toThrow(
      /^stdin:2: more than 250000 values/,
    );
    expect(parsing).not.toHaveBeenCalled();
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
    ['// a\n/* b\n*/ {"gpus": "x"}', /^stdin:3: gpus: expected/],
    ["\n// train\nname: a", /^stdin:2: a comment starts with #/],
    [
      "#!/bin/bash\n#SBATCH -J tune --gres=gpu:a100:2 # two\n#SBATCH --time 1-12:00:30\n#SBATCH -c8 --array=0-9%2\n#SBATCH --exclusive --mem=16G\necho a: b: c",
      /Slurm sbatch script.*run --name tune --gpus 2 --gpu-type a100 --timeout 1d12h30s --cpus 8 --count 10 --max-concurrent 2 --memory 16G -- bash SCRIPT\nNo flag matches: exclusive\.$/s,
    ],
    [
      "universe = vanilla\nExecutable = train.sh\narguments = $(Process)\nrequest_GPUs = 1\nrequest_disk = 2048\nqueue 5",
      /HTCondor submit file.*run --gpus 1 --disk 2048K --count 5 -- train.sh \{\{index\}\}\nNo flag matches: universe/s,
    ],
    ["#PBS -l walltime=1:00:00\ntrain", /a PBS script.*--timeout/s],
    ["#!/bin/sh\ntrain", /this is a script/],
    ["gpus: x\nshell: |\n  executable = a\n#SBATCH -c 1", /^stdin:1: gpus: expected/],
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
    ["A=`a #b \\n` # why", "a #b \\n"],
    ["A=`one\nB=two`", "one\nB=two"],
    ["A=`date #x`/logs # why", "`date #x`/logs"],
    ["A=`open", "`open"],
    ['A=--name "run #3" # why', '--name "run #3"'],
    ["A=it's # it's why", "it's"],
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

  const soup = (...tokens: string[]) => fc.string({ unit: fc.constantFrom(...tokens), maxLength: 12, size: "max" });
  const MARKS = ["'", '"', "`", "\\", "n", "#", " #", " ", "=", "$", "\n", "é", ";"];

  it("gives back any values, however they are quoted", async () => {
    const quoted = (value: string) => [
      `'${value.replaceAll("'", "'\\''")}'`,
      `"${value.replace(/["\\$`]/g, "\\$&")}"`,
      ...(value.includes("`") ? [] : [`\`${value}\``]),
    ];
    const entries = fc.array(
      fc.tuple(soup(...MARKS), fc.nat(), fc.constantFrom("", "export "), fc.constantFrom("", " # it's")),
    );
    const property = fc.asyncProperty(entries, async (all) => {
      const lines = all.map(
        ([value, way, start, end], n) => `${start}V${n}=${quoted(value).at(way % quoted(value).length)}${end}`,
      );
      expect(Object.values(await variables(lines.join("\n")))).toEqual(all.map(([value]) => value));
    });
    await fc.assert(property, { seed: 12, numRuns: 200 });
  });

  it("gives valid variables for any text, or refuses it by a line", async () => {
    const property = fc.asyncProperty(
      soup(...MARKS, "\nB=", "\nset ", "\n$env:", "\r", "\u2028", "MINE"),
      async (text) => {
        const read = await variables(`A=${text}`).catch((error) => error);
        if (read instanceof Refusal) expect(read.message).toMatch(/^stdin:\d+: /);
        else expect(specSchema.shape.env.parse(read)).toEqual(read);
      },
    );
    await fc.assert(property, { seed: 12, numRuns: 300 });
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
