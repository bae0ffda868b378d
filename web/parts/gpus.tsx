import type { VNode } from "preact";
import { Link } from "wouter-preact";
import type { GpuList } from "../../shared/contract/api/views.ts";
import { formatSize } from "../../shared/contract/units.ts";
import { useInfo, usePolled } from "../api/queries.ts";
import { percent } from "../format.ts";
import { runPath } from "../navigation.ts";
import { Card } from "./layout.tsx";
import { Loaded } from "./states.tsx";
import { Badge, type GpuState, toneOf } from "./status.tsx";

type Gpu = GpuList["gpus"][number];

/** The cards of a local scheduler. On AWS, and on a machine without any, there is nothing to draw. */
export function Gpus(): VNode | null {
  const isLocal = useInfo().data?.hostProcesses === true;
  const query = usePolled("listGpus", {}, { enabled: isLocal, slowness: (data) => (data?.gpus.length === 0 ? 30 : 1) });
  const gpus = query.data?.gpus ?? [];
  if (gpus.length === 0) return null;
  const busy = gpus.filter(({ run }) => run !== null).length;
  return (
    <Card title="GPUs" tools={<span class="muted">{`${busy} of ${gpus.length} in use`}</span>}>
      <Loaded query={query}>
        {() => (
          <ul class="gpus">
            {gpus.map((gpu) => (
              <Tile key={gpu.index} gpu={gpu} />
            ))}
          </ul>
        )}
      </Loaded>
    </Card>
  );
}

function stateOf({ run, avoided, reservedFor }: Gpu): GpuState {
  if (run !== null) return "busy";
  if (avoided) return "avoided";
  return reservedFor === null ? "free" : "reserved";
}

function Tile({ gpu }: { gpu: Gpu }): VNode {
  const { index, type, memory, run, name, user, reservedFor, avoided, usedMemory } = gpu;
  return (
    <li class={toneOf(stateOf(gpu))} aria-label={`GPU ${index}`}>
      <div class="line">
        <strong>GPU {index}</strong>
        <span class="muted cut">{[type, formatSize(memory)].filter(Boolean).join(" · ")}</span>
        <Badge status={stateOf(gpu)} />
      </div>
      {run !== null && (
        <div class="line">
          <Link class="cut" href={runPath(run)} title={name ?? undefined}>
            <b>{run}</b> <bdi>{name}</bdi>
          </Link>
          <bdi class="muted">{user}</bdi>
        </div>
      )}
      {reservedFor !== null && (
        <Link class="reserved-for tone-kept" href={runPath(reservedFor)}>
          Reserved for {reservedFor}
        </Link>
      )}
      {avoided && <span class="muted">Left alone while other programs use it</span>}
      {usedMemory !== null && <Reading gpu={gpu} used={usedMemory} />}
    </li>
  );
}

/** What nvidia-smi sees. */
function Reading({ gpu: { memory, utilization, foreignMemory }, used }: { gpu: Gpu; used: number }): VNode {
  // The driver holds a few MB of every card, which is nobody's program.
  const foreign = foreignMemory !== null && foreignMemory >= memory / 100 ? Math.min(foreignMemory, used) : 0;
  const words = [
    utilization !== null && `${utilization}% load`,
    `${formatSize(used)} used`,
    foreign > 0 && `${formatSize(foreign)} by other programs`,
  ];
  return (
    <div class="reading muted">
      <span class="meter">
        {used > foreign && <span class="tone-busy" style={{ width: percent((used - foreign) / memory) }} />}
        {foreign > 0 && <span class="tone-bad" style={{ width: percent(foreign / memory) }} />}
      </span>
      {words.filter(Boolean).join(" · ")}
    </div>
  );
}
