import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { isEnded, isFailure, isSuccess, STATUSES, type Status } from "../../shared/contract/schema/status.ts";
import type { Owned } from "../../shared/rules/people/access.ts";
import { describeChange, type Subject, useAction } from "../api/actions.ts";
import { call } from "../api/call.ts";
import { useInfo } from "../api/queries.ts";
import { useMay, useMayUseGroup } from "../api/viewer.ts";

interface Verb {
  title: string;
  done: string;
  action: "hold" | "release" | "rerun" | "requeue" | "cancel";
  force?: boolean;
  fresh?: boolean;
  /** Narrows a set to its runs in these statuses. */
  status?: Status[];
  /** What cannot be taken back, or costs GPU hours again, is asked about first. */
  warning?: string;
}

const RERUN = { done: "Requeued", action: "rerun" } as const;

const START_OVER: Verb = {
  title: "Start over",
  ...RERUN,
  force: true,
  fresh: true,
  warning: "All of it runs again, and so does everything that comes after it. The old output folders are set aside.",
};

function verbsFor(entry: Subject): Verb[] {
  const statuses = entry.kind === "run" ? [entry.status] : STATUSES.filter((status) => entry.counts[status]);
  const some = (...wanted: Status[]) => statuses.some((status) => wanted.includes(status));
  const isSet = entry.kind !== "run";
  const verbs: (Verb | false)[] = [
    some("queued", "waiting") && { title: "Hold", done: "Held", action: "hold" },
    some("held") && { title: "Release", done: "Released", action: "release" },
    !isSet && isFailure(entry.status) && { title: "Rerun", ...RERUN },
    // What a failure blocked comes back with it. What is blocked by a cancel goes with the next verb.
    isSet &&
      (some("failed", "timed-out") || (some("upstream-failed") && !some("cancelled"))) && {
        title: "Rerun failed",
        ...RERUN,
        status: ["failed", "timed-out", "upstream-failed"],
      },
    isSet && some("cancelled") && { title: "Rerun cancelled", ...RERUN, status: ["cancelled", "upstream-failed"] },
    isSuccess(entry.status) && {
      title: "Rerun",
      ...RERUN,
      force: true,
      warning: `${entry.status === "skipped" ? "It was skipped or pruned, and may be again" : "It has already succeeded"}. Everything that comes after it runs again too.`,
    },
    some("starting", "running") && {
      title: "Requeue",
      done: "Requeued",
      action: "requeue",
      warning: isSet
        ? "Those of its runs that are running are stopped and queued again. They spend no retry, but lose what they have not saved."
        : "It is stopped and queued again. It spends no retry, but loses what it has not saved.",
    },
    !isEnded(entry.status) && {
      title: "Cancel",
      done: "Cancelled",
      action: "cancel",
      warning: isSet ? "All of its live runs are stopped." : "If it is running, its jobs are stopped.",
    },
  ];
  return verbs.filter((verb) => verb !== false);
}

/** A list has no room for `canFreshen`'s button. */
export function RunActions({ entry, canFreshen }: { entry: Subject; canFreshen?: boolean }): VNode {
  const { run, busy } = useAction();
  const may = useMay();
  const mayRerun = useMayUseGroup(entry.group);
  const [asked, ask] = useState<Verb>();
  const hasFolders = useInfo().data?.outputFolders === true;
  const apply = ({ done, action, force, fresh, status }: Verb) =>
    run(async () => {
      const change = await call("changeRuns", { body: { action, force, fresh, status, ids: [entry.id] } });
      return describeChange(done, change, entry);
    });
  if (!may("changeRuns", entry)) return <div class="actions" />;
  return (
    <div class="actions">
      {verbsFor(entry)
        .filter(({ action }) => mayRerun || action !== "rerun")
        .map((verb) => (
          <button
            key={verb.title}
            type="button"
            aria-label={`${verb.title} ${entry.id}`}
            aria-disabled={busy}
            onClick={() => (verb.warning ? ask(verb) : apply(verb))}
          >
            {verb.title}
          </button>
        ))}
      {canFreshen && mayRerun && hasFolders && (isSuccess(entry.status) || isFailure(entry.status)) && (
        <button
          type="button"
          aria-label={`Start over ${entry.id}`}
          aria-disabled={busy}
          onClick={() => ask(START_OVER)}
        >
          {START_OVER.title}
        </button>
      )}
      {asked && (
        <Confirm
          question={`${asked.title} ${entry.kind} ${entry.id}?`}
          warning={asked.warning}
          answer={`${asked.title} ${entry.kind}`}
          onClose={(confirmed) => {
            ask(undefined);
            if (confirmed) apply(asked);
          }}
        />
      )}
    </div>
  );
}

interface ConfirmProps {
  question: string;
  warning?: string;
  answer: string;
  onClose(confirmed: boolean): void;
}

function Confirm({ question, warning, answer, onClose }: ConfirmProps): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-label={question} onClose={(event) => onClose(event.currentTarget.returnValue === "yes")}>
      <h2>{question}</h2>
      <p>{warning}</p>
      <div class="actions">
        <button type="button" onClick={() => dialog.current?.close()}>
          Go back
        </button>
        <button type="button" class="primary" onClick={() => dialog.current?.close("yes")}>
          {answer}
        </button>
      </div>
    </dialog>
  );
}

export function PauseButton({
  kind,
  name,
  paused,
  owned,
}: {
  kind: "Group" | "Schedule";
  name: string;
  paused: boolean;
  owned?: Owned;
}): VNode | null {
  const { run, busy } = useAction();
  const may = useMay();
  const route = `${paused ? "resume" : "pause"}${kind}` as const;
  if (!may(route, owned)) return null;
  const title = paused ? "Resume" : "Pause";
  const toggle = async () => {
    await call(route, { params: { name } });
    return `${title}d ${kind.toLowerCase()} ${name}.${paused ? "" : " What is running goes on."}`;
  };
  return (
    <button type="button" aria-label={`${title} ${name}`} aria-disabled={busy} onClick={() => run(toggle)}>
      {title}
    </button>
  );
}
