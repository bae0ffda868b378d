import type { Ref, VNode } from "preact";
import { Select } from "./layout.tsx";
import type { Place } from "./variable-places.ts";
import "../styles/variables.css";

export interface Draft {
  name: string;
  value: string;
  /** Without one, it goes to the scope in view. */
  place?: Place;
}

interface FormProps {
  draft: Draft;
  /** Where it can go, and among them where it will. */
  places: Place[];
  place: Place;
  busy: boolean;
  valueField: Ref<HTMLTextAreaElement>;
  onChange(draft: Draft): void;
  onSave(): void;
}

export function VariableForm({ draft, places, place, busy, valueField, onChange, onSave }: FormProps): VNode {
  const lines = draft.value.split("\n").length;
  const saveOnEnter = (event: KeyboardEvent & { currentTarget: HTMLTextAreaElement }) => {
    if (event.key !== "Enter" || event.isComposing) return;
    if (!(event.ctrlKey || event.metaKey) && (event.shiftKey || lines > 1)) return;
    event.preventDefault();
    event.currentTarget.form?.requestSubmit();
  };
  return (
    <form
      class="variable-form"
      onSubmit={(event) => {
        event.preventDefault();
        onSave();
      }}
    >
      <input
        aria-label="Name"
        placeholder="NAME"
        required
        spellcheck={false}
        value={draft.name}
        onInput={(event) => onChange({ ...draft, name: event.currentTarget.value })}
      />
      {/* An input would drop the line breaks of a value that has some. */}
      <textarea
        ref={valueField}
        aria-label="Value"
        aria-describedby="variable-hint"
        placeholder="value"
        rows={Math.min(6, lines)}
        spellcheck={false}
        value={draft.value}
        onInput={(event) => onChange({ ...draft, value: event.currentTarget.value })}
        onKeyDown={saveOnEnter}
      />
      {places.length > 1 && (
        <Select
          label="Where to set it"
          value={place.title}
          options={places.map(({ title }) => [title, `for ${title}`])}
          onChange={(title) => onChange({ ...draft, place: places.find((each) => each.title === title) })}
        />
      )}
      <button type="submit" class="primary" aria-disabled={busy}>
        Set
      </button>
      <small id="variable-hint" class="muted">
        {lines > 1 ? "Enter adds a line. Ctrl+Enter saves." : "Enter saves. Shift+Enter adds a line."}
      </small>
    </form>
  );
}
