import type { CreateScheduleInput, DeleteScheduleInput } from "@aws-sdk/client-scheduler";
import { serviceError } from "../../local/service-error.ts";
import { MINUTE } from "../../shared/contract/units.ts";
import type { Lambdas } from "./lambdas.ts";

/** EventBridge Scheduler, for crons that fire every minute or every other minute. */
export class SimulatedScheduler {
  private readonly timers = new Map<string | undefined, CreateScheduleInput>();

  constructor(private readonly lambdas: Lambdas) {}

  createSchedule = (timer: CreateScheduleInput): object => {
    if (this.timers.has(timer.Name)) throw serviceError("ConflictException", `${timer.Name} already exists`);
    this.timers.set(timer.Name, timer);
    return {};
  };

  updateSchedule = (timer: CreateScheduleInput): object => {
    this.deleteSchedule(timer);
    return this.createSchedule(timer);
  };

  deleteSchedule = ({ Name }: DeleteScheduleInput): object => {
    if (!this.timers.delete(Name)) throw serviceError("ResourceNotFoundException", `${Name} does not exist`);
    return {};
  };

  expressionsOf(schedule: string): (string | undefined)[] {
    const own = [...this.timers.values()].filter(({ Name }) => Name?.startsWith(`${schedule}-`));
    return own.map((timer) => timer.ScheduleExpression);
  }

  /** Delivers what is due at the start of this minute. */
  ring(now: number): void {
    const minute = Math.floor(now / MINUTE);
    for (const { ScheduleExpression, Target } of this.timers.values()) {
      if (minute % 2 === 1 && !ScheduleExpression?.startsWith("cron(* ")) continue;
      const input = Target?.Input?.replace("<aws.scheduler.scheduled-time>", new Date(minute * MINUTE).toISOString());
      this.lambdas.deliver("resolver", JSON.parse(input ?? "null"));
    }
  }
}
