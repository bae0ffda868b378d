export type { ClassProps, GpuClassProps, JobAccessProps, SlotwiseProps } from "./props.ts";
export { Slotwise } from "./slotwise.ts";
export { SlotwiseStack, type SlotwiseStackProps } from "./stack.ts";
