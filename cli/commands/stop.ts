import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "commander";
import { SlotwiseError } from "../../client/errors.ts";
import { readServerFile } from "../../client/home.ts";
import { tokenVariableAtHome } from "../../client/token.ts";
import { createTransport } from "../../client/transport.ts";
import { STOP_PATH } from "../../local/stop-path.ts";
import { Refusal } from "../../shared/contract/errors.ts";
import { counted, SECOND } from "../../shared/contract/units.ts";
import { invocation } from "../invocation.ts";
import { homeToServe } from "../local-only.ts";
import { report, safe } from "../output.ts";

const PATIENCE_SECONDS = 30;

export function register(program: Command): void {
  program
    .command("stop")
    .description("Stop the local scheduler; jobs keep running")
    .action(async () => {
      const home = homeToServe("stop");
      const server = readServerFile(home);
      const token = tokenVariableAtHome(home, invocation().env);
      const { status, body } = await createTransport({ home, token }).send({ method: "POST", path: STOP_PATH });
      if (token && (status === 401 || status === 403)) {
        throw new Refusal(
          "stopping the scheduler needs the role admin, and the token in SLOTWISE_TOKEN is not an admin's",
        );
      }
      if (status !== 202 && status !== 503) {
        throw new SlotwiseError(`no scheduler is running in ${home}: another program has its port.`, "unreachable");
      }
      const { jobs = 0 }: { jobs?: number } = status === 202 ? JSON.parse(body.toString()) : {};
      // The file goes last, when the home folder is free for another scheduler.
      const deadline = Date.now() + PATIENCE_SECONDS * SECOND;
      while (server && readServerFile(home)?.token === server.token) {
        if (Date.now() > deadline) throw new Error(`pid ${server.pid} has not stopped after ${PATIENCE_SECONDS} s.`);
        await sleep(20);
      }
      const left = jobs > 0 ? ` It will take up its ${counted(jobs, "job")} when it starts again.` : "";
      report({ stopped: true, pid: server?.pid, jobs }, () => `Stopped the scheduler in ${safe(home)}.${left}`);
    });
}
