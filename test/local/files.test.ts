import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { openHome } from "../../local/home.ts";
import { createNotifications } from "../../local/notifications.ts";
import { createObjects } from "../../local/objects.ts";
import { HOST_FILES_BUCKET } from "../../shared/contract/settings.ts";
import { recordingLog, temporaryFolder } from "../support/jobs.ts";

it("gives the notify command each notification on stdin, and reports its failure", async () => {
  const file = join(temporaryFolder(), "got");
  const { log, lines } = recordingLog();
  const sns = createNotifications(`cat >'${file}'; echo no mail server >&2; exit 3`, log);
  const notification = { subject: "$(reboot) 'failed'" };
  await sns.publish({ MessageStructure: "json", Message: JSON.stringify({ default: JSON.stringify(notification) }) });
  await sns.idle();
  expect(JSON.parse(readFileSync(file, "utf8"))).toEqual(notification);
  expect(lines[0].message).toBe("the notify command failed: (exit 3) no mail server");
});

it("keeps objects inside the home folder, except for the host's own files", async () => {
  const home = temporaryFolder();
  const s3 = createObjects(home);
  await s3.putObject({ Bucket: "files", Key: "a/b", Body: "inside" });
  await s3.putObject({ Bucket: HOST_FILES_BUCKET, Key: join(home, "logs/1.log"), Body: "outside" });
  expect(["objects/files/a/b", "logs/1.log"].map((path) => readFileSync(join(home, path), "utf8"))).toEqual([
    "inside",
    "outside",
  ]);
  await expect(s3.putObject({ Bucket: "files", Key: "../../x", Body: "" })).rejects.toThrow(/is no key/);
});

it("makes a private home folder, and refuses one from a later release", async () => {
  const home = temporaryFolder();
  onTestFinished((await openHome(join(home, "new"))).close);
  expect(statSync(join(home, "new")).mode & 0o777).toBe(0o700);
  writeFileSync(join(home, "format.json"), '{"format":3}');
  await expect(openHome(home)).rejects.toThrow(/has format 3.*Upgrade/);
  await expect(openHome(join(home, "format.json/x"))).rejects.toThrow(/cannot use the home folder/);
});
