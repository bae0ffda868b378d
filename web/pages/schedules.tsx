import type { VNode } from "preact";
import { Link } from "wouter-preact";
import type { FiringPage, ScheduleDetail, ScheduleView } from "../../shared/contract/api/schedule-views.ts";
import { describeSource } from "../../shared/rules/schedules/source.ts";
import { usePolled } from "../api/queries.ts";
import { useHasUsers, useMay } from "../api/viewer.ts";
import { fullDateTime, number, relative, withLocalTimes } from "../format.ts";
import { runPath, useTitle } from "../navigation.ts";
import { PauseButton } from "../parts/actions.tsx";
import { Card, Facts, Table } from "../parts/layout.tsx";
import { OwnerCell } from "../parts/owners.tsx";
import { usePages } from "../parts/pager.tsx";
import { Empty, Loaded } from "../parts/states.tsx";
import { Badge, toneOf } from "../parts/status.tsx";

type Firing = FiringPage["firings"][number];

export function SchedulesPage(): VNode {
  useTitle("Schedules");
  const { cursor, pager } = usePages();
  const owner = useHasUsers() ? ["Owner"] : [];
  const hint = useMay()("setSchedule") ? "`slotwise help schedule add` shows how to make one." : undefined;
  const query = usePolled("listSchedules", { query: { cursor, limit: 20 } }, { slowness: 2 });
  return (
    <>
      <header class="heading">
        <h1>Schedules</h1>
      </header>
      <Card title="By name">
        <Loaded query={query}>
          {({ schedules, cursor: next }) => (
            <>
              {schedules.length === 0 ? (
                <Empty title="No schedules" hint={hint} />
              ) : (
                <Table headings={["Schedule", "State", ...owner, "When", "Task", "Latest firings", ">Next", ""]}>
                  {schedules.map((schedule) => (
                    <Row key={schedule.name} {...schedule} />
                  ))}
                </Table>
              )}
              {pager(next)}
            </>
          )}
        </Loaded>
      </Card>
    </>
  );
}

function stateOf({ spent, paused }: ScheduleView): "spent" | "paused" | "active" {
  return spent ? "spent" : paused ? "paused" : "active";
}

/** A spent one has nothing left to pause. One that is paused can be resumed, so that it can be fired by hand. */
function Actions({ name, spent, paused, user }: ScheduleView): VNode {
  return (
    <div class="actions">
      {(paused || !spent) && <PauseButton kind="Schedule" name={name} paused={paused} owned={{ user }} />}
    </div>
  );
}

function Row(schedule: ScheduleView): VNode {
  const {
    name,
    description,
    definition,
    nextTimes: [time],
  } = schedule;
  const hasUsers = useHasUsers();
  return (
    <tr>
      <td class="name" title={name}>
        <Link href={`/schedules/${name}`}>{name}</Link>
      </td>
      <td>
        <Badge status={stateOf(schedule)} />
      </td>
      {hasUsers && <OwnerCell user={schedule.user} />}
      <td class="wide">{withLocalTimes(description)}</td>
      <td class="name" title={describeSource(definition)}>
        {describeSource(definition)}
      </td>
      <td>
        <LatestFirings name={name} />
      </td>
      <td class="figure" title={time && fullDateTime(time)}>
        {time && relative(time)}
      </td>
      <td>
        <Actions {...schedule} />
      </td>
    </tr>
  );
}

function LatestFirings({ name }: { name: string }): VNode {
  const firings = usePolled("listFirings", { params: { name }, query: { limit: 12 } }, { slowness: 10, perRow: true })
    .data?.firings;
  if (firings?.length === 0) return <span class="muted">none yet</span>;
  return (
    <span class="firings">
      {firings?.toReversed().map(({ id, scheduledTime, status, runStatus }) => {
        const label = `${fullDateTime(scheduledTime)}: ${runStatus ?? status}`;
        return <span key={id} class={toneOf(runStatus ?? status)} role="img" aria-label={label} title={label} />;
      })}
    </span>
  );
}

export function SchedulePage({ name }: { name: string }): VNode {
  useTitle(name);
  return (
    <Loaded query={usePolled("getSchedule", { params: { name } }, { slowness: 2 })}>
      {(schedule) => <Schedule {...schedule} />}
    </Loaded>
  );
}

const WITHOUT_NEXT = { spent: "There are no more", paused: "None while it is paused", active: "It waits for an event" };

function Schedule(schedule: ScheduleDetail): VNode {
  const { name, counts, definition, nextTimes } = schedule;
  const hasUsers = useHasUsers();
  const { cursor, pager } = usePages();
  const older = usePolled(
    "listFirings",
    { params: { name }, query: { cursor, limit: 25 } },
    { enabled: !!cursor, slowness: 10 },
  );
  const history = ({ firings, cursor: next }: FiringPage) => (
    <>
      {firings.length > 0 ? <FiringTable firings={firings} /> : <Empty title="It has not fired yet" />}
      {pager(next)}
    </>
  );
  return (
    <>
      <header class="heading">
        <h1>
          <Link href="/schedules">Schedules</Link> <span class="muted">/</span> {name}
        </h1>
        <Badge status={stateOf(schedule)} />
        <Actions {...schedule} />
      </header>
      <div class="card">
        <Facts
          facts={{
            When: withLocalTimes(schedule.description),
            Task: describeSource(definition),
            Owner: hasUsers && schedule.user,
            Overlap: schedule.overlap,
            Started: number(counts.started),
            Skipped: number(counts.skipped),
            Failed: number(counts.failed),
            "Failures in a row": schedule.failuresInARow || undefined,
            "Paused because": schedule.pauseReason,
          }}
        />
      </div>
      <div class="columns">
        <Card title="Past firings">{cursor ? <Loaded query={older}>{history}</Loaded> : history(schedule)}</Card>
        <Card title="Next firings">
          {nextTimes.length === 0 ? (
            <Empty title={WITHOUT_NEXT[stateOf(schedule)]} />
          ) : (
            <Table headings={["Your time", ">From now"]}>
              {nextTimes.map((time) => (
                <tr key={time}>
                  <td>{fullDateTime(time)}</td>
                  <td class="figure muted">{relative(time)}</td>
                </tr>
              ))}
            </Table>
          )}
        </Card>
      </div>
    </>
  );
}

function FiringTable({ firings }: { firings: Firing[] }): VNode {
  return (
    <Table headings={["Scheduled for", "Source", "Firing", "Task", "Run", "Outcome", "Reason"]}>
      {firings.map(({ id, scheduledTime, source, status, taskId, runId, runStatus, reason }) => (
        <tr key={id}>
          <td>{fullDateTime(scheduledTime)}</td>
          <td class="muted">{source}</td>
          <td>
            <Badge status={status} />
          </td>
          <td class="mono">{taskId}</td>
          <td class="mono">{runId && runStatus ? <Link href={runPath(runId)}>{runId}</Link> : runId}</td>
          <td>{runStatus ? <Badge status={runStatus} /> : runId && <span class="muted">cleaned</span>}</td>
          <td class="wide muted">{reason && withLocalTimes(reason)}</td>
        </tr>
      ))}
    </Table>
  );
}
