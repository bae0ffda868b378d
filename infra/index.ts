export type { ClassProps, GpuClassProps, SlotwiseProps } from "./props.ts";
export { Slotwise } from "./slotwise.ts";
export { SlotwiseStack, type SlotwiseStackProps } from "./stack.ts";
