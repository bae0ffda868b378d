import type { VNode } from "preact";
import { Link } from "wouter-preact";
import type { SetView } from "../../shared/contract/api/views.ts";
import { isEnded } from "../../shared/contract/schema/status.ts";
import { goalOf } from "../../shared/rules/results/goal.ts";
import { resultText } from "../format.ts";
import { runPath } from "../navigation.ts";

/** A sweep's best result, and the run that has it. Inside a link it is `brief`, and names no run. */
export function Best({ set: { goal, best, status }, brief }: { set: SetView; brief?: boolean }): VNode | null {
  if (!goal || !best) return null;
  return (
    <span class="best">
      <span class="muted">{isEnded(status) || brief ? "best" : "best so far"}</span> <bdi>{goalOf(goal).name}</bdi>{" "}
      <strong title={String(best.value)}>{resultText(best.value)}</strong>
      {!brief && (
        <>
          {" "}
          <span class="muted">in</span> <Link href={runPath(best.id)}>{best.id}</Link>
        </>
      )}
    </span>
  );
}
