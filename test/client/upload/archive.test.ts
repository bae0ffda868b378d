import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { listFolder } from "../../../client/upload/listing.ts";
import { temporaryFolder } from "../../support/jobs.ts";
import { AWKWARD_FILES, folderWith, packed } from "./folders.ts";

const filesIn = async (folder) =>
  (await listFolder(folder)).flatMap(({ path }) => (path.endsWith("/") ? [] : path)).sort();

describe("an archive", () => {
  it("is named by names, contents and the executable bit alone", async () => {
    const files = { "train.py": "print(1)\n", "lib/größe.py": "", "run.sh": "true\n" };
    const other = folderWith(Object.fromEntries(Object.entries(files).reverse()));
    fs.utimesSync(join(other, "train.py"), 1, 1);
    fs.chmodSync(join(other, "train.py"), 0o600);
    const { sha256 } = await packed(folderWith(files));
    // Pinned, so that a new Node or tar cannot change the names unnoticed.
    expect(sha256).toBe("5d3a60c0703458cde1c6dc059dae20e84b08685769fc5e4731a8078130773b1d");
    expect((await packed(other)).sha256).toBe(sha256);
    fs.chmodSync(join(other, "run.sh"), 0o644);
    expect((await packed(other)).sha256).not.toBe(sha256);
  });

  it("unpacks with tar to the same files, with links as links and without pipes", async () => {
    const folder = folderWith(AWKWARD_FILES);
    const outside = folderWith({ [`${"far/".repeat(30)}key`]: "private text" });
    const target = join(outside, "far/".repeat(30));
    fs.symlinkSync(target, join(folder, "link"));
    execFileSync("mkfifo", [join(folder, "pipe")]);
    const [{ content }, copy] = [await packed(folder), temporaryFolder()];
    execFileSync("tar", ["-xmf", "-", "-C", copy], { input: content });
    for (const [path, text] of Object.entries(AWKWARD_FILES))
      expect(fs.readFileSync(join(copy, path), "utf8")).toBe(text);
    expect(fs.readlinkSync(join(copy, "link"))).toBe(target);
    expect(fs.existsSync(join(copy, "pipe"))).toBe(false);
    expect(content.includes("private text")).toBe(false);
  });

  it("leaves out what git does, also from a folder within the repository", async () => {
    const names = [
      "a.py",
      "a.log",
      "keep.log",
      "A.LOG",
      "top",
      "logs/x",
      "logs/x.log",
      "data/a",
      "data/keep",
      "#x",
      "b ",
    ];
    const folder = folderWith({
      ...Object.fromEntries(["", "a/", "a/b/", "[c]/"].flatMap((at) => names.map((name) => [at + name, ""]))),
      ".gitignore":
        "\ufeff*.log\r\n!keep.log\r\n/top\r\nlogs/\r\n# a.py\r\n\\#x\r\ndata/*\r\n!data/keep\r\na/**/a.py  \r\n",
      "a/.gitignore": "!logs/\n!/a.log\nb/top\n",
      "a/b/.gitignore": "keep.log\n!a.py",
      "[c]/.gitignore": "!logs\n",
    });
    const env = { PATH: process.env.PATH, HOME: folder, GIT_CONFIG_NOSYSTEM: "1" };
    const git = (at, ...args) =>
      execFileSync("git", args, { cwd: join(folder, at), env, encoding: "utf8", stdio: "pipe" });
    const withoutGit = await filesIn(folder);
    git("", "init");
    const byGit = (at) => git(at, "ls-files", "-oz", "--exclude-standard").split("\0").filter(Boolean).sort();
    expect(withoutGit).toEqual(byGit(""));
    folderWith({ ".git/info/exclude": "b\\ \n" }, folder);
    for (const at of ["", "a", "a/b"]) expect(await filesIn(join(folder, at)), at).toEqual(byGit(at));
    expect(await filesIn(join(folder, "logs")), "an ignored folder that is asked for").toEqual(["x"]);
  });

  it("applies only its own rules within a submodule", async () => {
    const folder = folderWith({ ".gitignore": "*.json", "a.json": "", "lib/.git": "gitdir: ..", "lib/a.json": "" });
    expect(await filesIn(folder)).toEqual([".gitignore", "lib/a.json"]);
  });

  it("reads a .gitignore that was saved as UTF-16", async () => {
    const folder = folderWith({ ".gitignore": Buffer.from("\ufeff.env\r\n", "utf16le"), ".env": "" });
    expect(await filesIn(folder)).toEqual([".gitignore"]);
  });
});

describe("packing refuses", () => {
  it("too many bytes or files before it reads any, and names the largest parts", async () => {
    const folder = folderWith({ "runs/1/model.pt": "", "runs/note": "", "data/a": "", "data/b": "", "train.py": "" });
    for (const [path, gigabytes] of Object.entries({ "runs/1/model.pt": 300, "data/a": 2, "data/b": 2 })) {
      fs.truncateSync(join(folder, path), gigabytes * 1024 ** 3);
    }
    await expect(packed(folder)).rejects.toThrow(
      /304 GB, over the size limit of 512 MB.*"runs\/1\/model.pt" \(300 GB\), "data\/" \(4 GB\)/,
    );
    await expect(listFolder(folder, undefined, 3)).rejects.toThrow(/more than 3 files.*"data\/" \(3\)/);
  });

  it.each([
    ["grows as it is read", (at) => fs.appendFileSync(at("a"), "more"), "a"],
    ["shrinks as it is read", (at) => fs.truncateSync(at("a")), "a"],
    ["is rewritten before its turn", (at) => fs.writeFileSync(at("b"), "2"), "b"],
    ["is removed", (at) => fs.rmSync(at("b")), "b"],
    ["becomes a link", (at) => [fs.rmSync(at("b")), fs.symlinkSync(at("a"), at("b"))], "b"],
  ])("a file that %s", async (_, change, name) => {
    const folder = folderWith({ a: Buffer.alloc(2 * 1024 ** 2), b: "1" });
    fs.utimesSync(join(folder, "b"), 1, 1);
    const changes = [change];
    const onProgress = () => changes.pop()?.((path) => join(folder, path));
    await expect(packed(folder, { onProgress })).rejects.toThrow(`"${name}" changed while it was packed`);
  });

  it("what is no folder, or has nothing to send", async () => {
    const folder = folderWith({ ".gitignore": "*", a: "" });
    await expect(packed(folder)).rejects.toThrow(/it has no files/);
    await expect(packed(join(folder, "a"))).rejects.toThrow(/not a folder/);
    await expect(packed(join(folder, "b"))).rejects.toThrow(/no such folder/);
  });
});
