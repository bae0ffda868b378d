import type { VNode } from "preact";
import { Link } from "wouter-preact";
import type { FiringPage, ScheduleDetail } from "../../shared/contract/api/schedule-views.ts";
import { usePolled } from "../api/queries.ts";
import { dateTime, number, relative } from "../format.ts";
import { runPath, useTitle } from "../navigation.ts";
import { PauseButton } from "../parts/actions.tsx";
import { Card, Facts, Table, usePages } from "../parts/layout.tsx";
import { Empty, Loaded } from "../parts/states.tsx";
import { Badge, toneOf } from "../parts/status.tsx";

type Firing = FiringPage["firings"][number];

export function SchedulesPage(): VNode {
  useTitle("Schedules");
  const { cursor, pager } = usePages();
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
                <Empty title="No schedules" hint="`slotwise help schedule add` shows how to make one." />
              ) : (
                <Table headings={["Schedule", "State", "When", "Latest firings", ">Next", ""]}>
                  {schedules.map(({ name, paused, description, nextTimes: [time] }) => (
                    <tr key={name}>
                      <td>
                        <Link href={`/schedules/${name}`}>{name}</Link>
                      </td>
                      <td>
                        <Badge status={paused ? "paused" : "active"} />
                      </td>
                      <td class="wide">{description}</td>
                      <td>
                        <LatestFirings name={name} />
                      </td>
                      <td class="figure" title={time && dateTime(time)}>
                        {time && !paused && relative(time)}
                      </td>
                      <td>
                        <div class="actions">
                          <PauseButton kind="Schedule" name={name} paused={paused} />
                        </div>
                      </td>
                    </tr>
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

function LatestFirings({ name }: { name: string }): VNode {
  const firings = usePolled("listFirings", { params: { name }, query: { limit: 12 } }, { slowness: 10 }).data?.firings;
  if (firings?.length === 0) return <span class="muted">none yet</span>;
  return (
    <span class="firings">
      {firings?.toReversed().map(({ id, scheduledTime, status, runStatus }) => {
        const label = `${dateTime(scheduledTime)}: ${runStatus ?? status}`;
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

function Schedule(schedule: ScheduleDetail): VNode {
  const { name, paused, counts, definition, nextTimes } = schedule;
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
        <Badge status={paused ? "paused" : "active"} />
        <div class="actions">
          <PauseButton kind="Schedule" name={name} paused={paused} />
        </div>
      </header>
      <div class="card">
        <Facts
          facts={{
            When: schedule.description,
            Task: definition.task,
            Resolver: definition.resolver,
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
          {nextTimes.length === 0 || paused ? (
            <Empty
              title={paused ? "None while it is paused" : definition.on ? "It waits for an event" : "There are no more"}
            />
          ) : (
            <Table headings={["Your time", ">From now"]}>
              {nextTimes.map((time) => (
                <tr key={time}>
                  <td>{dateTime(time)}</td>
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
    <Table headings={["Scheduled for", "Source", "Firing", "Run", "Outcome", "Reason"]}>
      {firings.map(({ id, scheduledTime, source, status, runId, runStatus, reason }) => (
        <tr key={id}>
          <td>{dateTime(scheduledTime)}</td>
          <td class="muted">{source}</td>
          <td>
            <Badge status={status} />
          </td>
          <td class="mono">{runId && <Link href={runPath(runId)}>{runId}</Link>}</td>
          <td>{runStatus && <Badge status={runStatus} />}</td>
          <td class="wide muted">{reason}</td>
        </tr>
      ))}
    </Table>
  );
}
