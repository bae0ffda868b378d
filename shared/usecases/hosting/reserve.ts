import type { HostedReservation, HostedView } from "../../contract/api/hosted-routes.ts";
import { bounds } from "../../contract/bounds.ts";
import { quote, Refusal } from "../../contract/errors.ts";
import type { Environment } from "../../contract/schema/fields.ts";
import type { Spec } from "../../contract/schema/spec.ts";
import { SECOND } from "../../contract/units.ts";
import type { Context } from "../../engine/context.ts";
import { readSettings } from "../../engine/groups/store.ts";
import { hasLiveHosted } from "../../engine/hosting/live.ts";
import { findHosted } from "../../engine/hosting/record.ts";
import { endpointFor, holdEndpoint } from "../../engine/jobs/meeting.ts";
import { audit } from "../../engine/people/audit.ts";
import { admit, checkBytes } from "../../engine/runs/admit.ts";
import { submitRun } from "../../engine/runs/submit.ts";
import { readLedger } from "../../engine/scheduling/ledger.ts";
import { findTask } from "../../engine/tasks/find.ts";
import { isStored } from "../../ports/archives.ts";
import { ownId } from "../../ports/peers/directory.ts";
import { checkParty, checkWhole, requireApproved } from "../../rules/hosting/offer.ts";
import type { Hosted } from "../../rules/peers/hosted.ts";
import { requireRole } from "../../rules/people/access.ts";
import { detailOf } from "../../rules/people/deed.ts";
import type { Principal } from "../../rules/people/principal.ts";
import { groupOf } from "../../rules/sets/plan.ts";
import { effectiveSpec } from "../../rules/spec/effective.ts";
import { assumingUploads } from "../submit.ts";
import { noSuchJob, showHosted } from "./answer.ts";
import { hasRoomFor } from "./room.ts";
import { renewLease } from "./steer.ts";

type Party = NonNullable<HostedReservation["party"]>;
type Whole = NonNullable<HostedReservation["whole"]>;

/** Queues a peer's job under a lease, once. Asking again only renews the lease. */
export async function reserveHosted(
  context: Context,
  principal: Principal,
  key: string,
  reservation: HostedReservation,
): Promise<HostedView> {
  const { from, run, party, whole, ifRoom } = reservation;
  const lease = Math.ceil(Math.min(reservation.lease, bounds.longestLeaseSeconds) * SECOND);
  const known = (await findHosted(context, principal, key))?.record;
  if (known?.from === from && known.run === run) return renewLease(context, principal, key, lease);
  if (known) throw new Refusal("this key was already used for a job of another run", "conflict");
  if (from === (await ownId(context))) throw new Refusal("a scheduler cannot be its own peer");

  if (reservation.needsImage && context.settings.hostProcesses) throw new Refusal("image: jobs run without one here");
  const spec = await specFor(context, principal, reservation);
  const { user, isNamed, role } = principal;
  // An archive is worth sending only if all else is in order.
  const admitted = await discreetly(context, principal, party, () =>
    admit(assumingUploads(context), principal, spec, { isHosted: true }),
  );
  const source = { createdAt: context.clock.now(), user, isNamed };
  if (ifRoom && !(await hasRoomFor(context, admitted, source))) return noSuchJob(context, key, "no-room");
  if (spec.upload !== undefined && !(await isStored(context, spec.upload)))
    return noSuchJob(context, key, "needs-upload");
  if (role === "peer" && user && (await hasLiveHosted(context, user, bounds.hostedRunsPerPeer)))
    return noSuchJob(context, key, "no-room");

  const hosted: Hosted = {
    from,
    key,
    run,
    party: party && {
      name: party.name,
      task: party.task,
      endpoint: await endpointFor(context, party.port, { party: [user, from, run, party.name].join("/") }),
    },
    whole: whole && {
      env: withoutDevices(whole.env),
      index: whole.index,
      taskId: whole.taskId,
      scheduledTime: whole.scheduledTime,
    },
    folderOf: await folderFor(context, principal, reservation),
    leaseUntil: context.clock.now() + lease,
  };
  const { id, isNew } = await discreetly(context, principal, party, () =>
    submitRun(context, principal, spec, { hosted, submittedBy: principal.caller }),
  );
  if (!isNew) return renewLease(context, principal, key, lease);
  if (hosted.party) await holdEndpoint(context, hosted.party.endpoint, id);
  const given = party ? { party: party.name, task: party.task, params: party.params } : spec;
  await audit(context, principal, { action: "submit", target: id, detail: detailOf({ from, run, ...given }) });
  return showHosted(context, principal, key);
}

function specFor(context: Context, principal: Principal, { party, whole }: HostedReservation): Promise<Spec> {
  if (party && !whole) return partySpec(context, principal, party);
  if (whole && !party) return wholeSpec(context, principal, whole);
  throw new Refusal("give either `party` or `whole`");
}

/** Of the initiator's, only the parameters' values and a shorter timeout get into it. */
async function partySpec(context: Context, principal: Principal, party: Party): Promise<Spec> {
  requireApproved(principal, party.task);
  const task = await discreetly(context, principal, party, () => findTask(context, party.task));
  checkParty(party, task.spec);
  const group = principal.group ?? groupOf(task.spec);
  const { timeout } = effectiveSpec(task.spec, (await readSettings(context, [group])).of(group).defaults);
  // By its id, since the name may pass to a newer task between the checks and the submit.
  return { task: task.id, group, params: party.params, timeout: Math.min(timeout, party.timeout) };
}

async function wholeSpec(context: Context, principal: Principal, { spec, env, seed }: Whole): Promise<Spec> {
  requireRole(principal, "member", "running a whole run");
  checkWhole(spec);
  checkBytes("its inherited variables", { env }, bounds.runSpecBytes);
  const isKnown = spec.group !== undefined && (await readLedger(context, "group", spec.group));
  const group = principal.group ?? groupOf(isKnown ? spec : {});
  return { ...spec, group, ...(seed !== undefined && { seed: true, seedBase: seed }) };
}

/** Another machine's choice of cards means nothing here. */
function withoutDevices({ CUDA_VISIBLE_DEVICES: _, ...env }: Environment): Environment {
  return env;
}

/** A folder goes on only to the same work, so that no task is shown what another has written. */
async function folderFor(
  context: Context,
  principal: Principal,
  { continues, from, run, party }: HostedReservation,
): Promise<string | undefined> {
  const earlier = continues === undefined ? undefined : (await findHosted(context, principal, continues))?.record;
  return earlier?.from === from && earlier.run === run && earlier.task === party?.task ? earlier.folder : undefined;
}

/** A refusal may list the host's groups, tasks or mounts, so for a peer it goes to the host's log instead. */
async function discreetly<T>(
  { log }: Context,
  { role, user }: Principal,
  party: Party | undefined,
  work: () => Promise<T>,
): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (role !== "peer" || !(error instanceof Refusal)) throw error;
    const task = `task ${quote(party?.task)}`;
    log.warn(`${task} was refused to ${user}: ${error.message}`);
    throw new Refusal(`${task} cannot run here with these parameters, or at all. The host's log says why.`, error.kind);
  }
}
