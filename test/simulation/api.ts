import type { UsageRow } from "../../shared/contract/api/money-routes.ts";
import { SECOND } from "../../shared/contract/units.ts";
import type { Span } from "./asked.ts";
import type { Lambdas } from "./lambdas.ts";
import { arnOf } from "./team.ts";
import type { World } from "./world.ts";

export interface Answer {
  isRefusal: boolean;
  id?: string;
  /** False for a change that goes on in the background. */
  done?: boolean;
  /** How many of the runs that a change selected were not its caller's to change. */
  othersLeft?: number;
  rows?: UsageRow[];
  /** All of it. */
  json: unknown;
}

/** A request that was answered. */
export interface Exchange {
  by?: string;
  method: string;
  path: string;
  body: { ids?: string[]; usd?: number; gpuHours?: number };
  sentAt: number;
  status: number;
  answer: Answer;
  /** The calls that its handler made and that may have changed something. */
  changes: string[];
}

/** The HTTP API as a client sees it. */
export class Api {
  constructor(
    private readonly world: World,
    private readonly lambdas: Lambdas,
    private readonly onAnswer: (exchange: Exchange) => void,
    /** Nobody in particular, where there is no team. */
    readonly caller?: string,
  ) {}

  as(caller: string | undefined): Api {
    return new Api(this.world, this.lambdas, this.onAnswer, caller);
  }

  /** Undefined if the scheduler failed to answer. A refusal is an answer. */
  async request(method: string, path: string, body: object = {}, key?: string): Promise<Answer | undefined> {
    const { caller } = this;
    const [rawPath, rawQueryString = ""] = `/v1${path}`.split("?");
    const event = {
      requestContext: { http: { method }, authorizer: caller && { iam: { userArn: arnOf(caller) } } },
      rawPath,
      rawQueryString,
      headers: { "idempotency-key": key },
      body: method === "GET" ? undefined : JSON.stringify(body),
    };
    this.world.count("requests");
    const [sentAt, changes] = [this.world.clock.now(), []];
    const reply = await this.lambdas
      .invoke<{ statusCode: number; body: string }>("api", event, changes)
      .catch(() => undefined);
    if (!reply || reply.statusCode >= 500) return undefined;
    const isRefusal = reply.statusCode >= 400;
    if (isRefusal) this.world.count("refusals");
    // A request that is always refused would test nothing, and nobody would notice.
    if (isRefusal && /unknown field|expected /.test(reply.body))
      this.world.fail(`the simulation sent a malformed request: ${reply.body}`);
    const json = JSON.parse(reply.body);
    const answer: Answer = { ...json, isRefusal, json };
    this.onAnswer({ by: caller, method, path, body, sentAt, status: reply.statusCode, answer, changes });
    return answer;
  }

  /** Asks again until there is an answer, as the client does. */
  async insist(method: string, path: string, body: object, key?: string): Promise<Answer> {
    for (;;) {
      const answer = await this.request(method, path, body, key);
      if (answer) return answer;
      await new Promise<void>((resolve) => this.lambdas.later(this.world.noise.spread(50, 5 * SECOND), resolve));
    }
  }

  /** Notes on a request that its answer has come, if that says that nothing more will happen. */
  async follow(span: Span, pending: Promise<Answer | undefined>): Promise<Answer | undefined> {
    const answer = await pending;
    if (!answer || answer.done === false) return answer;
    span.answeredAt = this.world.clock.now();
    // Its caller may have lost their role meanwhile.
    span.isDone = !answer.isRefusal && !answer.othersLeft;
    return answer;
  }
}
