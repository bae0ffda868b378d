import { setTimeout as sleep } from "node:timers/promises";
import type { FiringPage, FiringView, ScheduleView } from "../shared/contract/api/schedule-views.ts";
import type { TaskSummary } from "../shared/contract/api/task-routes.ts";
import type { DeclarationsInput } from "../shared/contract/schema/apply.ts";
import type { ScheduleInput } from "../shared/contract/schema/schedule.ts";
import type { Call, Input } from "./call.ts";
import { pages } from "./pages.ts";

export interface TaskFilter {
  name?: string;
  project?: string;
  /** A task must have all of these. */
  tags?: string[];
  /** Include archived tasks. */
  archived?: boolean;
}

export interface WriteOptions {
  /** The same key never does the work twice. */
  key?: string;
  /** The firing or run that does this, so that a chain of triggers counts on from it. Jobs and resolvers need not say. */
  cause?: string;
}

type TaskInput = Omit<Input<"addTask">["body"], "name" | "cause">;

function causeOf({ cause }: WriteOptions): string | undefined {
  return cause ?? process.env.SLOTWISE_FIRING_ID ?? process.env.SLOTWISE_RUN_ID;
}

function taskMethods(call: Call) {
  /** Newest first, fetched a page at a time. */
  async function* iterate({ tags = [], ...filter }: TaskFilter = {}): AsyncGenerator<TaskSummary> {
    const fetchPage = (cursor?: string) => call("listTasks", { query: { ...filter, tag: tags[0], cursor } });
    for await (const page of pages(fetchPage))
      yield* page.tasks.filter((task) => tags.every((tag) => task.tags.includes(tag)));
  }

  /** API Gateway decodes a path before it routes, so a name with one of these signs is looked up by query. */
  async function paramsOf(idOrName: string): Promise<{ id: string }> {
    if (/[/%?#]/.test(idOrName)) for await (const { id } of iterate({ name: idOrName })) return { id };
    return { id: idOrName };
  }

  const get = async (idOrName: string) => call("getTask", { params: await paramsOf(idOrName) });
  const add = (name: string, spec: TaskInput, options: WriteOptions = {}) =>
    call("addTask", { body: { ...spec, name, cause: causeOf(options) }, key: options.key });
  const edit = async (id: string, body: Input<"editTask">["body"]) =>
    call("editTask", { params: await paramsOf(id), body });

  return {
    add,
    get,
    iterate,
    /** Newest first. */
    async list(filter?: TaskFilter): Promise<TaskSummary[]> {
      const tasks: TaskSummary[] = [];
      for await (const task of iterate(filter)) tasks.push(task);
      return tasks;
    },
    async latest(filter?: TaskFilter): Promise<TaskSummary | undefined> {
      for await (const task of iterate(filter)) return task;
      return undefined;
    },
    /** Saves a new task with `changes` laid over this one's spec. It keeps the name and project, but not the tags. */
    async copy(idOrName: string, { name, ...changes }: TaskInput & { name?: string } = {}, options?: WriteOptions) {
      const original = await get(idOrName);
      return add(name ?? original.name, { ...changes, task: original.id }, options);
    },
    tag: (id: string, tags: string | string[], options: Pick<WriteOptions, "cause"> = {}) =>
      edit(id, { addTags: tags, cause: causeOf(options) }),
    untag: (id: string, tags: string | string[]) => edit(id, { removeTags: tags }),
    archive: (id: string) => edit(id, { archived: true }),
    restore: (id: string) => edit(id, { archived: false }),
  };
}

function timedMethods(call: Call) {
  const firing = (id: string) => call("getFiring", { params: { id } });

  return {
    /** Creates a schedule, or replaces its definition. */
    set: (name: string, definition: ScheduleInput) => call("setSchedule", { params: { name }, body: definition }),
    get: (name: string) => call("getSchedule", { params: { name } }),
    async list(): Promise<ScheduleView[]> {
      const schedules: ScheduleView[] = [];
      const fetchPage = (cursor?: string) => call("listSchedules", { query: { cursor } });
      for await (const page of pages(fetchPage)) schedules.push(...page.schedules);
      return schedules;
    },
    pause: (name: string) => call("pauseSchedule", { params: { name } }),
    resume: (name: string) => call("resumeSchedule", { params: { name } }),
    remove: (name: string) => call("removeSchedule", { params: { name } }),
    /** Delivers the firing for a time (by default now), and waits until it has ended or is buffered. */
    async fire(name: string, { at, key }: { at?: string | Date; key?: string } = {}): Promise<FiringView> {
      const body = { at: at instanceof Date ? at.toISOString() : at };
      let view = await call("fireSchedule", { params: { name }, body, key });
      while (view.status === "pending") view = await sleep(1_000).then(() => firing(view.id));
      return view;
    },
    firing,
    /** Newest first, fetched a page at a time. */
    async *firings(name: string): AsyncGenerator<FiringPage["firings"][number]> {
      const fetchPage = (cursor?: string) => call("listFirings", { params: { name }, query: { cursor } });
      for await (const page of pages(fetchPage)) yield* page.firings;
    },
    /** Starts a backfill, which goes on by itself. */
    backfill: (name: string, range: Input<"backfillSchedule">["body"], options: Pick<WriteOptions, "key"> = {}) =>
      call("backfillSchedule", { params: { name }, body: range, key: options.key }),
    getBackfill: (id: string) => call("getBackfill", { params: { id } }),
  };
}

export function scheduleMethods(call: Call) {
  return {
    tasks: taskMethods(call),
    schedules: timedMethods(call),
    events: {
      post: (event: Input<"postEvent">["body"]) =>
        call("postEvent", { body: { ...event, cause: causeOf(event as WriteOptions) } }),
    },
    apply: (declarations: DeclarationsInput, { dryRun }: { dryRun?: boolean } = {}) =>
      call("apply", { query: { dryRun }, body: declarations }),
  };
}
