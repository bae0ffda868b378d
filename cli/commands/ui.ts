import type { Command } from "commander";
import { integer } from "../../shared/contract/schema/fields.ts";
import { connect } from "../connect.ts";
import { examples } from "../help.ts";
import { invocation } from "../invocation.ts";
import { note, print, wantsJson, warn } from "../output.ts";
import { openBrowser } from "../ui/open-browser.ts";
import { startDashboard } from "../ui/server.ts";
import { parser } from "../values.ts";

export function register(program: Command): void {
  program
    .command("ui")
    .description("Open the dashboard in a browser")
    .option("--port <port>", "On loopback (default: a free one)", parser("--port", integer(0, 65_535)))
    .option("--no-open", "Only print the link")
    .addHelpText("after", examples("ui", "ui --port 8470 --no-open"))
    .action(async ({ port, open }: { port?: number; open: boolean }) => {
      const client = connect();
      // A wrong URL or missing credentials are better told here than in the page.
      await client.info();
      const { url, link, close } = await startDashboard(client.transport, port);
      const stopped = new Promise((resolve) => {
        for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, resolve);
      });
      try {
        const onFailure = () => warn("no browser could be opened. Open the link yourself.");
        if (open) process.once("exit", openBrowser(link, invocation().env, onFailure));
        print(wantsJson() ? JSON.stringify({ status: "ready", url, link }) : `The dashboard is at ${link}`);
        note("Whoever has this link can act as you. Ctrl-C closes it.");
        await stopped;
      } finally {
        close();
      }
    });
}
