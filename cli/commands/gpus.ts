import type { Command } from "commander";
import { connect } from "../connect.ts";
import { examples } from "../help.ts";
import { report } from "../output.ts";
import { gpuTable } from "../views/gpus.ts";

const NONE = "This scheduler has no GPUs. It takes those that nvidia-smi lists, or those of `slotwise serve --gpus`.";

export function register(program: Command): void {
  program
    .command("gpus")
    .description("List the local scheduler's cards: who has each, and what nvidia-smi sees on it")
    .addHelpText("after", examples("gpus", "gpus --json"))
    .action(async () => {
      const gpus = await connect().gpus.list();
      report({ gpus }, () => gpuTable(gpus) || NONE);
    });
}
