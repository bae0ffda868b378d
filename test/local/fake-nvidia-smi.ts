import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { temporaryFolder } from "../support/jobs.ts";

type Field = number | string;

/** A stand-in that answers as `nvidia-smi --format=csv,noheader,nounits` does. */
export function fakeNvidiaSmi() {
  const folder = temporaryFolder();
  const file = join(folder, "answer");
  writeFileSync(join(folder, "nvidia-smi"), `#!/bin/sh\n. '${file}'\n`, { mode: 0o755 });
  // Replaced whole, because a poll may come at any time.
  const script = (text: string) => {
    writeFileSync(`${file}.new`, text);
    renameSync(`${file}.new`, file);
  };
  const print = (rows: Field[][]) => rows.map((row) => `echo '${row.join(", ")}'; `).join("");
  return {
    PATH: `${folder}:${process.env.PATH}`,
    script,
    /** Each card's memory in use, and each process as its card, id and memory. */
    show(used: Field[], processes: Field[][] = [], utilization: Field = 37) {
      const cards = print(used.map((memory, index) => [index, `GPU-${index}abc`, memory, utilization]));
      const apps = print(processes.map(([index, ...rest]) => [`GPU-${index}abc`, ...rest]));
      script(`case $1 in
        --query-gpu=index,uuid,memory.used,utilization.gpu) ${cards} ;;
        --query-compute-apps=gpu_uuid,pid,used_memory) ${apps} ;;
        *) exit 2 ;;
      esac`);
    },
  };
}
