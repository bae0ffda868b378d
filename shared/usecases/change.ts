import type { ChangeView } from "../contract/api/views.ts";
import { Refusal } from "../contract/errors.ts";
import type { ChangeRequest } from "../contract/schema/change.ts";
import { SECOND } from "../contract/units.ts";
import { applyChange } from "../engine/changes/apply.ts";
import { changes, viewOfChange } from "../engine/changes/change.ts";
import type { Context } from "../engine/context.ts";
import { ownKey } from "../engine/runs/idempotency.ts";
import { changeKey } from "../ports/keys.ts";
import { hashOf } from "../rules/hash.ts";
import { withMine } from "../rules/people/access.ts";
import type { Principal } from "../rules/people/principal.ts";
import { rootOf } from "../rules/runs/id.ts";
import { NO_OUTPUTS } from "../rules/spec/folders.ts";

export function startChange(
  context: Context,
  principal: Principal,
  request: ChangeRequest,
  key?: string,
): Promise<ChangeView> {
  const once = key === undefined ? undefined : { key: hashOf(["change", ownKey(principal, key)]), request };
  const { action: kind, force = false, fresh, olderThan = 0, ...filters } = request;
  const selection = withMine(principal, filters);
  if (fresh && kind !== "rerun") throw new Refusal(`fresh: this is for rerun, not ${kind}`);
  if (fresh && !context.settings.outputs) throw new Refusal(`fresh: ${NO_OUTPUTS}`);
  if (kind === "clean") {
    const member = selection.ids?.find((id) => id !== rootOf(id));
    if (member)
      throw new Refusal(`ids: only a whole submission can be cleaned, such as ${rootOf(member)}, not ${member}`);
    return applyChange(
      context,
      principal,
      selection,
      { kind, endedBefore: context.clock.now() - olderThan * SECOND },
      once,
    );
  }
  if (!selection.ids && !selection.group && !selection.status && !selection.user && !selection.project) {
    throw new Refusal(`say which runs to ${kind}: give ids, a group, a status, a user or a project`);
  }
  return applyChange(
    context,
    principal,
    selection,
    kind === "rerun" ? { kind, force, ...(fresh && { fresh }) } : { kind },
    once,
  );
}

export async function showChange(context: Context, id: string): Promise<ChangeView> {
  const stored = await changes.get(context, changeKey(id.slice("c-".length)));
  if (!stored) throw new Refusal(`there is no change ${id}. A finished change is kept for a day.`, "not-found");
  return viewOfChange(stored.value);
}
