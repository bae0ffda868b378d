import { quote, Refusal } from "../../shared/contract/errors.ts";
import { type Environment, variableKey } from "../../shared/contract/schema/fields.ts";
import { ownValue } from "../values.ts";
import { readText } from "./read-text.ts";

const IGNORED = /^\s*(#|::|@?rem(\s+(?![\s=])|$)|@echo off\s*$|$)/i;
const ASSIGNMENT = /^\s*(?:(?:export|set|declare -x)\s+|\$env:)?([^\s=]+)\s*(?:=(.*))?$/is;
const CMD_QUOTED = /^\s*set\s+"([^\s=]+)=(.*)"\s*$/is;
const ESCAPES: Record<string, string> = { n: "\n", r: "\r", t: "\t", '"': '"', "\\": "\\", $: "$", "`": "`" };

/**
 * Reads `NAME=value` lines as dotenv, shells, cmd and PowerShell write them. Nothing is expanded.
 * Messages never repeat a line, which may hold a secret.
 */
export async function readEnvFile(path: string): Promise<Environment> {
  const { name: file, text } = await readText(path);
  const lines = text.split("\n");
  const variables = new Map<string, string>();
  for (let index = 0; index < lines.length; index++) {
    const line = lines[index] ?? "";
    if (IGNORED.test(line)) continue;
    const number = index + 1;
    const refuse = (why: string) => new Refusal(`${file}:${number}: ${why}`);
    const literal = CMD_QUOTED.exec(line);
    const [, name, rest] = literal ?? ASSIGNMENT.exec(line) ?? [];
    const copied = name === undefined || rest !== undefined ? undefined : ownValue(name);
    if (name === undefined || (rest === undefined && typeof copied !== "string")) {
      throw refuse("expected NAME=VALUE, or the name of a variable that is set here");
    }
    const [fault] = variableKey.safeParse(name).error?.issues ?? [];
    if (fault) throw refuse(`${quote(name)}: ${fault.message}`);
    if (name === "__proto__") throw refuse(`${quote(name)} cannot be used as a name`);
    if (rest === undefined || literal) variables.set(name, rest ?? copied ?? "");
    else if (/^\s*["']/.test(rest)) {
      const verbatim = /^\s*\$env:/i.test(line);
      const value = unquote(rest.trimStart(), () => lines[++index], verbatim);
      if (value === undefined) throw refuse(`the quotes around ${name}'s value are not closed, or text follows them`);
      variables.set(name, value);
    } else if (/^\s*[“”„‘’]/.test(rest)) throw refuse(`${name}'s value has curly quotes. Use straight ones (").`);
    else {
      let last = index;
      const quoted = /^\s*`/.test(rest) ? unquote(rest.trimStart(), () => lines[++last], true) : undefined;
      // Backticks are quotes to dotenv only around a whole value.
      if (quoted !== undefined) index = last;
      variables.set(name, quoted ?? withoutComment(rest).trim());
    }
  }
  return Object.fromEntries(variables);
}

/** A ` #` between quotes within a value, as in `--name "run #3"`, starts no comment. */
function withoutComment(value: string): string {
  for (const { 0: found, index } of value.matchAll(/(?<!\w)(["'`]).*?\1|\s#/gs)) {
    if (found.endsWith("#")) return value.slice(0, index);
  }
  return value;
}

/** A quoted value, which may go on over several lines. undefined if it is malformed. */
function unquote(first: string, nextLine: () => string | undefined, verbatim: boolean): string | undefined {
  const mark = first[0];
  // In "C:\new\table" the backslashes are not escapes.
  const escapes = mark === '"' && !verbatim && !/^"[A-Za-z]:\\(?!\\)/.test(first);
  let value = "";
  for (let line: string | undefined = first.slice(1); line !== undefined; line = nextLine()) {
    for (let at = 0; at < line.length; at++) {
      const escaped = escapes && line[at] === "\\" ? ESCAPES[line[at + 1] ?? ""] : undefined;
      if (escaped !== undefined) {
        value += escaped;
        at++;
      } else if (mark === "'" && line.startsWith("'\\''", at)) {
        value += "'";
        at += 3;
      } else if (line[at] === mark) return /^\s*(;\s*)?(#.*)?$/s.test(line.slice(at + 1)) ? value : undefined;
      else value += line[at];
    }
    value += "\n";
  }
  return undefined;
}
