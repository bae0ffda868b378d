import { SECOND } from "../../shared/contract/units.ts";
import type { Span } from "./asked.ts";
import type { Lambdas } from "./lambdas.ts";
import type { World } from "./world.ts";

export interface Answer {
  isRefusal: boolean;
  id?: string;
  /** False for a change that goes on in the background. */
  done?: boolean;
}

/** The HTTP API as a client sees it. */
export class Api {
  constructor(
    private readonly world: World,
    private readonly lambdas: Lambdas,
  ) {}

  /** Undefined if the scheduler failed to answer. A refusal is an answer. */
  async request(method: string, path: string, body: object = {}, key?: string): Promise<Answer | undefined> {
    const event = {
      requestContext: { http: { method } },
      rawPath: `/v1${path}`,
      rawQueryString: "",
      headers: { "idempotency-key": key },
      body: JSON.stringify(body),
    };
    this.world.count("requests");
    const reply = await this.lambdas.invoke<{ statusCode: number; body: string }>("api", event).catch(() => undefined);
    if (!reply || reply.statusCode >= 500) return undefined;
    const isRefusal = reply.statusCode >= 400;
    if (isRefusal) this.world.count("refusals");
    // A request that is always refused would test nothing, and nobody would notice.
    if (isRefusal && /unknown field|expected /.test(reply.body))
      this.world.fail(`the simulation sent a malformed request: ${reply.body}`);
    return { ...JSON.parse(reply.body), isRefusal };
  }

  /** Asks again until there is an answer, as the client does. */
  async insist(method: string, path: string, body: object, key?: string): Promise<Answer> {
    for (;;) {
      const answer = await this.request(method, path, body, key);
      if (answer) return answer;
      await new Promise<void>((resolve) => this.lambdas.later(this.world.chance.spread(50, 5 * SECOND), resolve));
    }
  }

  /** Notes on a request that its answer has come, if that says that nothing more will happen. */
  async follow(span: Span, pending: Promise<Answer | undefined>): Promise<Answer | undefined> {
    const answer = await pending;
    if (!answer || answer.done === false) return answer;
    span.answeredAt = this.world.clock.now();
    span.isDone = !answer.isRefusal;
    return answer;
  }
}
