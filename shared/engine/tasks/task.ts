import type { TaskSummary } from "../../contract/api/task-routes.ts";
import type { TriggerEvent } from "../../contract/schema/schedule.ts";
import type { Spec } from "../../contract/schema/spec.ts";
import { formatInstant } from "../../contract/units.ts";
import { ALL_TASKS, taskHintsOf, taskKey } from "../../ports/keys.ts";
import { Table, type TablePorts } from "../../ports/table.ts";
import type { Author } from "../../rules/people/principal.ts";

/** What can be searched for. The spec is kept apart, so that a search reads little. */
export interface Task {
  id: string;
  name: string;
  project?: string;
  tags: string[];
  archived: boolean;
  /** Its owner. Format 1 and a deployment store none. */
  author?: Author;
  createdAt: number;
  /** A hash of what was saved, which later tagging does not change. */
  content: string;
  /** Events written with the change that caused them, until the triggers have had them. */
  outbox?: { event: TriggerEvent; depth: number }[];
}

export interface TaskFilter {
  name?: string;
  project?: string;
  tags?: string[];
}

export const tasks = new Table<Task>();
export const taskSpecs = new Table<Spec>();
/** Written before the task that they point to and never removed, so each is only a hint. */
const hints = new Table<null>();

/** The most selective first. */
function hintPartitions({ name, project, tags = [] }: TaskFilter): string[] {
  const labels = [["name", name], ...tags.map((tag) => ["tag", tag]), ["project", project]];
  return labels.flatMap(([field = "", value]) => (value === undefined ? [] : taskHintsOf(field, value)));
}

export function putHints(ports: TablePorts, id: string, labels: TaskFilter): Promise<void> {
  const items = [...new Set(hintPartitions(labels))].map((pk) => ({ key: { ...taskKey(id), pk }, value: null }));
  return hints.putMany(ports, items);
}

export function matches(labels: TaskFilter, { name, project, tags = [] }: TaskFilter): boolean {
  if (name !== undefined && labels.name !== name) return false;
  if (project !== undefined && labels.project !== project) return false;
  return tags.every((tag) => labels.tags?.includes(tag));
}

/** Newest first, archived ones too. The page may be short and still have a `next`. */
export async function pageOfTasks(
  ports: TablePorts,
  filter: TaskFilter,
  range: { after?: string; limit: number },
): Promise<{ found: Task[]; next?: string }> {
  const [partition] = hintPartitions(filter);
  if (!partition) {
    const page = await tasks.page(ports, ALL_TASKS, { ...range, reverse: true });
    return { found: page.items.map(({ value }) => value), next: page.next };
  }
  const page = await hints.page(ports, partition, { ...range, reverse: true });
  const keys = page.items.map(({ key }) => ({ ...key, pk: ALL_TASKS }));
  const candidates = (await tasks.getMany(ports, keys)).map(({ value }) => value);
  return { found: candidates.filter((task) => matches(task, filter)), next: page.next };
}

export function summaryOf({ id, name, project, tags, archived, author, createdAt }: Task): TaskSummary {
  return {
    id,
    name,
    project: project ?? null,
    tags,
    archived,
    user: author?.user ?? null,
    createdAt: formatInstant(createdAt),
  };
}
