import type { ComponentChildren, VNode } from "preact";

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
  // A narrow screen has no row of headings, and the style sheet sets each before its value.
  const labels = headings.map((heading, index) => [`--label-${index + 1}`, JSON.stringify(heading.replace(/^>/, ""))]);
  return (
    <div class="scrolls">
      <table class={kind} style={Object.fromEntries(labels)}>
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
