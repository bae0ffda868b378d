import type { VNode } from "preact";
import { Link } from "wouter-preact";
import type { ReservationView } from "../../shared/contract/api/views.ts";
import { counted } from "../../shared/contract/units.ts";
import { cardList, deadline } from "../format.ts";
import { runPath } from "../navigation.ts";

/** The room that is kept for a group's queued runs. It lies in the future, so it stands at the edge that is now. */
export function Reservations({ reservations }: { reservations: ReservationView[] }): VNode {
  return (
    <>
      {reservations.map(({ id, name, slots, gpus, cards, at }) => (
        <div key={id} class="reservation tone-kept">
          <Link href={runPath(id)}>
            Reserved for <b>{id}</b> <bdi>{name}</bdi>: {counted(slots, "slot")}
            {gpus > 0 && ` and ${cardList(cards) || counted(gpus, "GPU")}`}, by {deadline(at)}
          </Link>
        </div>
      ))}
    </>
  );
}
