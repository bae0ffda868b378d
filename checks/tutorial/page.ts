export interface Step {
  commands: string;
  /** What the page shows them printing, if it does. */
  shown?: string;
  /** The exit statuses other than 0 that the page announces, with `# exits with N`. */
  failures: number[];
}

/** Each `sh` block of a page, with the `text` block that follows it. */
export function stepsOf(page: string): Step[] {
  const steps: Step[] = [];
  for (const [, language, body = ""] of page.matchAll(/^```(\w*)\n(.*?)^```$/gms)) {
    const last = steps.at(-1);
    if (language === "sh") {
      const failures = [...body.matchAll(/# exits with (\d+)/g)].map(([, status]) => Number(status));
      steps.push({ commands: body, failures });
    } else if (language === "text" && last && last.shown === undefined) last.shown = body;
    else throw new Error(`This block would go unchecked. Mark commands "sh", and their output "text":\n${body}`);
  }
  return steps;
}

/**
 * The printed text, with each line that fits the page's replaced by the page's, so that a diff has only real
 * differences. `…` stands for any part of a line, and the widths of columns do not count.
 */
export function asShown(printed: string, shown: string): string {
  const expected = shown.split("\n");
  return printed
    .split("\n")
    .map((line, index) => (patternOf(expected[index] ?? "").test(line.trim()) ? expected[index] : line))
    .join("\n");
}

function patternOf(line: string): RegExp {
  const literal = line.trim().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return new RegExp(`^${literal.replace(/ +/g, " +").replaceAll("…", ".+")}$`);
}
