import type { HostedReservation, HostedView, hostedRoutes } from "../../contract/api/hosted-routes.ts";
import type { RouteResponse } from "../../contract/api/route.ts";
import { archiveKey } from "../../contract/archive.ts";
import { bounds } from "../../contract/bounds.ts";
import { isNamed, messageOf, quote, Refusal } from "../../contract/errors.ts";
import type { Endpoint } from "../../contract/schema/peer.ts";
import { PEER_PROBLEM } from "../../contract/schema/peer.ts";
import type { Answer } from "../../rules/peers/answers.ts";
import { isSameUser } from "../../rules/people/access.ts";
import type { LogText } from "../executor.ts";
import type { Ports } from "../ports.ts";
import { asText, callPeer, PeerTrouble } from "./call.ts";
import { type Peer, readPeer } from "./directory.ts";
import { identify } from "./identify.ts";

/** Runs jobs at one peer. Trouble is an answer like any other, and only reading throws. */
export class PeerExecutor {
  private greeting?: Promise<Answer>;
  /** Whom the peer took this scheduler for, when it was greeted. */
  private user?: string | null;

  private constructor(
    private readonly ports: Ports,
    readonly name: string,
    private peer: Peer | undefined,
  ) {}

  static async open(ports: Ports, name: string): Promise<PeerExecutor> {
    return new PeerExecutor(ports, name, await readPeer(ports, name));
  }

  /** Known once it has answered. */
  get id(): string | undefined {
    return this.peer?.id;
  }

  greet(): Promise<Answer> {
    this.greeting ??= this.ask(async (peer) => {
      const { id, user } = await identify(this.ports, peer);
      this.peer = { ...peer, id };
      this.user = user;
      return { kind: "greeted" };
    });
    return this.greeting;
  }

  async reserve(key: string, body: HostedReservation): Promise<Answer> {
    const greeting = this.id === undefined ? await this.greet() : undefined;
    if (greeting && greeting.kind !== "greeted") return greeting;
    return this.ask(async (peer) =>
      this.answerOf(key, await callPeer(this.ports, peer, "reserveHosted", { params: { key }, body })),
    );
  }

  /** Sends one of this scheduler's archives, and gives the trouble if that fails. */
  async upload(sha256: string): Promise<Answer | undefined> {
    const { s3, settings, peers } = this.ports;
    const answer = await this.ask(async (peer) => {
      const { ContentLength: bytes = 0 } = await s3
        .headObject({ Bucket: settings.bucket, Key: archiveKey(sha256) })
        .catch((error: unknown) =>
          Promise.reject(
            isNamed(error, "NotFound") ? new PeerTrouble("its upload is no longer stored here", "refused") : error,
          ),
        );
      const { put } = await callPeer(this.ports, peer, "startUpload", { body: { sha256, bytes } });
      await (put && peers.sendArchive(peer, sha256, put))?.catch((error: unknown) => {
        throw new PeerTrouble(`the upload failed: ${asText(messageOf(error))}`, "silent");
      });
      return { kind: "greeted" };
    });
    return answer.kind === "greeted" ? undefined : answer;
  }

  start(key: string, parties: Record<string, Endpoint>): Promise<Answer> {
    return this.ask(async (peer) =>
      this.answerOf(key, await callPeer(this.ports, peer, "startHosted", { params: { key }, body: { parties } })),
    );
  }

  stop(key: string, reason: string): Promise<Answer> {
    const body = { reason: reason.slice(0, 200) };
    return this.ask(async (peer) =>
      this.answerOf(key, await callPeer(this.ports, peer, "stopHosted", { params: { key }, body })),
    );
  }

  async observe(keys: string[]): Promise<Map<string, Answer>> {
    const answers = new Map<string, Answer>();
    for (let start = 0; start < keys.length; start += bounds.jobsPerPull) {
      const asked = keys.slice(start, start + bounds.jobsPerPull);
      let views: HostedView[] = [];
      const trouble = await this.ask(async (peer) => {
        views = (await callPeer(this.ports, peer, "pullHosted", { body: { keys: asked } })).jobs;
        return { kind: "silent", reason: "its answer left the job out" };
      });
      for (const key of asked) {
        const view = views.find((each) => each.key === key);
        answers.set(key, view ? await this.believed(this.answerOf(key, view)) : trouble);
      }
    }
    return answers;
  }

  /** With `lines` it reads backward. */
  async readLog(key: string, query: { token?: string; lines?: number }): Promise<LogText> {
    const page = await this.read((peer) => callPeer(this.ports, peer, "readHostedLog", { params: { key }, query }));
    const { text, times, token, earlier, more, complete } = page;
    return { text, times: times.map((time) => time ?? undefined), token, earlier, more, isComplete: complete };
  }

  /** It throws `PeerTrouble`. */
  async readReports(key: string): Promise<RouteResponse<typeof hostedRoutes.readHostedReports>> {
    if (!this.peer) throw new PeerTrouble("it has been removed as a peer", "revoked");
    return callPeer(this.ports, this.peer, "readHostedReports", { params: { key } });
  }

  /** Makes a request for a user, who is told why if it fails. */
  async read<T>(request: (peer: Peer) => Promise<T>): Promise<T> {
    if (!this.peer)
      throw new Refusal(`it ran at the peer ${quote(this.name)}, which has been removed`, "not-found", PEER_PROBLEM);
    try {
      return await request(this.peer);
    } catch (error) {
      if (!(error instanceof PeerTrouble)) throw error;
      if (error.kind === "silent")
        throw new PeerTrouble(`peer ${this.name} does not answer: ${error.message}`, "silent");
      // Not as forbidden, which would be about the user's own rights here.
      throw new Refusal(
        `peer ${this.name} refused: ${error.message}`,
        error.status === 404 ? "not-found" : "conflict",
        PEER_PROBLEM,
      );
    }
  }

  private answerOf(key: string, view: HostedView): Answer {
    if (view.key !== key) return { kind: "silent", reason: "it answered about another job" };
    const { ending, usage } = view;
    return {
      kind: "view",
      heardAt: this.ports.clock.now(),
      view: {
        ...view,
        ending: ending && { ...ending, reason: ending.reason && asText(ending.reason) },
        usage: usage.map((stint) => ({ ...stint, gpuType: stint.gpuType && asText(stint.gpuType) })),
      },
    };
  }

  /** A host shows a job only to the user who sent it, so another's token must not be taken to mean that it is gone. */
  private async believed(answer: Answer): Promise<Answer> {
    if (answer.kind !== "view" || answer.view.phase !== "unknown") return answer;
    const greeting = await this.greet();
    if (greeting.kind !== "greeted") return greeting;
    const [was, is] = [this.peer?.user, this.user];
    return !was || isSameUser(was, is)
      ? answer
      : {
          kind: "silent",
          reason: `the credentials are now those of ${asText(is ?? "nobody")} there, not of ${asText(was)}`,
        };
  }

  private async ask(request: (peer: Peer) => Promise<Answer>): Promise<Answer> {
    if (!this.peer) return { kind: "revoked", reason: "it has been removed as a peer, and nothing more is known" };
    try {
      return await this.believed(await request(this.peer));
    } catch (error) {
      if (error instanceof PeerTrouble) return { kind: error.kind, reason: error.message };
      throw error;
    }
  }
}

/** Opens each peer once, for one piece of work. */
export function peerExecutors(ports: Ports): (name: string) => Promise<PeerExecutor> {
  const opened = new Map<string, Promise<PeerExecutor>>();
  return (name) => {
    const executor = opened.get(name) ?? PeerExecutor.open(ports, name);
    opened.set(name, executor);
    return executor;
  };
}
