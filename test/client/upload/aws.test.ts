import { execFileSync, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync, readlinkSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { describe, expect, it, onTestFinished } from "vitest";
import { awsClients } from "../../../functions/aws-clients.ts";
import { archiveKey } from "../../../shared/contract/archive.ts";
import { UPLOAD_EXIT_CODE } from "../../../shared/rules/spec/bootstrap.ts";
import { workersOf } from "../../../shared/rules/spec/effective.ts";
import { overridesOf } from "../../../shared/rules/spec/overrides.ts";
import { temporaryFolder, useLocal } from "../../support/local.ts";
import { AWKWARD_FILES, folderWith, packed } from "./folders.ts";
import { escapingArchives } from "./hostile.ts";
import { REGION, ROLE, startCredentials, startS3 } from "./s3-stand-in.ts";

const settings: any = { aws: { partition: "aws", region: REGION }, bucket: "files", outputRoot: "s3://files/outputs" };
const BUCKET_URL = `https://files.s3.${REGION}.amazonaws.com`;
// Past any version manager's shim, which is slow.
const PYTHON = execFileSync("python3", ["-c", "import sys; print(sys.executable)"], { encoding: "utf8" }).trim();

function commandOf(spec): string[] {
  const [worker] = workersOf(spec, {});
  const launch = { runId: "1", attempt: 1, worker, slots: [0], inherited: { all: {}, group: {}, slots: {} } };
  return overridesOf(settings, launch, 512).command;
}

/** Runs Batch's command as a container would, with the stand-ins' addresses in place of the bucket's and of ECS's. */
async function useContainers(role = ROLE) {
  const [s3, credentials] = [await startS3(), await startCredentials(role)];
  function start(spec, env = {}) {
    const [, ...words] = commandOf(spec).map((word) =>
      word.replace(BUCKET_URL, `${s3.origin}/files`).replace("http://169.254.170.2", credentials),
    );
    expect(words.join().match(/https?:\/\/[^:/']+/g)).toEqual(["http://127.0.0.1", "http://127.0.0.1"]);
    const child = spawn("/bin/sh", words, {
      cwd: temporaryFolder(),
      env: {
        PATH: `${dirname(PYTHON)}:/usr/bin:/bin`,
        TMPDIR: temporaryFolder(),
        AWS_CONTAINER_CREDENTIALS_RELATIVE_URI: "/role",
        ...env,
      },
    });
    onTestFinished(() => void child.kill("SIGKILL"));
    return child;
  }
  async function run(spec, env = {}) {
    const child = start(spec, env);
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
    return { code, stdout, stderr };
  }
  function store(content: Buffer, upload = createHash("sha256").update(content).digest("hex")) {
    s3.objects.set(`/files/${archiveKey(upload)}`, content);
    return upload;
  }
  return { s3, start, run, store };
}

const scheduler = (endpoint) =>
  useLocal({ wrap: (services) => ({ ...services, s3: awsClients(settings, { endpoint, credentials: ROLE }).s3 }) });

describe("on AWS", () => {
  it("a folder goes to S3 once, and the job fetches it with its own role and runs in it", async () => {
    const { s3, run } = await useContainers();
    const { client } = await scheduler(s3.origin);
    const folder = folderWith({
      ...AWKWARD_FILES,
      "src/go.sh": 'echo "$SLOTWISE_UPLOAD_DIR"; echo "$PWD $# $1" >&2; exit 7',
    });
    symlinkSync("../größe", join(folder, "src/link"));
    s3.faults.PUT.push((response) => response.writeHead(503).end());
    const { sha256: upload, sent } = await client.upload(folder);
    expect([sent, (await client.upload(folder)).sent]).toEqual([true, false]);
    expect(s3.methods).toEqual(["HEAD", "PUT", "HEAD", "PUT", "HEAD"]);

    s3.faults.GET.push((response) => response.writeHead(503).end());
    const usersOwn = { AWS_ACCESS_KEY_ID: "another", AWS_REGION: "us-west-2", TZ: "Asia/Tokyo", LC_ALL: "C" };
    const { code, stdout, stderr } = await run({ upload, cwd: "src", command: ["./go.sh", "Ref::a 'b'"] }, usersOwn);
    const copy = stdout.trim();
    expect({ code, stderr }).toEqual({ code: 7, stderr: `${copy}/src 1 Ref::a 'b'\n` });
    for (const [path, content] of Object.entries(AWKWARD_FILES))
      expect(readFileSync(join(copy, path), "utf8")).toBe(content);
    expect(readlinkSync(join(copy, "src/link"))).toBe("../größe");
  });

  it("a presigned URL takes only the content that it was made for", async () => {
    const s3 = await startS3();
    const { call } = await scheduler(s3.origin);
    const sha256 = createHash("sha256").update("right").digest("hex");
    const { put } = await call("startUpload", { body: { sha256, bytes: 5 } });
    const send = async (body, headers) => (await fetch(put.url, { method: "PUT", headers, body })).status;
    const { "content-length": _, ...checksum } = put.headers;
    expect([await send("wrong", checksum), await send("wrong", {}), await send("longer", checksum)]).toEqual([
      400, 403, 403,
    ]);
    expect(await send("right", checksum)).toBe(200);
  });

  it("the user's command takes the bootstrap's place, and so gets its signals", async () => {
    const { start, store } = await useContainers();
    const upload = store((await packed(folderWith({ a: "" }))).content);
    const child = start({ upload, shell: "trap 'exit 42' TERM; echo $$; read -r line" });
    expect(Number((await once(child.stdout, "data"))[0])).toBe(child.pid);
    child.kill("SIGTERM");
    expect((await once(child, "exit"))[0]).toBe(42);
  });

  it("the command does not start without its code, and the log says why", async () => {
    const [good, stranger] = [await useContainers(), await useContainers({ ...ROLE, secretAccessKey: "another" })];
    const { content, sha256: upload } = await packed(folderWith({ a: "" }));
    stranger.store(content);
    const spec = { upload, shell: "echo started" };
    const results = await Promise.all([
      good.run(spec),
      good.run({ ...spec, upload: good.store(content, "0".repeat(64)) }),
      good.run(spec, { PATH: temporaryFolder() }),
      stranger.run(spec),
    ]);
    expect(results).toEqual(
      [/404/, /wrong SHA-256/, /needs python3/, /403/].map((cause) => ({
        code: UPLOAD_EXIT_CODE,
        stdout: "",
        stderr: expect.stringMatching(cause),
      })),
    );
  });

  it("nothing is unpacked outside the job's folder", async () => {
    const { run, store } = await useContainers();
    const outside = temporaryFolder();
    const runs = escapingArchives(outside).map((archive) => run({ upload: store(archive), command: ["true"] }));
    for (const { stderr } of await Promise.all(runs)) expect(stderr).toContain("unsafe entry");
    expect(readdirSync(outside)).toEqual([]);
  });

  it("the bootstrap is small, and holds nothing that Batch would replace or refuse", () => {
    const command = commandOf({ upload: "0".repeat(64), command: ["true"] });
    expect(JSON.stringify(command).length).toBeLessThan(2_600);
    expect(command.filter((word) => word === "" || word.includes("Ref::"))).toEqual([]);
    expect(() => commandOf({ upload: "0".repeat(64), shell: "x".repeat(6_000) })).toThrow(
      /with what unpacks the upload/,
    );
  });
});
