import type { HostedView } from "../../contract/api/hosted-routes.ts";
import { bounds } from "../../contract/bounds.ts";
import { Refusal } from "../../contract/errors.ts";
import type { Endpoint } from "../../contract/schema/peer.ts";
import { isEnded } from "../../contract/schema/status.ts";
import type { Context } from "../../engine/context.ts";
import { findHosted, recordOf } from "../../engine/hosting/record.ts";
import { audit } from "../../engine/people/audit.ts";
import { advance } from "../../engine/runs/commit.ts";
import { asText } from "../../ports/peers/call.ts";
import { mayStartTask } from "../../rules/hosting/offer.ts";
import { STOPPED, WITHDRAWN } from "../../rules/hosting/view.ts";
import type { Hosted } from "../../rules/peers/hosted.ts";
import type { Principal } from "../../rules/people/principal.ts";
import { cancel } from "../../rules/runs/decide.ts";
import type { Run } from "../../rules/runs/run.ts";
import { noSuchJob, showHosted, viewFor } from "./answer.ts";

// What an initiator does to a job that it has reserved. Each can come twice, late, or out of order.

/** Changes a live run, and names what it did if the audit trail is to list that. */
type Steer = (run: Run, now: number) => string | undefined;

async function steer(context: Context, principal: Principal, key: string, act: Steer): Promise<HostedView> {
  const found = await findHosted(context, principal, key);
  if (!found) return noSuchJob(context, key, "unknown");
  if (!found.run || isEnded(found.run.status)) return viewFor(context, principal, key, found.record.report);
  let action: string | undefined;
  const run = await advance(context, found.run.id, (draft, { now }) => {
    action = isEnded(draft.status) || draft.afterStop ? undefined : act(draft, now);
  });
  if (!run || run.removing) return showHosted(context, principal, key);
  if (action) await audit(context, principal, { action, target: run.id, detail: "" }, [run.id]);
  return viewFor(context, principal, key, (await recordOf(context, run)).report);
}

/** A lease that has passed is left for `decide` to end. */
function underLease(principal: Principal, act: (hosted: Hosted, now: number) => string | undefined): Steer {
  return (run, now) => {
    const { hosted } = run;
    if (hosted?.leaseUntil === undefined || now >= hosted.leaseUntil) return undefined;
    const isAllowed = hosted.party ? mayStartTask(principal, hosted.party.task ?? "") : principal.role !== "peer";
    if (isAllowed) return act(hosted, now);
    cancel(run, undefined, WITHDRAWN, now);
    return undefined;
  };
}

export function renewLease(context: Context, principal: Principal, key: string, lease: number): Promise<HostedView> {
  const renew = underLease(principal, (hosted, now) => {
    hosted.leaseUntil = Math.max(hosted.leaseUntil ?? 0, now + lease);
    return undefined;
  });
  return steer(context, principal, key, renew);
}

export function startHosted(
  context: Context,
  principal: Principal,
  key: string,
  parties: Record<string, Endpoint>,
): Promise<HostedView> {
  if (Object.keys(parties).length > bounds.workers) throw new Refusal(`parties: a run has at most ${bounds.workers}`);
  const start = underLease(principal, (hosted) => {
    hosted.leaseUntil = undefined;
    if (hosted.party) hosted.party.others = parties;
    return "start";
  });
  return steer(context, principal, key, start);
}

export function stopHosted(context: Context, principal: Principal, key: string, reason: string): Promise<HostedView> {
  const why = asText(reason).trim();
  return steer(context, principal, key, (run, now) => {
    cancel(run, principal.user ?? principal.caller, why ? `${STOPPED}: ${why}` : STOPPED, now);
    return "cancel";
  });
}
