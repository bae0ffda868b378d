import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import type { EnvironmentReport, EnvironmentView, Layer } from "../../shared/contract/api/views.ts";
import type { EnvironmentScope } from "../../shared/contract/schema/environment.ts";
import { counted } from "../../shared/contract/units.ts";
import { describeChange, useAction } from "../api/actions.ts";
import { call } from "../api/call.ts";
import { usePolled } from "../api/queries.ts";
import { Table } from "./layout.tsx";
import { Empty, Loaded } from "./states.tsx";

type Variable = EnvironmentView["variables"][number];

/** A higher layer wins. */
const HEIGHT: Record<Layer, number> = {
  caller: 0,
  all: 1,
  group: 2,
  slot: 3,
  run: 4,
  party: 5,
  secret: 6,
  slotwise: 7,
};

const heightOf = (variable: Variable) => (variable.default ? -1 : HEIGHT[variable.layer]);

function describeEdit({ reached, ownValue, running, partial, change }: EnvironmentReport): string {
  if (change) return describeChange("Changed", change);
  return [
    `Reached ${partial ? "at least " : ""}${counted(reached, "run")}, and any queued from now on.`,
    ownValue > 0 && `Left the own value of ${counted(ownValue, "run")}.`,
    running > 0 && `Too late for ${counted(running, "run")} already running.`,
    partial &&
      "So many runs are live that only the oldest were counted and checked for size. The edit applies to the others too.",
  ]
    .filter(Boolean)
    .join(" ");
}

/** Whether removing the name in this scope would remove this very value. A run can also hide what it inherits. */
function isRemovable({ run, group, slot }: EnvironmentScope, variable: Variable): boolean {
  if (run) return variable.value !== null && heightOf(variable) <= HEIGHT.run;
  return variable.layer === (slot !== undefined ? "slot" : group ? "group" : "all");
}

/** The variables of a scope by layer, the winning layer last, and a form that edits that scope's own. */
export function Variables({
  scope,
  locked,
  version,
}: {
  scope: EnvironmentScope;
  locked?: string;
  version?: string;
}): VNode {
  const query = usePolled("getEnvironment", { query: scope }, { slowness: 10, version });
  const { run, busy } = useAction();
  const [draft, setDraft] = useState({ name: "", value: "" });
  const valueField = useRef<HTMLTextAreaElement>(null);

  const save = (event: Event) => {
    event.preventDefault();
    run(async () => {
      const report = await call("editEnvironment", { body: { ...scope, set: { [draft.name.trim()]: draft.value } } });
      setDraft({ name: "", value: "" });
      return describeEdit(report);
    });
  };
  const unset = ({ name }: Variable) =>
    run(async () => describeEdit(await call("editEnvironment", { body: { ...scope, unset: [name] } })));
  const edit = ({ name, value }: Variable) => {
    setDraft({ name, value: value ?? "" });
    valueField.current?.focus();
  };

  const row = (variable: Variable) => {
    const { name, value, layer, slot, party, overrides } = variable;
    const place = `${variable.default ? "default" : layer} ${slot ?? party ?? ""}`.trim();
    return (
      <tr key={`${place} ${name}`}>
        <td>
          <span class="tag">{place}</span>
        </td>
        <td class="mono">{name}</td>
        <td class="wide mono value">
          {value === null ? <i class="muted">hidden</i> : value || <i class="muted">empty</i>}
        </td>
        <td class="muted">{overrides.join(", ").replace("slotwise", "default")}</td>
        <td>
          <div class="actions">
            {!locked && heightOf(variable) < HEIGHT.secret && (
              <button type="button" aria-label={`Edit ${name}`} onClick={() => edit(variable)}>
                Edit
              </button>
            )}
            {!locked && isRemovable(scope, variable) && (
              <button type="button" aria-label={`Unset ${name}`} onClick={() => unset(variable)}>
                Unset
              </button>
            )}
          </div>
        </td>
      </tr>
    );
  };

  return (
    <>
      <Loaded query={query}>
        {({ variables }) =>
          variables.length === 0 ? (
            <Empty title="No variables" hint="One that is set here reaches every run that has not started." />
          ) : (
            <Table headings={["Layer", "Name", "Value", "Overrides", ""]}>
              {variables.toSorted((a, b) => heightOf(a) - heightOf(b)).map(row)}
            </Table>
          )
        }
      </Loaded>
      {locked ? (
        <footer class="muted">{locked}</footer>
      ) : (
        <form class="variable-form" onSubmit={save}>
          <input
            aria-label="Name"
            placeholder="NAME"
            required
            spellcheck={false}
            value={draft.name}
            onInput={(event) => setDraft({ ...draft, name: event.currentTarget.value })}
          />
          {/* An input would drop the line breaks of a value that has some. */}
          <textarea
            ref={valueField}
            aria-label="Value"
            placeholder="value"
            rows={Math.min(6, draft.value.split("\n").length)}
            spellcheck={false}
            value={draft.value}
            onInput={(event) => setDraft({ ...draft, value: event.currentTarget.value })}
            onKeyDown={(event) => {
              if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
              event.preventDefault();
              event.currentTarget.form?.requestSubmit();
            }}
          />
          <button type="submit" class="primary" aria-disabled={busy}>
            Set
          </button>
        </form>
      )}
    </>
  );
}
