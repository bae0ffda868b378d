// The type of `#state-machine`, so that the code type-checks before `dist/state-machine.json` is built.
import type { StateMachine } from "aws-local-stepfunctions";

declare const definition: ConstructorParameters<typeof StateMachine>[0];
export default definition;
