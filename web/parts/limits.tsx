import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { Link } from "wouter-preact";
import type { LimitView } from "../../shared/contract/api/views.ts";
import { counted } from "../../shared/contract/units.ts";
import { useAction } from "../api/actions.ts";
import { call } from "../api/call.ts";
import { usePolled } from "../api/queries.ts";
import { useMay } from "../api/viewer.ts";
import { number } from "../format.ts";
import { runPath } from "../navigation.ts";
import { Card, Table } from "./layout.tsx";
import { Empty, Loaded } from "./states.tsx";

const HOLDERS_NAMED = 12;
const HINT = "Runs of any group can share a limit. One that names groups is a GPU cap: their runs take a unit per GPU.";

/** `groups` is left out until it is typed, so that a new size alone does not turn a cap into a plain limit. */
interface Draft {
  name: string;
  size: string;
  groups?: string;
}

const BLANK: Draft = { name: "", size: "" };

export function Limits(): VNode {
  const query = usePolled("listLimits", {}, { slowness: 2 });
  const { run, busy } = useAction();
  const maySet = useMay()("setLimit");
  const [draft, setDraft] = useState(BLANK);
  const sizeField = useRef<HTMLInputElement>(null);
  const groupsNow = query.data?.limits.find(({ name }) => name === draft.name.trim())?.gpusOf?.join(", ");
  const type = (field: keyof Draft) => (event: { currentTarget: HTMLInputElement }) =>
    setDraft({ ...draft, [field]: event.currentTarget.value });
  const edit = ({ name, size }: LimitView) => {
    setDraft({ name, size: String(size) });
    sizeField.current?.focus();
  };
  const save = (event: Event) => {
    event.preventDefault();
    run(async () => {
      const sentence = await setLimit(draft);
      setDraft(BLANK);
      return sentence;
    });
  };
  return (
    <Card title="Limits and GPU caps">
      <Loaded query={query}>
        {({ limits }) =>
          limits.length === 0 ? (
            <Empty title="No limits" hint={HINT} />
          ) : (
            <Table headings={["Limit", "Counts", ">In use", "Held by", ""]}>
              {limits.map((limit) => (
                <Row key={limit.name} limit={limit} onEdit={maySet ? () => edit(limit) : undefined} />
              ))}
            </Table>
          )
        }
      </Loaded>
      {maySet && (
        <form class="limit-form" onSubmit={save}>
          <input
            aria-label="Limit"
            placeholder="name"
            required
            spellcheck={false}
            value={draft.name}
            onInput={type("name")}
          />
          <input
            ref={sizeField}
            aria-label="Size"
            placeholder="size"
            type="number"
            min={0}
            required
            value={draft.size}
            onInput={type("size")}
          />
          <input
            class="groups"
            aria-label="GPUs of"
            placeholder="for a GPU cap, its groups: train, eval"
            spellcheck={false}
            value={draft.groups ?? groupsNow ?? ""}
            onInput={type("groups")}
          />
          <button type="submit" class="primary" aria-disabled={busy}>
            Set
          </button>
        </form>
      )}
    </Card>
  );
}

async function setLimit({ name, size, groups }: Draft): Promise<string> {
  const gpusOf = groups?.split(/[\s,]+/).filter(Boolean);
  const limit = await call("setLimit", { params: { name: name.trim() }, body: { size, gpusOf } });
  return limit.gpusOf?.length
    ? `The cap ${limit.name} allows ${counted(limit.size, "GPU")} in ${limit.gpusOf.join(", ")}.`
    : `The limit ${limit.name} has a size of ${number(limit.size)}.`;
}

function Row({ limit, onEdit }: { limit: LimitView; onEdit?(): void }): VNode {
  const { name, used, size, holders, gpusOf = [] } = limit;
  return (
    <tr>
      <td class="name" title={name}>
        {name}
      </td>
      <td class="name" title={gpusOf.join(", ")}>
        {gpusOf.length > 0 ? `GPUs of ${gpusOf.join(", ")}` : <span class="muted">runs that ask for it</span>}
      </td>
      <td class="figure">
        {number(used)} / {number(size)}
      </td>
      <td class="wide mono">
        <div class="detail">
          {holders.slice(0, HOLDERS_NAMED).map(({ id, weight }) => (
            <span key={id}>
              <Link href={runPath(id)}>{id}</Link>
              {weight > 1 && <span class="muted">×{weight}</span>}
            </span>
          ))}
          {holders.length > HOLDERS_NAMED && `and ${holders.length - HOLDERS_NAMED} more`}
        </div>
      </td>
      <td>
        <div class="actions">
          {onEdit && (
            <button type="button" aria-label={`Edit ${name}`} onClick={onEdit}>
              Edit
            </button>
          )}
        </div>
      </td>
    </tr>
  );
}
