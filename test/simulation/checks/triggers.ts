import { scheduleBounds } from "../../../shared/contract/schema/schedule.ts";
import { isEnded } from "../../../shared/contract/schema/status.ts";
import type { Check, Scene } from "./check.ts";

interface Happening {
  type: string;
  /** The run or task. */
  subject: string;
  tags: string[];
  /** A rerun came after this end, perhaps before anybody was told of it. */
  isOvertaken?: boolean;
}

/** Each end of a submission and each saved or tagged task fires the triggers that it fits, once, and no others. */
export function triggers({ world, records, asked }: Scene): Check {
  const happenings: Happening[] = [];
  /** By schedule, type and subject. */
  const fired = new Map<string, Set<string>>();
  /** How many firings led to each submission, counted here and not taken from the tables. */
  const depths = new Map<string, number>();

  const fits = (schedule: string, { type, tags }: Happening): boolean =>
    asked.definitionsOf(schedule).some(({ definition: { on } }) => {
      if (typeof on !== "object" || ![on.tags ?? []].flat().every((tag) => tags.includes(String(tag)))) return false;
      return on.event === type || (on.event === "run.ended" && type.startsWith("run."));
    });
  const fitting = (schedule: string, type: string, subject: string): Happening[] =>
    happenings.filter((each) => each.type === type && each.subject === subject && fits(schedule, each));

  return {
    entryWritten(before, entry) {
      if (entry?.path.length !== 0) return;
      const { id, status, generation, origin } = entry;
      const event = origin && !before ? records.firings.get(origin.firing)?.event : undefined;
      if (event) depths.set(id, 1 + (depths.get(String(event.detail.id)) ?? 0));
      if ((depths.get(id) ?? 0) > scheduleBounds.depth) world.fail(`trigger: the chain that made ${id} is too long`);

      if (before?.generation === generation && before.status === status) return;
      for (const earlier of happenings) if (earlier.subject === id) earlier.isOvertaken = true;
      const tags = (entry.kind === "run" ? entry.given.tags : entry.tags) ?? [];
      if (isEnded(status)) happenings.push({ type: `run.${status}`, subject: id, tags });
    },
    taskWritten(before, { id, tags }) {
      if (!before) happenings.push({ type: "task.saved", subject: id, tags });
      const added = tags.filter((tag) => !before?.tags.includes(tag));
      if (added.length > 0) happenings.push({ type: "task.tagged", subject: id, tags: added });
    },
    firingWritten(before, firing) {
      if (before || !firing?.event || !/^(run|task)\./.test(firing.event.type)) return;
      world.count("trigger firings");
      const { id, schedule, event } = firing;
      const subject = String(event.detail.id);
      const key = `${schedule} ${event.type} ${subject}`;
      const firings = (fired.get(key) ?? new Set()).add(id);
      fired.set(key, firings);
      if (firings.size > fitting(schedule, event.type, subject).length)
        world.fail(`trigger: firing ${id} has no ${event.type} of ${subject} to account for it`);
    },
    settled() {
      for (const schedule of records.schedules.keys()) {
        // An edited schedule was deaf for a time that nobody outside can know.
        if (asked.ofSchedules.filter((request) => request.schedule === schedule).length > 1) continue;
        for (const { type, subject } of happenings) {
          const owed = fitting(schedule, type, subject).filter(({ isOvertaken }) => !isOvertaken).length;
          if ((fired.get(`${schedule} ${type} ${subject}`)?.size ?? 0) < owed)
            world.fail(`trigger: ${schedule} never fired for ${type} of ${subject}`);
        }
      }
    },
  };
}
