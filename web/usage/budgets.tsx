import type { VNode } from "preact";
import type { BudgetView } from "../../shared/contract/api/money-routes.ts";
import { usePolled } from "../api/queries.ts";
import { useMay } from "../api/viewer.ts";
import { dateTime, utcDay } from "../format.ts";
import { Card, Table } from "../parts/layout.tsx";
import { Empty, Loaded } from "../parts/states.tsx";
import { figureIn } from "./words.ts";

/** From this percentage on the scheduler has sent its first notification. */
const NEARLY_SPENT = 80;

export function Budgets(): VNode {
  const query = usePolled("listBudgets", {}, { slowness: 6 });
  const hint = useMay()("setBudget") ? "`slotwise help budget set` shows how to make one." : undefined;
  return (
    <Card title="Budgets">
      <Loaded query={query}>
        {({ budgets }) =>
          budgets.length === 0 ? (
            <Empty title="No budgets" hint={hint} />
          ) : (
            <Table kind="budgets" headings={["Budget", "For", "Progress", ">Used", "When spent", ">Resets"]}>
              {budgets.map((budget) => (
                <Row key={budget.name} budget={budget} />
              ))}
            </Table>
          )
        }
      </Loaded>
    </Card>
  );
}

function Row({ budget }: { budget: BudgetView }): VNode {
  const { name, usd, gpuHours, per, user, project, group, used, spent, resetsAt } = budget;
  const size = usd ?? gpuHours ?? 0;
  // Rounded down, so that only a budget that is used up reads as full.
  const percent = spent || used >= size ? 100 : Math.floor((100 * used) / size);
  const words =
    usd === null
      ? `${figureIn("gpuHours", used)} of ${exactly(size)} GPU hours a ${per}`
      : `${figureIn("usd", used)} of $${exactly(size, Number.isInteger(size) ? 0 : 2)} a ${per}`;
  const scope = Object.entries({ user, project, group }).filter(([, value]) => value !== null);
  return (
    <tr class={spent ? "tone-bad" : percent >= NEARLY_SPENT ? "tone-warn" : "tone-good"}>
      <td class="name" title={name}>
        {name}
      </td>
      <td class="name" title={scope.map((pair) => pair.join(" ")).join(", ")}>
        {scope.length === 0 && <span class="muted">all runs</span>}
        {scope.map(([kind, value], place) => (
          <span key={kind}>
            {place > 0 && ", "}
            <span class="muted">{kind}</span> <bdi>{value}</bdi>
          </span>
        ))}
      </td>
      <td class="wide">
        <div class="progress">
          {/* biome-ignore lint/a11y/useSemanticElements: browsers colour a meter element in ways of their own */}
          <span class="meter" role="meter" aria-label={name} aria-valuenow={percent} aria-valuetext={words}>
            {(used > 0 || spent) && <span style={{ width: `${percent}%` }} />}
          </span>
          <span class="badge">{spent ? "spent" : `${percent}%`}</span>
        </div>
      </td>
      <td class="figure">{words}</td>
      <td class="muted">{budget.then === "stop" ? "runs are stopped" : "runs wait"}</td>
      <td class="figure muted" title={`${dateTime(resetsAt)}, your time`}>
        {utcDay(resetsAt)}
      </td>
    </tr>
  );
}

/** A budget's size is shown as it was set. */
function exactly(size: number, minimumFractionDigits = 0): string {
  return size.toLocaleString("en-US", { minimumFractionDigits, maximumFractionDigits: 20 });
}
