export type { ClassProps, GpuClassProps, JobAccessProps, MountProps, SlotwiseProps } from "./props.ts";
export { Slotwise } from "./slotwise.ts";
export { SlotwiseStack, type SlotwiseStackProps } from "./stack.ts";
