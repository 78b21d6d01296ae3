// A shell's commands may use Unix sockets of their own, as test runners do. A socket in the workspace could lead to a
// process outside, so they get them only where Landlock can refuse every other.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { RawPath } from "../../core/base/raw-paths.js";
import { SYSTEM_PATH } from "../../core/installation.js";

/** From linux/landlock.h. The system calls have the same numbers on every processor. */
const [CREATE_RULESET, ADD_RULE, RESTRICT_SELF] = [444, 445, 446];
const [REFER, RESOLVE_UNIX, FIRST_ABI] = [1 << 13, 1 << 16, 9];

/**
 * Node cannot make these system calls. The first argument names a folder in which any socket may be reached, if any.
 * A ruleset forbids moving a file to another folder, unless it allows `REFER`.
 */
const RESTRICT = `my $shared = shift;
my $rules = syscall(${CREATE_RULESET}, my $handled = pack("Q", ${REFER | RESOLVE_UNIX}), 8, 0);
for (["/", ${REFER}], $shared ? [$shared, ${RESOLVE_UNIX}] : ()) {
  open(my $folder, "<", $_->[0]) or die "Landlock: $!\\n";
  syscall(${ADD_RULE}, $rules, 1, my $rule = pack("Ql", $_->[1], fileno $folder), 0) == 0 or die "Landlock: $!\\n";
}
syscall(${RESTRICT_SELF}, $rules, 0) == 0 or die "Landlock: $!\\n";
exec { $ARGV[0] } @ARGV or die "$!\\n"`;

/**
 * Returns the command line that keeps what follows it to its own sockets, and to its conversation's in /tmp. Returns
 * undefined if this machine cannot do that. `lasting` is the conversation's folder.
 */
export function ownSocketsOnly(given: readonly RawPath[], lasting: string): string[] | undefined {
  const perl = SYSTEM_PATH.map((folder) => `${folder}/perl`).find((path) => existsSync(path));
  if (perl === undefined || !hasLandlock(perl, lasting)) return undefined;
  // A rule for /tmp would cover all that is mounted below it.
  const shared = given.some((path) => /^\/tmp(?:\/|$)/.test(path)) ? "" : "/tmp";
  return [perl, "-e", RESTRICT, "--", shared];
}

/** Asks the kernel once for each conversation and boot. A stale yes is safe, since `RESTRICT` then runs nothing. */
function hasLandlock(perl: string, lasting: string): boolean {
  const boot = readFileSync("/proc/sys/kernel/random/boot_id", "latin1").trim();
  const [yes, no] = [join(lasting, `landlock-${boot}`), join(lasting, `no-landlock-${boot}`)];
  if (!existsSync(yes) && !existsSync(no)) {
    const isAble = `exit(syscall(${CREATE_RULESET}, 0, 0, 1) < ${FIRST_ABI})`;
    const { status } = spawnSync(perl, ["-e", isAble], { env: {}, stdio: "ignore" });
    if (status !== null) writeFileSync(status === 0 ? yes : no, "");
  }
  return existsSync(yes);
}
