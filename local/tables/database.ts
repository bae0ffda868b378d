import { pathToFileURL } from "node:url";
import Libsql from "libsql";

type Value = string | number;

/**
 * One SQLite file, under the schema name `store`. It is attached, not opened, because libsql closes a connection only
 * when its statements have been garbage collected, and detaching closes the file at once.
 */
export class Database {
  private readonly connection = new Libsql(":memory:");
  private readonly statements = new Map<string, Libsql.Statement>();

  constructor(
    readonly file: string,
    mode: "ro" | "rw" | "rwc",
    busyMilliseconds = 5_000,
  ) {
    this.exec(`PRAGMA busy_timeout = ${busyMilliseconds}`);
    this.exec(`ATTACH ${literal(`${pathToFileURL(file)}?mode=${mode}`)} AS store`);
  }

  exec(sql: string): void {
    this.connection.exec(sql);
  }

  /** Gives the number of rows changed. */
  run(sql: string, values: Value[]): number {
    return this.prepared(sql).run(values).changes;
  }

  /** The column `value` of the first row. */
  value(sql: string, values: Value[] = []): unknown {
    return (this.prepared(sql).get(values) as { value: unknown } | undefined)?.value;
  }

  /** A snapshot, also while another process writes. */
  copyTo(file: string): void {
    this.exec(`VACUUM store INTO ${literal(pathToFileURL(file).href)}`);
  }

  rollBack(): void {
    if (this.connection.inTransaction) this.exec("ROLLBACK");
  }

  close(): void {
    this.rollBack();
    this.exec("DETACH store");
    this.connection.close();
  }

  private prepared(sql: string): Libsql.Statement {
    const statement = this.statements.get(sql) ?? this.connection.prepare(sql);
    this.statements.set(sql, statement);
    return statement;
  }
}

export function withDatabase<T>(file: string, mode: "ro" | "rw" | "rwc", work: (database: Database) => T): T {
  const database = new Database(file, mode);
  try {
    return work(database);
  } finally {
    database.close();
  }
}

function literal(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}
