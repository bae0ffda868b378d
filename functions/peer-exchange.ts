import { type Agent, request as httpRequest, type IncomingMessage } from "node:http";
import { request as httpsRequest } from "node:https";
import type { Readable } from "node:stream";
import { messageOf } from "../shared/contract/errors.ts";
import { SECOND } from "../shared/contract/units.ts";
import { tlsFault } from "../shared/rules/peers/tls-fault.ts";

export interface Exchange {
  url: URL;
  method: string;
  headers: Record<string, string>;
  body?: string | Readable;
  /** Without one, the connection is used once. */
  agent?: Agent;
  ca?: string;
  /** The time that it has, besides what it earns by moving bytes. */
  milliseconds: number;
  mostBytes: number;
}

export class NoAnswerInTime extends Error {}

/** A connection that was kept open turned out to be closed. */
export class StaleConnection extends Error {}

/** A large answer gets longer, as long as it comes at this rate. So does an archive, which may go up a slower line. */
const BYTES_PER_MILLISECOND = { answer: 400, archive: 50 };
const LONGEST_STALL = 30 * SECOND;

const FAULTS: Record<string, string> = {
  ECONNREFUSED: "nothing listens there",
  ECONNRESET: "the connection was cut",
  EPIPE: "the connection was cut",
  ENOTFOUND: "its host name is unknown",
  EAI_AGAIN: "its host name could not be looked up",
  EHOSTUNREACH: "there is no route to it",
  ENETUNREACH: "there is no route to it",
};

/** One request and its answer, bounded in time and size. It follows no redirect, and its errors quote no header. */
export async function exchange(asked: Exchange): Promise<{ status: number; body: string }> {
  const { url, method, headers, body, agent = false, ca, milliseconds, mostBytes } = asked;
  const open = url.protocol === "https:" ? httpsRequest : httpRequest;
  // Said outright, or NODE_TLS_REJECT_UNAUTHORIZED would switch it off.
  const request = open(url, { method, headers, agent, ca, rejectUnauthorized: true });
  const chunks: Buffer[] = [];
  let [sent, received, movedAt] = [0, 0, performance.now()];
  let timer: NodeJS.Timeout | undefined;
  try {
    return await new Promise((resolve, reject) => {
      const began = movedAt;
      const watch = (): void => {
        const earned = sent / BYTES_PER_MILLISECOND.archive + received / BYTES_PER_MILLISECOND.answer;
        const left = Math.min(began + milliseconds + earned, movedAt + LONGEST_STALL) - performance.now();
        if (left > 0) timer = setTimeout(watch, left);
        else reject(new NoAnswerInTime(`${url.origin} did not answer in time`));
      };
      const fail = (error: NodeJS.ErrnoException): void => {
        const why = tlsFault(error) ?? FAULTS[error.code ?? ""] ?? (messageOf(error) || error.code);
        const isStale = request.reusedSocket && ["ECONNRESET", "EPIPE"].includes(error.code ?? "");
        reject(new (isStale ? StaleConnection : Error)(`cannot reach ${url.origin}: ${why}`));
      };
      const read = (response: IncomingMessage): void => {
        response.on("error", fail).on("data", (chunk: Buffer) => {
          [received, movedAt] = [received + chunk.length, performance.now()];
          if (received <= mostBytes) chunks.push(chunk);
          else reject(new Error(`${url.origin} answered with more than ${mostBytes} bytes`));
        });
        response.on("end", () => resolve({ status: response.statusCode ?? 0, body: Buffer.concat(chunks).toString() }));
      };
      watch();
      request.on("error", fail).on("response", read);
      if (typeof body !== "object") return void request.end(body);
      body.on("error", reject).pipe(request);
      body.on("data", (chunk: Buffer) => {
        [sent, movedAt] = [sent + chunk.length, performance.now()];
      });
    });
  } catch (error) {
    request.destroy();
    throw error;
  } finally {
    clearTimeout(timer);
    if (!request.writableFinished) request.destroy();
    if (typeof body === "object") body.destroy();
  }
}
