import {
  type Alias,
  Composer,
  type CST,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  type Node,
  Parser,
  type Scalar,
  visit,
  type YAMLError,
  type YAMLMap,
} from "yaml";
import type * as z from "zod";
import { bounds } from "../../shared/contract/bounds.ts";
import { quote, Refusal } from "../../shared/contract/errors.ts";
import { dotted } from "../../shared/contract/schema/pieces.ts";
import { type Shape, shapeOf } from "../../shared/contract/schema/shape.ts";
import { fieldNamed, unknownField } from "./field-names.ts";
import { type Anchor, anchorField } from "./paths.ts";

/** Aliases count each time that they are used. */
const MOST_VALUES = 250_000;
const TOO_MANY = `more than ${MOST_VALUES} values, counting what aliases repeat`;
const MOST_CHARACTERS = 4 * bounds.bodyBytes;

/** How the lexer's pieces start where a value does. It puts a unit separator before a plain scalar. */
const VALUE_MARKS = new Set(["[", "{", '"', "'", "*", "\x1f"]);

const PLACEHOLDER = /^\{\{[\w./-]+\}\}$/;

/** Turns YAML or JSON into what a schema takes, keeping each value as it was typed. */
export class YamlReader {
  /** The offset of each dotted path that has been read. */
  private readonly offsets = new Map<string, number>();
  private readonly targets = new Map<Alias, Node | undefined>();
  private readonly lines = new LineCounter();
  private values = 0;
  private characters = 0;
  private pathCharacters = 0;

  constructor(
    private readonly text: string,
    private readonly anchor: Anchor,
    /** How a message names a line. */
    private readonly place: (line: number) => string,
  ) {}

  /** undefined if the text holds nothing. */
  read(schema: z.core.$ZodType): unknown {
    // The library's check for repeated keys takes quadratic time, and would miss two spellings of one field.
    const documents = [...new Composer({ uniqueKeys: false }).compose(this.tokens())];
    const [error] = documents.flatMap(({ errors }) => errors);
    if (error) throw this.refusal(error.pos[0], this.explain(error));
    const [document, second] = documents.filter(({ contents }) => !isScalar(contents) || contents.source !== "");
    if (second) throw this.refusal(second.range[0], "a second document starts here. Put each in its own file.");
    if (!document?.contents) return undefined;
    const anchors = new Map<string, Node>();
    visit(document, {
      Node: (_, node) => {
        if (isAlias(node)) this.targets.set(node, anchors.get(node.source));
        else if (node.anchor) anchors.set(node.anchor, node);
      },
    });
    return this.value(document.contents, shapeOf(schema), []);
  }

  /** Parses piece by piece, so that endless nesting is refused where it begins. */
  private *tokens(): Generator<CST.Token> {
    const parser = new Parser(this.lines.addNewLine);
    this.lines.addNewLine(0);
    this.countValues();
    for (const piece of new Lexer().lex(this.text)) {
      yield* parser.next(piece);
      if (parser.stack.length > 2 * bounds.nesting) throw this.tooDeep(parser.offset);
    }
    yield* parser.end();
  }

  /** A parsed value takes about a kilobyte, so a text that could hold too many is counted first. */
  private countValues(): void {
    if (this.text.length <= MOST_VALUES) return;
    let [values, depth, line] = [0, 0, 1];
    for (const piece of new Lexer().lex(this.text)) {
      if (piece === "[" || piece === "{") depth++;
      else if (piece === "]" || piece === "}") depth--;
      else if (piece.includes("\n")) line += piece.split("\n").length - 1;
      // The parser will stop here, with the truer cause.
      if (depth > 2 * bounds.nesting) return;
      if (VALUE_MARKS.has(piece.charAt(0)) && ++values > MOST_VALUES)
        throw new Refusal(`${this.place(line)}: ${TOO_MANY}`);
    }
  }

  /** The place of a dotted path, or of the nearest thing around it. */
  locate(path: string): string | undefined {
    const offset = this.offsets.get(path);
    if (offset !== undefined) return this.place(this.lines.linePos(offset).line);
    return path.includes(".") ? this.locate(path.slice(0, path.lastIndexOf("."))) : undefined;
  }

  private value(given: unknown, shape: Shape, path: string[]): unknown {
    const node = this.follow(given);
    if (node === undefined) return shape.nullable ? null : "";
    if (path.length > bounds.nesting) throw this.tooDeep(offsetOf(node));
    if (isScalar(node)) return this.scalar(node, shape);
    if (isSeq(node)) {
      const items = shapeOf(shape.items);
      return node.items.map((item, index) => this.child(item, item, items, [...path, String(index)]));
    }
    // To YAML a bare `{{seed}}` is a map within a map.
    const source = node.range && isMap(node) && node.flow ? this.text.slice(node.range[0], node.range[1]) : "";
    if (!PLACEHOLDER.test(source)) return this.map(node as YAMLMap, shape, path, 0);
    this.countText(given, source);
    return source;
  }

  private child(at: unknown, node: unknown, shape: Shape, path: string[]): unknown {
    // A long key is repeated in every path below it. Past this, a message names the line of what lies around.
    if (this.pathCharacters < MOST_CHARACTERS) {
      const key = dotted(path);
      this.pathCharacters += key.length;
      this.offsets.set(key, offsetOf(at));
    }
    return this.value(node, shape, path);
  }

  private scalar(node: Scalar, shape: Shape): unknown {
    const { value, source = String(value) } = node;
    if (value === null && shape.nullable) return null;
    if (value === null && (shape.fields || shape.values)) return {};
    const exact = typeof value === "number" ? Math.abs(value) <= Number.MAX_SAFE_INTEGER : typeof value === "boolean";
    return shape.free && exact ? value : this.typed(node, source);
  }

