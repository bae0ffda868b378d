import type { GpuList } from "../../shared/contract/api/views.ts";
import { formatSize } from "../../shared/contract/units.ts";
import type { Colour } from "../output.ts";
import { table } from "../table.ts";

type Gpu = GpuList["gpus"][number];

const COLOURS = { busy: "cyan", avoided: "red", reserved: "yellow", free: "green" } satisfies Record<string, Colour>;

function stateOf({ run, avoided, reservedFor }: Gpu): keyof typeof COLOURS {
  if (run !== null) return "busy";
  if (avoided) return "avoided";
  return reservedFor === null ? "free" : "reserved";
}

export function gpuTable(gpus: Gpu[]): string {
  return table(gpus, [
    { title: "gpu", cell: ({ index }) => index },
    { title: "type", cell: ({ type }) => type, shrinkTo: 8 },
    { title: "memory", cell: ({ memory }) => formatSize(memory) },
    { title: "state", cell: stateOf, colour: (gpu) => COLOURS[stateOf(gpu)] },
    { title: "run", cell: ({ run }) => run },
    { title: "name", cell: ({ name }) => name, shrinkTo: 8 },
    { title: "user", cell: ({ user }) => user, shrinkTo: 6 },
    { title: "reserved for", cell: ({ reservedFor }) => reservedFor },
    { title: "util", cell: ({ utilization }) => (utilization === null ? undefined : `${utilization}%`) },
    { title: "used", cell: ({ usedMemory }) => (usedMemory === null ? undefined : formatSize(usedMemory)) },
    { title: "foreign", cell: ({ foreignMemory }) => (foreignMemory ? formatSize(foreignMemory) : undefined) },
  ]);
}
