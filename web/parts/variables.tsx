import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { EntryView, EnvironmentView, Layer } from "../../shared/contract/api/views.ts";
import type { EnvironmentEdit, EnvironmentQuery, EnvironmentScope } from "../../shared/contract/schema/environment.ts";
import { notRecordedText } from "../../shared/rules/runs/shown.ts";
import { reportSentences } from "../../shared/rules/spec/reach-text.ts";
import { useAction } from "../api/actions.ts";
import { ApiError, call } from "../api/call.ts";
import { usePolled } from "../api/queries.ts";
import { useMay, useMayUseGroup } from "../api/viewer.ts";
import { Table } from "./layout.tsx";
import { Empty, Loaded } from "./states.tsx";
import { type Draft, VariableForm } from "./variable-form.tsx";
import { type Place, placeAt, placeOf, type Variable } from "./variable-places.ts";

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

const EMPTY_DRAFT: Draft = { name: "", value: "" };

/** `done` says what was changed, and where. */
async function send(edit: EnvironmentEdit, done: string): Promise<{ text: string; undo?: EnvironmentEdit }> {
  const report = await call("editEnvironment", { body: edit }).catch((error: ApiError) => {
    // A refusal starts with the path of a field in the request, which nobody has typed here.
    throw new ApiError(error.message.replace(/^set\./, ""), error.status);
  });
  return { text: [`${done}.`, ...reportSentences(report, edit)].join(" "), undo: report.undo };
}

/** What one attempt was given. It never changes. */
export function GivenVariables({ query, version }: { query: EnvironmentQuery; version: string }): VNode {
  return (
    <Loaded query={usePolled("getEnvironment", { query }, { slowness: 10, version })}>
      {(view) =>
        view.recorded ? (
          <>
            <VariableTable view={view} />
            <footer class="muted">This is what attempt {view.attempt} was given when it started.</footer>
          </>
        ) : (
          <Empty title="Not recorded" hint={notRecordedText(query.attempt ?? 0)} />
        )
      }
    </Loaded>
  );
}

interface Props {
  scope: EnvironmentScope;
  /** The run that `scope` names. */
  entry?: EntryView;
  version?: string;
}

/** The variables that runs will start with. A row is edited where its value is kept, if the viewer may do that. */
export function Variables({ scope, entry, version }: Props): VNode {
  const query = usePolled(
    "getEnvironment",
    { query: scope.run ? { ...scope, next: true } : scope },
    { slowness: 10, version },
  );
  const { run, busy } = useAction();
  const may = useMay();
  const mayUseGroup = useMayUseGroup(entry?.group);
  const [draft, setDraft] = useState(EMPTY_DRAFT);
  const valueField = useRef<HTMLTextAreaElement>(null);
  const inView = placeAt(scope, query.data);
  // What was typed stays when the view changes, and goes to the new scope.
  useEffect(() => setDraft((typed) => ({ ...typed, place: undefined })), [inView.title]);

  // What reaches everybody's runs has no owner, so it is for admins.
  const mayEdit = (at?: Place): at is Place =>
    !!at && mayUseGroup && may("editEnvironment", (at.scope.run && entry) || {});
  const editablePlaceOf = (variable: Variable) => [placeOf(variable, scope, query.data)].find(mayEdit);
  if (!mayEdit(inView)) return <Loaded query={query}>{(view) => <VariableTable view={view} />}</Loaded>;

  const place = mayEdit(draft.place) ? draft.place : inView;
  const ofRows = query.data?.variables.flatMap((variable) => editablePlaceOf(variable) ?? []) ?? [];
  const places = [...new Map([inView, ...ofRows, place].map((each) => [each.title, each])).values()];

  const save = () =>
    run(async () => {
      const name = draft.name.trim();
      const { text } = await send({ ...place.scope, set: { [name]: draft.value } }, `Set ${name} for ${place.title}`);
      setDraft(EMPTY_DRAFT);
      return text;
    });
  const unset = (name: string, from: Place) =>
    run(async () => {
      const { text, undo } = await send({ ...from.scope, unset: [name] }, `Unset ${name} for ${from.title}`);
      if (!undo) return `${text} Its runs had different values, so this cannot be undone in one step.`;
      const work = async () => (await send(undo, `Restored ${name} for ${from.title}`)).text;
      return { text, offer: { title: "Undo", work } };
    });

  const actions = (variable: Variable) => {
    const { name, value, template, layer } = variable;
    if (heightOf(variable) >= HEIGHT.secret) return null;
    const kept = editablePlaceOf(variable);
    // A run hides what it inherits, and leaves it to the other runs.
    const from = scope.run && layer !== "party" ? inView : kept;
    const edit = () => {
      setDraft({ name, value: template ?? value ?? "", place: kept });
      valueField.current?.focus();
    };
    const verb = kept ? "Edit" : "Override";
    return (
      <>
        <button type="button" aria-label={`${verb} ${name}`} title={`For ${(kept ?? inView).title}`} onClick={edit}>
          {verb}
        </button>
        {from && value !== null && (
          <button
            type="button"
            aria-label={`Unset ${name}`}
            title={`For ${from.title}`}
            onClick={() => unset(name, from)}
          >
            Unset
          </button>
        )}
      </>
    );
  };

  return (
    <>
      <Loaded query={query}>{(view) => <VariableTable view={view} actions={actions} />}</Loaded>
      <VariableForm {...{ draft, places, place, busy, valueField }} onChange={setDraft} onSave={save} />
    </>
  );
}

/** By layer, the winning layer last. */
function VariableTable({
  view,
  actions,
}: {
  view: EnvironmentView;
  actions?(variable: Variable): VNode | null;
}): VNode {
  if (view.variables.length === 0)
    return (
      <Empty title="No variables" hint={actions && "One that is set here reaches every run that has not started."} />
    );
  const row = (variable: Variable) => {
    const { name, template, layer, slot, party, overrides } = variable;
    const place = `${variable.default ? "default" : layer} ${slot ?? party ?? ""}`.trim();
    // What fills a placeholder differs from run to run of a set.
    const value = view.firstRun ? (template ?? variable.value) : variable.value;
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
        {actions && (
          <td>
            <div class="actions">{actions(variable)}</div>
          </td>
        )}
      </tr>
    );
  };
  return (
    <Table headings={["Layer", "Name", "Value", "Overrides", ...(actions ? [""] : [])]}>
      {view.variables.toSorted((a, b) => heightOf(a) - heightOf(b)).map(row)}
    </Table>
  );
}
