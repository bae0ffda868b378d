import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";

export function Card(props: { title: string; tools?: ComponentChildren; children: ComponentChildren }): VNode {
  return (
    <section class="card" aria-label={props.title}>
      <header>
        <h2>{props.title}</h2>
        {props.tools}
      </header>
      {props.children}
    </section>
  );
}

/** A heading that starts with ">" is of a column of numbers. */
export function Table(props: { headings: string[]; kind?: string; children: ComponentChildren }): VNode {
  const { headings, kind, children } = props;
  return (
    <div class="scrolls">
      <table class={kind}>
        <thead>
          <tr>
            {headings.map((heading) => (
              <th key={heading} scope="col" class={heading.startsWith(">") ? "figure" : undefined}>
                {heading.replace(/^>/, "") || <span class="unseen">Actions</span>}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

/** Labelled values. Those without a value are left out. */
export function Facts({ facts }: { facts: Record<string, ComponentChildren> }): VNode {
  return (
    <dl class="facts">
      {Object.entries(facts)
        .filter(([, value]) => value || value === 0)
        .map(([label, value]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

interface ChoiceProps {
  label: string;
  value: string;
  options: (readonly [value: string, title: string])[];
  onChange(value: string): void;
}

export function Segments({ label, value, options, onChange }: ChoiceProps): VNode {
  return (
    <fieldset class="segments" aria-label={label}>
      {options.map(([each, title]) => (
        <button key={each} type="button" aria-pressed={each === value} onClick={() => onChange(each)}>
          {title}
        </button>
      ))}
    </fieldset>
  );
}

export function Select({ label, value, options, onChange }: ChoiceProps): VNode {
  return (
    <select aria-label={label} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
      {options.map(([each, title]) => (
        <option key={each} value={each}>
          {title}
        </option>
      ))}
    </select>
  );
}

/** The cursor of the page in view, and the buttons that turn it. */
export function usePages(): { cursor?: string; pager(next: string | null | undefined): VNode | null } {
  const [cursors, setCursors] = useState<string[]>([]);
  const pager = (next: string | null | undefined) =>
    next || cursors.length > 0 ? (
      <footer class="pager">
        <span class="muted">Page {cursors.length + 1}</span>
        <button type="button" disabled={cursors.length === 0} onClick={() => setCursors(cursors.slice(0, -1))}>
          Previous
        </button>
        <button type="button" disabled={!next} onClick={() => next && setCursors([...cursors, next])}>
          Next
        </button>
      </footer>
    ) : null;
  return { cursor: cursors.at(-1), pager };
}
