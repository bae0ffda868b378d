import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { BUILT_CLI, cli, cliText } from "../support/cli.ts";
import { temporaryFolder } from "../support/local.ts";

const place = { home: "/nonexistent" };

/** What is offered for the last word of a line. */
async function offered(line: string) {
  const text = await cliText(["completion", "bash", "--", ...line.split(" ")], place);
  return text.split("\n").flatMap((row) => row.split("\t")[0] || []);
}

describe("completion", () => {
  it("offers exactly the commands and flags that help lists", async () => {
    const listed = async (words, pattern) =>
      [...(await cliText([...words, "--help"], place)).split("\nExamples:")[0].matchAll(pattern)]
        .map(([, word]) => word)
        .sort();
    expect((await offered("")).sort()).toEqual(await listed([], /^ {2}([a-z]+)/gm));
    expect((await offered("schedule add --")).sort()).toEqual(
      await listed(["schedule", "add"], /^ {2}(?:-\w, )?(--[\w-]+)/gm),
    );
  });

  it.each([
    ["sch", ["schedule"]],
    ["--url status --json doc", ["doctor"]],
    ["group pa", ["pause"]],
    ["help group pa", ["pause"]],
    ["completion ", ["bash", "zsh", "fish"]],
    ["run --gpus = 1 --gpu-m", ["--gpu-memory"]],
    ["run --name ", []],
    ["run -- python --g", []],
    ["--context status budget set b --per ", ["day", "week", "month"]],
    ["user add ada --role a", ["admin"]],
    ["context use ", ["local"]],
    ["nonsense ", []],
  ])("completes `slotwise %s`", async (line, words) => {
    expect(await offered(line)).toEqual(words);
  });

  it("leads to the help of an inner command", async () => {
    expect(await cliText(["help", "user", "add"], place)).toContain("--max-gpus");
  });

  it("names the shells that it knows", async () => {
    expect(await cli(["completion", "tcsh"], place)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("bash, zsh, fish"),
    });
  });

  it("works in bash, and runs nothing that was typed", async () => {
    const folder = temporaryFolder();
    writeFileSync(join(folder, "slotwise"), `#!/bin/sh\nexec "${process.execPath}" "${BUILT_CLI}" "$@"\n`, {
      mode: 0o755,
    });
    const script = `${await cliText(["completion", "bash"], place)}
      read -r -a spec < <(complete -p slotwise)
      tab() { COMP_WORDS=(slotwise "$@"); COMP_CWORD=$#; "\${spec[\${#spec[@]}-2]}"; echo "\${COMPREPLY[*]}"; }
      tab re; tab run --name '$(touch ran)' --gpu-; ls`;
    const env = { PATH: `${folder}:${process.env.PATH}` };
    expect(execFileSync("bash", ["--norc", "-c", script], { cwd: folder, env, encoding: "utf8" })).toBe(
      "results release requeue rerun restore\n--gpu-memory --gpu-type\nslotwise\n",
    );
  });
});
