import { expect, it } from "vitest";
import { nameOf } from "../../../../shared/rules/spec/effective.ts";

it.each([
  [{ command: ["python", "train.py", "--config", "base.py"] }, "python train.py"],
  [{ command: ["/opt/venv/bin/python3", "-u", "src/train.py"] }, "python3 train.py"],
  [{ command: ["python", "-m", "lab.train", "base.py"] }, "python lab.train"],
  [{ command: ["torchrun", "--nproc-per-node", "8", "train.py"] }, "torchrun train.py"],
  [{ command: ["./train.py", "base.py"] }, "train.py"],
  [{ command: ["sh", "-c", "python train.py"] }, "sh"],
  [{ command: ["python", "{{param.script}}.py"] }, "python"],
  [{ shell: "python train.py > out.txt" }, "python train.py"],
  [{ shell: "make; python train.py" }, "make"],
  [{ command: ["python", "train.py"], name: "mine" }, "mine"],
])("calls %j %s", (spec, name) => {
  expect(nameOf(spec)).toBe(name);
});
