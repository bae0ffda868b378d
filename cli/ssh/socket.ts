import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { Duplex } from "node:stream";
import { finished } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import type { Variables } from "../../client/home.ts";
import { sshFailure } from "./failure.ts";

const OPTIONS = ["ConnectTimeout=20", "ServerAliveInterval=15"].flatMap((option) => ["-o", option]);
/** As long as sshd gives a person to type a password. */
const SIGN_IN_MILLISECONDS = 120_000;
const STDERR_CHARACTERS_KEPT = 2_000;

/**
 * A TCP connection from `host` to `target`, as the stdin and stdout of `ssh -W`. Unlike `ssh -L` it opens no port here
 * for another program to use or to take first, and it ends with its pipe even if this process is killed.
 */
export class SshSocket extends Duplex {
  /** Set if it ended before anything came through. */
  failure?: Error;
  private readonly ssh: ChildProcessWithoutNullStreams;
  private said = "";
  private hasAnswered = false;
  private patience = 0;
  private silence?: NodeJS.Timeout;

  constructor(
    private readonly host: string,
    private readonly target: string,
    env: Variables,
  ) {
    super({ allowHalfOpen: false });
    const { SLOTWISE_TOKEN: _, ...tokenless } = env;
    this.ssh = spawn("ssh", [...OPTIONS, "-W", target, "--", host], { env: tokenless });
    // Its exit says more than a broken pipe does.
    this.ssh.stdin.on("error", () => undefined);
    this.ssh.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.said = (this.said + text).slice(-STDERR_CHARACTERS_KEPT);
    });
    this.ssh.stdout.on("data", (chunk: Buffer) => {
      this.hasAnswered = true;
      this.setTimeout(this.patience);
      if (!this.push(chunk)) this.ssh.stdout.pause();
    });
    this.ssh.stdout.on("end", () => this.hasAnswered && this.push(null));
    this.ssh.on("error", ({ code, message }: NodeJS.ErrnoException) => {
      this.fail(new Error(code === "ENOENT" ? "there is no `ssh` on the PATH" : `cannot start ssh: ${message}`));
    });
    this.ssh.on("exit", (status, signal) => void this.explainExit(signal ?? `status ${status}`));
  }

  private async explainExit(how: string): Promise<void> {
    // A ControlPersist master or a ProxyCommand may keep the pipes open.
    const drained = Promise.allSettled([finished(this.ssh.stdout), finished(this.ssh.stderr)]);
    await Promise.race([drained, sleep(200, undefined, { ref: false })]);
    if (!this.hasAnswered) this.fail(sshFailure(this.host, this.target, this.said, `ended with ${how}`));
  }

  private fail(failure: Error): void {
    if (this.destroyed) return;
    this.failure = failure;
    this.destroy(failure);
  }

  override _read(): void {
    this.ssh.stdout.resume();
  }

  override _write(chunk: Buffer, _: BufferEncoding, done: () => void): void {
    this.setTimeout(this.patience);
    this.ssh.stdin.write(chunk, () => done());
  }

  override _final(done: () => void): void {
    this.ssh.stdin.end();
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    clearTimeout(this.silence);
    this.ssh.kill();
    for (const pipe of this.ssh.stdio) pipe?.destroy();
    done(error);
  }

  // The rest is what an HTTP agent asks of a socket.

  setTimeout(milliseconds: number): this {
    clearTimeout(this.silence);
    this.patience = milliseconds;
    if (this.destroyed) return this;
    const giveUp = () => this.fail(sshFailure(this.host, this.target, this.said, "brought no answer in time"));
    if (!this.hasAnswered) this.silence = setTimeout(giveUp, SIGN_IN_MILLISECONDS);
    else if (milliseconds > 0) this.silence = setTimeout(() => this.emit("timeout"), milliseconds);
    return this;
  }

  setKeepAlive(): void {}
  ref(): void {}
  unref(): void {}
}