  private typed(node: Scalar, source: string): string {
    if (node.tag?.startsWith("!")) {
      throw this.refusal(offsetOf(node), `YAML takes ${quote(node.tag)} for a tag. Put the whole value in quotes.`);
    }
    if (node.type !== "PLAIN") return source;
    if (/^[“”„‘’]/.test(source)) {
      throw this.refusal(offsetOf(node), `${source.slice(0, 40)} has curly quotes. Use straight ones (").`);
    }
    if (/^\u00a0|:\u00a0|\u00a0$/.test(source)) {
      throw this.refusal(offsetOf(node), "this line has a no-break space. Use plain spaces.");
    }
    return source;
  }

  private map(node: YAMLMap, shape: Shape, path: string[], merges: number): Record<string, unknown> {
    if (merges > bounds.nesting) throw this.tooDeep(offsetOf(node));
    const own = new Map<string, unknown>();
    const merged: [string, unknown][] = [];
    for (const { key, value } of node.items) {
      const keyNode = this.follow(key);
      if (!isScalar(keyNode)) throw this.refusal(offsetOf(key), 'expected a name. Put text that has "{" in quotes.');
      const typed = this.typed(keyNode, keyNode.source ?? "");
      if (typed === "<<" && keyNode.type === "PLAIN") {
        for (const source of this.mergeSources(value)) {
          for (const entry of Object.entries(this.map(source, shape, path, merges + 1))) merged.push(entry);
        }
        continue;
      }
      const name = shape.fields ? fieldNamed(shape.fields, typed) : typed;
      if (name === undefined) {
        // An editor's schema, and a place to keep anchors.
        if (path.length === 0 && /^(\$schema$|x-)/.test(typed)) continue;
        throw this.refusal(offsetOf(key), unknownField(shape.fields ?? {}, typed));
      }
      if (own.has(name)) throw this.refusal(offsetOf(key), `${quote(name)} is given twice. Keep one.`);
      const inner = shapeOf(shape.fields ? shape.fields[name] : shape.values);
      const leftBlank =
        shape.fields && !inner.nullable && (value === null || (isScalar(value) && value.value === null));
      const read = leftBlank ? undefined : this.child(key, value, inner, [...path, name]);
      own.set(name, shape.fields ? anchorField(name, read, this.anchor) : read);
    }
    // Of several merged maps the first wins, and the map's own keys win over all.
    const inherited = new Map<string, unknown>();
    for (const [name, value] of merged) if (!inherited.has(name)) inherited.set(name, value);
    return Object.fromEntries([...new Map([...inherited, ...own])].filter(([, value]) => value !== undefined));
  }

  private mergeSources(value: unknown): YAMLMap[] {
    const node = this.follow(value);
    const sources = isSeq(node) ? node.items.map((item) => this.follow(item)) : [node];
    if (sources.every((source) => isMap(source))) return sources;
    throw this.refusal(offsetOf(value), '"<<" takes a map, or a list of maps');
  }

  private follow(node: unknown): Node | undefined {
    if (++this.values > MOST_VALUES) throw this.refusal(offsetOf(node), TOO_MANY);
    const target = isAlias(node) ? this.target(node) : ((node as Node | null) ?? undefined);
    if (isScalar(target)) this.countText(node, target.source ?? "");
    return target;
  }

  private target(alias: Alias): Node {
    const target = this.targets.get(alias);
    if (target) return target;
    throw this.refusal(
      offsetOf(alias),
      `no anchor is named ${quote(alias.source)}. Put text that starts with * in quotes.`,
    );
  }

  private countText(at: unknown, text: string): void {
    this.characters += text.length;
    if (this.characters <= MOST_CHARACTERS) return;
    throw this.refusal(
      offsetOf(at),
      `more than ${MOST_CHARACTERS / 1024 ** 2} MB of text, counting what aliases repeat`,
    );
  }

  private explain({ code, message, pos }: YAMLError): string {
    const { line } = this.lines.linePos(pos[0]);
    const source = this.text.slice(this.lines.lineStarts[line - 1], this.lines.lineStarts[line]);
    if (code === "TAB_AS_INDENT" || /^ *\t/.test(source)) return "YAML cannot be indented with tabs. Use spaces.";
    if (code === "BAD_DQ_ESCAPE") return `${message}. Between double quotes, write a backslash as \\\\.`;
    if (/[“”„‘’]/.test(source)) return 'this line has curly quotes. Use straight ones (").';
    if (source.includes("\u00a0")) return "this line has a no-break space. Use plain spaces.";
    if (/^\s*```/.test(source)) return "this line is a Markdown fence. Remove it, and the one that closes it.";
    if (/^\s*\/[/*]/.test(source)) return "a comment starts with #, not with // or /*.";
    const needsQuotes = source.includes("{{") || code === "BLOCK_AS_IMPLICIT_KEY";
    return needsQuotes ? `${message}. Check the indentation, and put text that has "{{" or ": " in quotes.` : message;
  }

  private tooDeep(offset: number): Refusal {
    return this.refusal(offset, `nested more than ${bounds.nesting} levels deep`);
  }

  private refusal(offset: number, message: string): Refusal {
    return new Refusal(`${this.place(this.lines.linePos(offset).line)}: ${message}`);
  }
}

function offsetOf(node: unknown): number {
  return (node as Node | null)?.range?.[0] ?? 0;
}
