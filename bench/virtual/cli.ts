import { Readable } from "node:stream";
import { runCli } from "../../cli/program.ts";
import { startGateway } from "../../local/gateway.ts";
import { inScratch } from "../measure.ts";
import type { VirtualDeployment } from "./deployment.ts";

/** What a command line prints. It runs in this process, and reaches the deployment over HTTP on loopback. */
export async function slotwise(deployment: VirtualDeployment, ...args: string[]): Promise<string> {
  const token = crypto.randomUUID();
  const handle = (event: unknown) => deployment.run(() => deployment.answer(event));
  const gateway = await startGateway({ port: 0, token, log: console, handle });
  let printed = "";
  const output = { write: (text: string) => (printed += text) };
  const status = await inScratch((home) => {
    const env = { SLOTWISE_URL: gateway.url, SLOTWISE_TOKEN: token, SLOTWISE_HOME: home };
    return runCli(args, { env, cwd: home, stdin: () => Readable.from([]), stdout: output, stderr: output });
  }).finally(() => gateway.close(Promise.resolve()));
  if (status !== 0) throw new Error(`slotwise ${args.join(" ")} exited ${status}: ${printed}`);
  return printed;
}
