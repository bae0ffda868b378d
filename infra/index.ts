export type {
  ClassProps,
  GpuClassProps,
  JobAccessProps,
  MountProps,
  PartnerProps,
  PeerProps,
  SlotwiseProps,
} from "./props.ts";
export { Slotwise } from "./slotwise.ts";
export { SlotwiseStack, type SlotwiseStackProps } from "./stack.ts";
