import { randomUUID } from "node:crypto";
import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import { dirname, isAbsolute, join, sep } from "node:path";
import { quote } from "../shared/errors.ts";
import type { S3Service } from "../shared/services.ts";
import { HOST_FILES_BUCKET } from "../shared/settings.ts";
import { serviceError } from "./service-error.ts";

/** S3 as files. An object appears whole or not at all. */
export function createObjects(home: string): S3Service {
  const root = join(home, "objects");
  return {
    async putObject({ Bucket = "", Key = "", Body }) {
      const onHost = Bucket === HOST_FILES_BUCKET;
      const file = onHost ? Key : join(root, Bucket, Key);
      if (onHost ? !isAbsolute(file) : !file.startsWith(root + sep)) {
        throw serviceError("InvalidRequest", `${quote(Key)} is no key of bucket ${quote(Bucket)}`);
      }
      await mkdir(dirname(file), { recursive: true });
      const draft = join(dirname(file), `.${randomUUID()}`);
      try {
        await writeFile(draft, Body);
        await rename(draft, file);
      } catch (error) {
        await rm(draft, { force: true });
        throw error;
      }
      return {};
    },
  };
}
