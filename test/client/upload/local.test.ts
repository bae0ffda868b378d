import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { cli, cliJson, cliText } from "../../support/cli.ts";
import { type Harness, temporaryFolder, useLocal } from "../../support/local.ts";
import { folderWith } from "./folders.ts";
import { escapingArchives } from "./hostile.ts";

const list = (...path) => (existsSync(join(...path)) ? readdirSync(join(...path)) : []);
const archives = (h: Harness) => list(h.home, "objects/files/uploads/v1");

async function logOf(h: Harness, id: string) {
  await h.ended(id);
  return cliText(["logs", id], h);
}

async function ticketFor(h: Harness, content) {
  const sha256 = createHash("sha256").update(content).digest("hex");
  const { put } = await h.call("startUpload", { body: { sha256, bytes: content.length } });
  const { "content-length": _, ...headers } = put.headers;
  const send = async (body, url = put.url) => (await fetch(h.local.url + url, { method: "PUT", headers, body })).status;
  return { sha256, url: put.url, send };
}

describe("locally", () => {
  it("each job gets a fresh copy of the folder as it was at submit, which goes when the job ends", async () => {
    const h = await useLocal();
    const cwd = folderWith({ "src/go.sh": "cat note; echo spoilt >note", "src/note": "first" });
    const id = await cliText(["run", "--upload", ".", "--cwd", "src", "--hold", "--count", "2", "--", "./go.sh"], {
      ...h,
      cwd,
    });
    folderWith({ "src/note": "second" }, cwd);
    await cliText(["release", id], h);
    expect([await logOf(h, `${id}.0`), await logOf(h, `${id}.1`)]).toEqual(["first", "first"]);
    await h.until(() => list(h.home, "copies").length === 0);

    await cliText(["edit", `${id}.0`, "--upload", ".."], { ...h, cwd: join(cwd, "src") });
    await cliText(["edit", `${id}.0`, "--cwd", "src/"], h);
    await cliText(["rerun", "--force", `${id}.0`], h);
    expect(await logOf(h, `${id}.0`)).toMatch(/second$/);
    expect(readFileSync(join(cwd, "src/note"), "utf8")).toBe("second");
  });

  it("a live job keeps its copy through a restart, and one that a crash left goes", async () => {
    const h = await useLocal();
    const gate = h.gate();
    const { sha256: upload } = await h.client.upload(folderWith({ note: "kept" }));
    const id = await h.submit({ upload, shell: `(${gate.shell}); cat note` });
    await gate.reached();
    await h.restart({}, () => folderWith({ "copies/ended-0.abcdef/note": "" }, h.home));
    await h.until(() => list(h.home, "copies").length === 1);
    gate.open();
    expect(await logOf(h, id)).toBe("kept");
  });

  it("files name folders from their own, and steps, tasks and schedules inherit the upload", async () => {
    const h = await useLocal();
    const project = folderWith({
      "code/sub/note": "code",
      "other/note": "other",
      "pipeline.yaml": "upload: ./code\nsteps: {a: {cwd: sub, shell: cat note}, b: {upload: other, shell: cat note}}",
      "apply.yaml": `tasks: {sent: {upload: code, shell: cat note}, here: {cwd: code, shell: ls}}
schedules: {nightly: {every: 1d, task: sent, cwd: sub}}`,
    });
    const apply = (...flags) => cliJson(["apply", join(project, "apply.yaml"), ...flags], h);
    await apply("--dry-run");
    const { spec } = await cliJson(["run", "--dry-run", "--file", join(project, "pipeline.yaml")], h);
    expect(archives(h)).toEqual([]);

    const id = await cliText(["run", "--file", join(project, "pipeline.yaml")], h);
    expect([await logOf(h, `${id}.a`), await logOf(h, `${id}.b`)]).toEqual(["code", "other"]);
    await apply();
    expect((await apply()).changes.map(({ outcome }) => outcome)).toEqual(Array(3).fill("unchanged"));
    expect((await h.client.tasks.get("here")).spec.cwd).toBe(join(project, "code"));
    expect(await cliText(["--json", "schedule", "show", "nightly"], h)).toContain('"cwd": "sub"');
    expect(await logOf(h, await cliText(["run", "--task", "sent", "--cwd", "sub"], h))).toBe("code");

    const here = { ...h, cwd: project };
    expect((await cliJson(["task", "add", "t", "--upload", "code", "--", "ls"], here)).spec.upload).toBe(spec.upload);
    await cliText(["schedule", "add", "s", "--every", "1d", "--task", "here", "--upload", "code"], here);
    expect(await cliText(["--json", "schedule", "show", "s"], h)).toContain(spec.upload);
    expect(archives(h)).toHaveLength(2);
  });

  it("a terminal sees the progress, and the scheduler's own folder is left out", async () => {
    const h = await useLocal();
    const cwd = folderWith({ a: "" }, h.scratch);
    const run = (columns?) => cli(["run", "--hold", "--upload", ".", "--", "true"], { ...h, cwd, columns });
    expect((await run(80)).stderr).toMatch(/Packing.*Sending.*100%.*Uploaded: .*\(1 file, /s);
    expect((await run(80)).stderr).toMatch(/^[^S]*Already uploaded/);
    expect(await run()).toEqual({ status: 0, stdout: "3\n", stderr: "" });
  });

  it("an archive that is not stored, a missing folder and a cwd outside the upload are refused", async () => {
    const h = await useLocal();
    const held = await h.submit({ shell: "true", hold: true });
    const unknown = ["--upload", "0".repeat(64), "--shell", "true"];
    for (const verb of [["run"], ["task", "add", "t"], ["edit", held]]) {
      expect((await cli([...verb, ...unknown], h)).stderr).toMatch(/--upload .*: the archive 0+ is not stored/);
    }
    const refusal = async (...flags) =>
      (await cli(["run", ...flags, "--", "true"], { ...h, cwd: folderWith({ a: "" }) })).stderr;
    expect(await refusal("--upload", "nowhere")).toMatch(/cannot upload .*nowhere: there is no such folder/);
    expect(await refusal("--upload", "")).toMatch(/--upload is empty/);
    expect(await refusal("--upload", ".", "--cwd", "a/../..")).toMatch(/leads out of the uploaded folder/);
  });

  it("the store takes only signed requests, and only content that matches its name", async () => {
    const h = await useLocal();
    const { sha256, url, send } = await ticketFor(h, "right");
    const otherName = url.replace(sha256, "0".repeat(64));
    expect([await send("wrong"), await send("longer"), await send("right", otherName)]).toEqual([400, 403, 403]);
    expect(await send("right", url.split("?")[0])).toBe(403);
    expect([...archives(h), ...list(h.home, "objects/.incoming")]).toEqual([]);
    expect(await send("right")).toBe(200);
  });

  it("nothing is unpacked outside the job's folder", async () => {
    const h = await useLocal();
    const outside = temporaryFolder();
    for (const archive of escapingArchives(outside)) {
      const { sha256: upload, send } = await ticketFor(h, archive);
      expect(await send(archive)).toBe(200);
      await h.ended(await h.submit({ upload, command: ["true"] }));
    }
    expect(readdirSync(outside)).toEqual([]);
  });
});
