import type { ComponentChildren, VNode } from "preact";
import { Link } from "wouter-preact";
import type { AttemptView, EntryView, RunView } from "../../shared/contract/api/views.ts";
import type { Party, Spec } from "../../shared/contract/schema/spec.ts";
import { isActive } from "../../shared/contract/schema/status.ts";
import { formatDuration } from "../../shared/contract/units.ts";
import { gitText, notRecordedText, partyResourcesText, resourcesText } from "../../shared/rules/runs/shown.ts";
import { useHasUsers } from "../api/viewer.ts";
import { cardList, dateTime, pairs } from "../format.ts";
import { runPath } from "../navigation.ts";
import { Facts } from "../parts/layout.tsx";

const PARENTS_NAMED = 8;

/** What runs, sweeps and pipelines all have. */
export function useSourceFacts(entry: EntryView, git = entry.git): Record<string, ComponentChildren> {
  const owner = useHasUsers() && entry.user;
  const submitter = entry.submittedBy?.split("/").at(-1);
  return {
    Group: <Link href={`/queue?group=${entry.group}`}>{entry.group}</Link>,
    Submitted: dateTime(entry.createdAt),
    Owner: owner,
    By: submitter !== owner && submitter,
    Project: entry.project,
    Schedule: entry.schedule && <Link href={`/schedules/${entry.schedule}`}>{entry.schedule}</Link>,
    Task: entry.taskId,
    After: entry.after.length > 0 && (
      <span class="detail mono">
        {entry.after.slice(0, PARENTS_NAMED).map((id) => (
          <Link key={id} href={runPath(id)}>
            {id}
          </Link>
        ))}
        {entry.after.length > PARENTS_NAMED && `and ${entry.after.length - PARENTS_NAMED} more`}
      </span>
    ),
    Git: git && <span title={git.commit}>{gitText({ ...git, commit: git.commit.slice(0, 12) })}</span>,
    Ended: entry.endedAt && dateTime(entry.endedAt),
  };
}

function commandOf({ shell, command }: Spec): string | undefined {
  return shell ?? command?.map((word) => (/^[^\s"']+$/.test(word) ? word : JSON.stringify(word))).join(" ");
}

function taskOf({ task, params }: Party): string {
  return `task ${task}  ${pairs(params)}`.trimEnd();
}

/** `spec` is the attempt's, or without one what the run will run. */
export function RunFacts({ run, attempt, spec }: { run: RunView; attempt?: AttemptView; spec: Spec }): VNode {
  const sourceFacts = useSourceFacts(run, attempt?.git);
  const parties = Object.entries(spec.parties ?? {});
  const command = spec.parties
    ? parties
        .map(([name, party]) => `${name}: ${party.at ? taskOf(party) : (commandOf(party) ?? commandOf(spec))}`)
        .join("\n")
    : commandOf(spec);
  const isLatest = attempt?.number === run.attempts.at(-1)?.number;
  return (
    <div class="card">
      {command && (!attempt || attempt.spec !== undefined || isLatest) && <pre class="command">{command}</pre>}
      <Facts
        facts={{
          ...sourceFacts,
          Resources: resourcesText(spec),
          ...Object.fromEntries(parties.map(([name, party]) => [`Party ${name}`, partyResourcesText(party)])),
          "At peer": spec.at,
          "Runs on": isActive(run.status) && isLatest && cardList(attempt?.cards),
          Timeout: spec.timeout && formatDuration(spec.timeout),
          "Stall timeout": spec.stallTimeout && formatDuration(spec.stallTimeout),
          Priority: spec.priority || undefined,
          Preemptible: spec.preemptible && "yes",
          Grace: spec.grace !== undefined && formatDuration(spec.grace),
          Image: spec.image,
          Parameters: spec.params && <span class="mono">{pairs(spec.params)}</span>,
          Setup: spec.setup && <span class="mono">{spec.setup}</span>,
          Mounts: spec.mounts?.join(", "),
          Output: !spec.at && <span class="mono">{run.output}</span>,
          "Output folder": !spec.at && run.outputDir && run.outputDir !== run.output && (
            <span class="mono">{run.outputDir}</span>
          ),
          "Edited since": attempt && isLatest && run.edited?.join(", "),
        }}
      />
      {attempt?.spec === null && (
        <footer class="muted">{notRecordedText(attempt.number)} This is the run's spec now.</footer>
      )}
    </div>
  );
}
