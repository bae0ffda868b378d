/** The properties of the stack's custom resources: one stores the settings, and one stops executions when it is deleted. */
export type HookProperties = { Table: string; Settings: string } | { StateMachineArn: string };

/** On the state machine for as long as the stack has the hook that stops its executions. */
export const STOP_ON_DELETE_TAG = "slotwise:stop-on-delete";
