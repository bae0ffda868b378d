import { type Agent, request as httpRequest, type IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import type { Headers } from "../shared/contract/api/signer.ts";
import { messageOf } from "../shared/contract/errors.ts";
import type { Call } from "./call.ts";
import { SlotwiseError } from "./errors.ts";
import { defaultHome, readServerFile } from "./home.ts";
import type { Transport, TransportOptions } from "./transport.ts";
import type { Archive } from "./upload/pack.ts";

export interface UploadProgress {
  stage: "packing" | "sending";
  bytes: number;
  total: number;
}

export interface UploadOptions {
  /** Only work out the archive's name. */
  dryRun?: boolean;
  /** Files and folders to leave out, such as those that hold tokens. */
  except?: string[];
  onProgress?(progress: UploadProgress): void;
}

export interface Upload {
  /** What a spec's `upload` takes. */
  sha256: string;
  bytes: number;
  files: number;
  /** False if the scheduler had it already, and in a dry run. */
  sent: boolean;
}

const TRIES = 4;
const FIRST_PAUSE_MILLISECONDS = 250;
const SILENCE_MILLISECONDS = 60_000;
const CHUNK_BYTES = 256 * 1024;

export function uploadMethods(call: Call, transport: Transport, options: TransportOptions) {
  const env = options.env ?? process.env;
  const home = options.home ?? defaultHome(env);
  const apiUrl = () => (transport.local ? readServerFile(home)?.url : (options.url ?? env.SLOTWISE_URL)?.trim());

  /** Each try asks anew, since the last one may have arrived after all, or its URL may have expired. */
  async function store(archive: Archive, onProgress: UploadOptions["onProgress"]): Promise<boolean> {
    const { sha256, bytes: total } = archive;
    const onSent = (bytes: number) => onProgress?.({ stage: "sending", bytes, total });
    for (let attempt = 1; ; attempt++) {
      const { put } = await call("startUpload", { body: { sha256, bytes: total }, key: sha256 });
      if (!put) return attempt > 1;
      // A local scheduler takes the archive itself, at a relative URL.
      const route = URL.canParse(put.url) ? {} : { agent: await options.tunnel, ca: options.ca };
      const failure = await send(new URL(put.url, apiUrl()), put.headers, chunksOf(archive, onSent), route);
      if (!failure) return true;
      if (failure.kind !== "unreachable" || attempt === TRIES) throw failure;
      await sleep(FIRST_PAUSE_MILLISECONDS * 2 ** (attempt - 1));
    }
  }

  return {
    /** Packs a folder without what git would ignore, and sends it unless the scheduler has it. */
    async upload(folder: string, { dryRun, except = [], onProgress }: UploadOptions = {}): Promise<Upload> {
      const { packFolder } = await import("./upload/pack.ts");
      const archive = await packFolder(folder, {
        // The home folder holds the scheduler's token, and every earlier upload.
        except: [home, ...except],
        onProgress: (bytes, total) => onProgress?.({ stage: "packing", bytes, total }),
      }).catch((cause) => {
        throw new SlotwiseError(`cannot upload ${folder}: ${messageOf(cause)}`, "refused", { cause });
      });
      const { file, ...upload } = archive;
      try {
        return { ...upload, sent: !dryRun && (await store(archive, onProgress)) };
      } finally {
        await file.close();
      }
    },
  };
}

async function* chunksOf({ file, bytes }: Archive, onSent: (bytes: number) => void): AsyncIterable<Buffer> {
  for (let position = 0; position < bytes; position += CHUNK_BYTES) {
    const { buffer, bytesRead } = await file.read({ buffer: Buffer.allocUnsafe(CHUNK_BYTES), position });
    yield buffer.subarray(0, bytesRead);
    onSent(position + bytesRead);
  }
}

/** Resolves with what went wrong, if anything did. The URL's query is a credential, so no message has it. */
async function send(
  url: URL,
  headers: Headers,
  body: AsyncIterable<Buffer>,
  { agent, ca }: { agent?: Agent; ca?: string },
): Promise<SlotwiseError | undefined> {
  const open = url.protocol === "https:" ? (await import("node:https")).request : httpRequest;
  const request = open(url, { method: "PUT", headers, timeout: SILENCE_MILLISECONDS, agent: agent ?? false, ca });
  try {
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request.on("response", resolve).on("error", reject);
      request.on("timeout", () => request.destroy(new Error("it did not answer in time")));
      pipeline(body, request).catch(reject);
    });
    const [status = 0, answer] = [response.statusCode, await text(response)];
    if (status < 300) return undefined;
    const said = /(?:<Message>|"detail":")(.*?)(?:<\/Message>|"\})/.exec(answer)?.[1] ?? `HTTP ${status}`;
    const passing = [500, 502, 503, 504].includes(status) || answer.includes("<Code>RequestTimeout<");
    const kind = passing ? "unreachable" : status >= 500 ? "failed" : "refused";
    return new SlotwiseError(`${url.origin} did not take the upload: ${said}`, kind, { status });
  } catch (cause) {
    return new SlotwiseError(`cannot send the upload to ${url.origin}: ${messageOf(cause)}`, "unreachable", { cause });
  } finally {
    request.destroy();
  }
}
