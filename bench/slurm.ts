import { type ChildProcess, execFileSync, spawn, spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { hostname, userInfo } from "node:os";
import { join } from "node:path";
import { freePort } from "../local/batch/ports.ts";
import { until } from "./measure.ts";
import { end, type Scheduler, versionOf } from "./schedulers.ts";

const CPUS = 4;
/** Debian keeps the daemons there, which a user's PATH lacks. */
const PATH = `${process.env.PATH}:/usr/sbin`;

/** One node on loopback, with Slurm's default scheduling. */
async function configuration(folder: string): Promise<string> {
  const [host, { username }] = [hostname().split(".")[0], userInfo()];
  const port = await freePort(() => false);
  return `ClusterName=bench
SlurmctldHost=${host}(127.0.0.1)
SlurmctldPort=${port}
SlurmdPort=${await freePort((other) => other === port)}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=${username}
SlurmdUser=${username}
AuthInfo=socket=${folder}/munge
StateSaveLocation=${folder}/state
SlurmdSpoolDir=${folder}/spool
SlurmctldPidFile=${folder}/slurmctld.pid
SlurmdPidFile=${folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName=${host} NodeAddr=127.0.0.1 CPUs=${CPUS}
PartitionName=bench Nodes=ALL Default=YES State=DOWN
`;
}

export const slurm: Scheduler = {
  name: "Slurm",
  rounds: 1,
  version() {
    const installed = (program: string): boolean => PATH.split(":").some((folder) => existsSync(join(folder, program)));
    return ["munged", "slurmctld", "slurmd", "sbatch"].every(installed)
      ? versionOf("env", `PATH=${PATH}`, "slurmd", "-V")
      : undefined;
  },
  async start(folder) {
    const env = { ...process.env, PATH, SLURM_CONF: join(folder, "slurm.conf") };
    const run = (program: string, ...args: string[]): string =>
      execFileSync(program, args, { env, cwd: folder, encoding: "utf8" });
    const daemons: ChildProcess[] = [];
    const launch = (program: string, ...args: string[]): unknown =>
      daemons.unshift(spawn(program, args, { env, stdio: "ignore" }));
    const endDaemons = async (): Promise<void> => {
      for (const daemon of daemons) await end(daemon);
    };
    const ready = (check: () => boolean): Promise<void> =>
      until(() => {
        const dead = daemons.find((daemon) => daemon.exitCode !== null);
        if (dead) throw new Error(`${dead.spawnfile} exited with ${dead.exitCode}`);
        return check();
      }, 100);

    for (const part of ["state", "spool"]) mkdirSync(join(folder, part));
    writeFileSync(env.SLURM_CONF, await configuration(folder));
    writeFileSync(join(folder, "munge.key"), randomBytes(128), { mode: 0o600 });
    try {
      const files = ["key", "pid", "seed"].map((kind) => `--${kind}-file=${folder}/munge.${kind}`);
      // Without --force it wants a folder that every user can enter.
      launch("munged", "--foreground", "--force", `--socket=${folder}/munge`, ...files);
      await ready(() => existsSync(join(folder, "munge")));
      launch("slurmctld", "-D");
      launch("slurmd", "-D");
      await ready(() => spawnSync("sinfo", ["-h", "-o", "%t"], { env, encoding: "utf8" }).stdout.trim() === "idle");
    } catch (error) {
      await endDaemons();
      throw error;
    }
    return {
      async add(shell, count) {
        for (let added = 0; added < count; added++) run("sbatch", "-Q", "--wrap", shell);
      },
      async open(slots) {
        // Each job takes one CPU.
        run("scontrol", "update", "PartitionName=bench", `MaxCPUsPerNode=${slots}`, "State=UP");
      },
      async stop() {
        run("scancel", "--partition=bench");
        await ready(() => run("squeue", "-h") === "").finally(endDaemons);
      },
    };
  },
};
