import { rootOf } from "../../shared/rules/runs/id.ts";
import type { Run } from "../../shared/rules/runs/run.ts";

// What a simulated step reads of earlier ones, by names such as `steps.a.best.results.model`.

export function inputOf({ given }: Run): string | undefined {
  return given.env?.INPUT?.slice("{{".length, -"}}".length);
}

export function namesOf(run: Run): string[] {
  return [run.given.when?.split(" ")[0], inputOf(run)].filter((name) => name !== undefined);
}

export function sourceIdOf({ id }: Run, name: string): string {
  return `${rootOf(id)}.${name.split(".")[1]}`;
}

export function sourcesOf(run: Run): string[] {
  return namesOf(run).map((name) => sourceIdOf(run, name));
}
