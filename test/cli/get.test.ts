import { createHash, randomBytes } from "node:crypto";
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import { copyOutputs } from "../../client/download/copy.ts";
import { bounds } from "../../shared/contract/bounds.ts";
import { cli, cliJson } from "../support/cli.ts";
import { type Harness, startHarness, temporaryFolder } from "../support/local.ts";

let h: Harness;
beforeAll(async () => {
  h = await startHarness();
});
afterAll(() => h.close());

async function leaving(shell: string): Promise<string> {
  const id = await h.submit({ shell: `set -e; cd "$SLOTWISE_OUTPUT_DIR"; ${shell}` });
  expect((await h.ended(id)).status).toBe("succeeded");
  return id;
}
const digest = (path: string) => createHash("sha256").update(readFileSync(path)).digest("hex");

it("copies files of any size and name, with progress, and sends nothing twice", async () => {
  const cwd = temporaryFolder();
  const large = join(h.scratch, "large");
  writeFileSync(large, randomBytes(bounds.outputPieceBytes + 5));
  const odd = "a+b &%20?#größer\n";
  const id = await leaving(
    `mkdir -p step/empty; cp ${large} step/model; echo 1 >'${odd}'; : >none; chmod +x none; ln -s "$SLOTWISE_OUTPUT_DIR/step" latest`,
  );
  const first = await cli(["get", id], { home: h.home, cwd, columns: 80 });
  expect(first).toMatchObject({ status: 0, stdout: `Copied 3 files (4 MB) to ${join(cwd, id)}.\n` });
  expect(first.stderr).toContain("Copying 4 MB: 100%");
  expect(digest(join(cwd, id, "latest/model"))).toBe(digest(large));
  expect(readlinkSync(join(cwd, id, "latest"))).toBe("step");
  expect(readFileSync(join(cwd, id, odd), "utf8")).toBe("1\n");
  expect(statSync(join(cwd, id, "none")).mode & 0o100).toBe(0o100);
  expect(readdirSync(join(cwd, id, "step"))).toEqual(["empty", "model"]);
  expect(await cliJson(["get", id], { home: h.home, cwd })).toMatchObject({ files: 0, unchanged: 3, failed: [] });
});

it("neither reads nor writes through a link, and leaves out what is no plain file", async () => {
  const [outside, target] = [temporaryFolder(), temporaryFolder()];
  writeFileSync(join(outside, "private"), "mine");
  const links = `ln -s ${outside} out; ln -s ../.. up; ln -s . here; ln -s here/.. chained`;
  const id = await leaving(`${links}; mkfifo pipe; mkdir sub; echo job >sub/new; echo job >file`);
  symlinkSync(outside, join(target, "sub"));
  symlinkSync(join(outside, "private"), join(target, "file"));

  const { status, stdout } = await cli(["get", id, target, "--json"], { home: h.home });
  const { skipped, failed } = JSON.parse(stdout);
  expect(status).toBe(1);
  expect(skipped.map(({ path }) => path)).toEqual(["chained", "out", "up", "pipe"]);
  expect(failed.map(({ path }) => path)).toEqual(["sub", "sub/new"]);
  expect(readdirSync(target)).toEqual(["file", "here", "sub"]);
  expect([readdirSync(outside), readFileSync(join(outside, "private"), "utf8")]).toEqual([["private"], "mine"]);
  expect(readFileSync(join(target, "file"), "utf8")).toBe("job\n");

  const read = (path) => h.call("readOutput", { params: { id }, query: { path } });
  for (const path of ["out/private", "pipe", "sub"]) await expect(read(path)).rejects.toThrow("there is no file");
  await expect(read("../../server.json")).rejects.toThrow("expected a path inside");
});

it("does not list a folder that its job replaced by a link", async () => {
  const id = await leaving(`cd ..; rmdir "$SLOTWISE_OUTPUT_DIR"; ln -s ${h.scratch} "$SLOTWISE_OUTPUT_DIR"`);
  await expect(h.client.outputs.list(id)).rejects.toThrow("replaced by a link");
});

it("trusts no name in a list, and keeps no file that changed between its pieces", async () => {
  const around = temporaryFolder();
  const [bytes, modifiedAt] = [bounds.outputPieceBytes + 1, new Date().toISOString()];
  const paths = ["../escaped", join(around, "absolute"), "a/../../escaped", "changing"];
  const entries = paths.map((path) => ({ path, kind: "file" as const, bytes, modifiedAt, executable: false }));
  const read = async (_, offset) => {
    const data = Buffer.alloc(offset ? 1 : bytes - 1).toString("base64");
    return { data, bytes, modifiedAt, version: String(offset) };
  };
  const { failed } = await copyOutputs(entries, read, join(around, "target"), undefined);
  expect(failed.map(({ reason }) => /leads out|changed/.exec(reason)?.[0])).toEqual([
    ...Array(3).fill("leads out"),
    "changed",
  ]);
  expect(readdirSync(around, { recursive: true })).toEqual(["target"]);
});

it("gives each entry once, whatever the size of a page", async () => {
  const id = await h.submit({ command: ["true"], hold: true });
  expect(await cli(["get", id], { home: h.home })).toMatchObject({ status: 0, stdout: `${id} has no output files.\n` });
  expect(existsSync(join(h.home, id))).toBe(false);
  const all = ["a", "a/b", "a/b/c", "a/d", "a.b", "a.b/a", "b"];
  for (const path of all) mkdirSync(join(h.home, "output", id, path), { recursive: true });
  for (const limit of [1, 2, 7]) {
    const seen = [];
    let cursor: string | undefined;
    do {
      const page = await h.call("listOutputs", { params: { id }, query: { cursor, limit } });
      seen.push(...page.entries.map(({ path }) => path));
      cursor = page.cursor ?? undefined;
    } while (cursor);
    expect(seen).toEqual(all);
  }
  expect(await cli(["get", "999"], { home: h.home })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("no run 999"),
  });
});
