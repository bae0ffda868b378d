import { expect, it } from "vitest";
import type { Spec } from "../../../../shared/contract/schema/spec.ts";
import { habitWarnings } from "../../../../shared/rules/spec/habits.ts";

const sweep = (typed: string): Spec => ({ sweep: { x: typed.split(",") } });

it.each<[Spec, string]>([
  [sweep("0..4"), "--sweep x=0,1,2,3,4"],
  [sweep("{10..0..5}"), "--sweep x=10,5,0"],
  [sweep("range(0,3)"), "--sweep x=0,1,2"],
  [sweep("range(3)"), "--sweep x=0,1,2"],
  [sweep("range(0,999999999,2)"), "--sweep x=$(seq -s, 0 2 999999998)"],
  [sweep("np.linspace(0,1,5)"), "--sweep x=A,B,C"],
  [sweep("0.1..0.5"), "--sweep x=A,B,C"],
  [sweep("loguniform(1e-5,1)"), "--sample 'x=loguniform(1e-5,1)'"],
  [sweep("[1,2,3]"), "Leave out the brackets: --sweep x=1,2,3"],
  [sweep("choice(a,b)"), "Leave out the brackets: --sweep x=a,b"],
  [sweep("(1,2),(3,4)"), `--set 'sweep.x=["(1,2)","(3,4)"]'`],
  [sweep('"a,b","c"'), `--set 'sweep.x=["a,b","c"]'`],
  [{ command: ["--lr={{lr}}"], params: { lr: "1" } }, "{{lr}} is not filled; write {{param.lr}}"],
  [{ env: { A: "{{ param.lr }}" }, params: { lr: "1" } }, "write {{param.lr}}"],
  [{ steps: { a: { command: ["{{params.lr}}"] } }, params: { lr: "1" } }, "write {{param.lr}}"],
  [{ command: ["{{ SEED }}"] }, "write {{seed}}"],
  [{ shell: "train {{lr}}", sweep: { lr: ["1"] } }, 'write "$SLOTWISE_PARAM_LR" there'],
  [{ shell: "cd x && source env.sh; train" }, "`. ./FILE`"],
  [{ parties: { a: { shell: "if [[ -f x ]]; then :; fi" } } }, "`[[`"],
  [{ shell: "train &> log" }, ">FILE 2>&1"],
  [{ shell: "set -euo pipefail" }, "bash -c"],
  [{ command: ["source", "env.sh"] }, "is part of a shell"],
  [{ env: { PATH: "/opt/bin:$PATH" } }, "$PATH is not expanded"],
])("warns of %j with the right form", (spec, form) => {
  expect(habitWarnings(spec)).toEqual([expect.stringContaining(form)]);
});

it.each<Spec>([
  sweep("1e-3,../data,2027-01-03,f(x),it's,:(,[1]"),
  { sweep: { x: ["[1,2]", "[3,4]"] } },
  { command: ["docker", "ps", "--format", "{{.Names}} {{name}} {{param.lr}} {{index}}"], params: { lr: "1" } },
  { shell: `bash -c 'source x && [[ -f y ]]' && echo "a &> b" source # source x` },
  { shell: "grep '[[:digit:]]' x >log 2>&1 &" },
])("has nothing to say of %j", (spec) => {
  expect(habitWarnings(spec)).toEqual([]);
});
