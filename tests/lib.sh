# shellcheck shell=bash
# What the whole-program tests share. tests/run reads it before each test.

export TRACERD_SOCKET=$PWD/control
unset COLUMNS TRACERD_APP_SOCKET SUDO_UID SUDO_GID SUDO_USER
readonly NOBODY=65534 FAILURES=$PWD.failures

fail() {
	echo "$*" >&2
	exit 1
}

skip() {
	echo "$*"
	exit 77
}

require_tools() {
	local tool
	for tool; do command -v "$tool" >/dev/null || skip "needs $tool"; done
}

require_tracing() {
	[ "$(id -u)" = 0 ] || skip "needs root"
	[ -r /sys/kernel/btf/vmlinux ] || skip "needs a kernel with BTF"
	[ "$(nproc)" -ge 2 ] || skip "needs two CPUs"
	require_tools jq zstd
}

end_background_jobs() {
	local pid
	for pid in $(jobs -p); do
		{ kill "$pid" && kill -CONT "$pid"; } 2>/dev/null || true
	done
	for _ in {1..100}; do
		[ -n "$(jobs -pr)" ] || break
		sleep 0.05
	done
	for pid in $(jobs -pr); do kill -KILL "$pid" 2>/dev/null || true; done
	wait
}

# note_failure WHERE COMMAND STATUS... is the ERR trap. 'set -e' misses a failure within "$(...)" in
# an argument, whose output could then pass a check, so that is left in a file for the check to find.
note_failure() {
	local statuses=" ${*:3} "
	# It is no failure that grep finds nothing, or that a reader has had enough.
	[[ $2 != grep* ]] || statuses=${statuses/% 1 / }
	[[ $BASH_SUBSHELL = 0 || ${statuses// 141/} = *[1-9]* ]] || return 0
	echo "failed at $1: $2" | tee -a "$FAILURES" >&2
}

require_no_failure() { [ ! -s "$FAILURES" ] || fail "$1: cannot be checked, since a command has failed"; }

# equal WHAT ACTUAL EXPECTED
equal() {
	require_no_failure "$1"
	[ "$2" = "$3" ] || fail "$1: got '$2', expected '$3'"
}

# holds WHAT ARITHMETIC
holds() {
	require_no_failure "$1"
	(($2)) || fail "$1: $2 does not hold"
}

# has FILE TEXT
has() { grep -qF -- "$2" "$1" || fail "no '$2' in $1: $(head -c 600 "$1")"; }

# has_all OLD NEW compares two files of JSON values. It allows keys to be added, and nothing else.
has_all() {
	[ -s "$1" ] || fail "$1 is empty"
	equal "values in $2" "$(jq -s length "$2")" "$(jq -s length "$1")"
	equal "differences between $1 and $2" "$(jq -ncr --slurpfile old "$1" --slurpfile new "$2" -f "$TESTS_DIR/differences.jq")" ''
}

# exits STATUS COMMAND... leaves the command's output in the files out and err.
exits() {
	local status=0
	"${@:2}" >out 2>err || status=$?
	[ "$status" = "$1" ] || fail "${*:2}: exit status $status, expected $1: $(cat err)"
}

eventually() {
	local deadline=$((SECONDS + 60))
	until "$@"; do
		[ $SECONDS -lt $deadline ] || fail "never came true: $*"
		sleep 0.05
	done
}

answers() { tracectl status >/dev/null 2>&1; }
status_is() { [ "$(tracectl status --json | jq "$1")" = true ]; }
has_handled_its_signals() { [ "$(grep -cE '^(State:.S|ShdPnd:.0*$)' "/proc/$1/status")" = 2 ]; }
is_gone() { ! grep -qs '^State:.[^Z]' "/proc/$1/status"; }

answers_or_is_gone() { answers || is_gone "$daemon"; }

# Sets daemon to its process id. DAEMON_WRAPPER may be a command that executes it.
start_daemon() {
	${DAEMON_WRAPPER-} tracerd --config /dev/null --socket "$TRACERD_SOCKET" --dir files "$@" 2>>daemon.log &
	daemon=$!
	eventually answers_or_is_gone
	! is_gone "$daemon" || fail "the daemon did not start: $(tail -n 8 daemon.log)"
}

stop_daemon() {
	kill "$daemon"
	wait "$daemon" || fail "the daemon failed: $(cat daemon.log)"
}

resident_kib() { awk '$1 == "Rss:" { print $2 }' /proc/"$1"/smaps_rollup; }
cpu_nanoseconds() { cat /proc/"$1"/task/*/schedstat | awk '{ sum += $1 } END { printf "%.0f", sum }'; }

# make_disk SIZE makes ./disk lead to a file system of its own, which ends with the test. It is
# mounted on ./mount in the namespace of $disk_holder.
make_disk() {
	mkdir mount
	unshare --mount sh -c "mount -t tmpfs -o size=$1 tmpfs mount && touch mounted && exec sleep 1h" &
	disk_holder=$!
	eventually test -e mounted
	ln -s "/proc/$disk_holder/root$PWD/mount" disk
}

in_disk_namespace() { nsenter -t "$disk_holder" --mount "$@"; }

# The build directory may be closed to other users, so they get a copy.
as_nobody() {
	[ -d public ] || install -D -t public "$(command -v tracectl)" "$(command -v tracerd)"
	[ -f "public/$1" ] || install -t public "$(command -v "$1")"
	if [ "$(id -u)" = 0 ]; then
		setpriv --reuid $NOBODY --regid $NOBODY --clear-groups "public/$1" "${@:2}"
	else
		"$@"
	fi
}

# record WORKLOAD... leaves trace.fxt, its dump in events, and the workload's output in facts.
record() {
	tracectl record --force -o trace.fxt -- workload "$@" >facts 2>record.log ||
		fail "$(cat record.log)"
	validate trace.fxt
	tracectl dump trace.fxt >events
}

is_preempt_rt() { [[ $(uname -v) == *PREEMPT_RT* ]]; }
fact() { jq -r ".$1" facts; }
info() { tracectl info --json "$1" | jq -c "$2"; }

# count REGEX counts the real events that match, in the dump.
count() { grep -E -- "$1" events | grep -vc ' synthetic=true$' || true; }

real_events() { tracectl dump "$1" | grep -E ' (switch|wakeup|migrate) ' | grep -v synthetic=true; }

# Whether the input holds the lines of this file, with none between them.
holds_in_a_row() { grep -A "$(($(wc -l <"$1") - 1))" -xF "$(head -n 1 "$1")" | cmp - "$1"; }

# The lines of the dump between the renames that the workload marked its measurement with.
between_marks() {
	sed -n "/ thread .* name=\"$(fact first)\"/,/ thread .* name=\"$(fact last)\"/p" events
}

# In the guest every thread is ours, and the whole trace can be held to account.
in_guest() { [ -n "${IN_GUEST-}" ]; }

# shellcheck disable=SC2120 # few callers have options for it
check_schedule() { awk -v strict="${IN_GUEST-}" "$@" -f "$TESTS_DIR/schedule.awk" events events; }

sql() {
	require_tools node
	perfetto-sql "$@"
}

check_in_perfetto() {
	local file=$1 switch_ins
	validate "$file"
	# The guest has no Perfetto, so the host looks at its files afterwards.
	if in_guest; then
		cp "$file" "$(mktemp -p "$IN_GUEST" --suffix "-${file##*/}")"
		return
	fi
	[[ $file != *.zst ]] || { zstd -qdfo unpacked.fxt "$file" && file=unpacked.fxt; }
	require_tools node
	switch_ins=$(tracectl dump "$1" 2>/dev/null | grep -c ' switch .* next_tid=[1-9]' || true)
	sql "$file" \
		"select 'error: ' || name from stats where value > 0 and severity != 'info'" \
		"select 'unnamed: ' || tid from thread where utid != 0 and coalesce(name, '') = ''" \
		"select 'open: ' || ts from sched where dur < 0" \
		"select 'overlap: ' || ts from (select ts, ts + dur as finish,
			lead(ts) over (partition by cpu order by ts, dur) as next from sched)
			where finish > next" \
		"select count(*) from sched" >verdict
	equal "Perfetto's complaints about $1, and then its slices" "$(head verdict)" "$switch_ins"
}

# why OPTION... leaves the answer about trace.fxt in why.json, of which answer checks a condition.
why() { tracectl why --json "$@" trace.fxt >why.json; }
answer() { [ "$(jq "$1" why.json)" = true ] || fail "not $1: $(jq -c 'del(.worst_waits[1:], .victims, .culprits[3:])' why.json | head -c 2500 | fold -w 280)"; }
first_culprit() { echo ".culprits[0].tid == $1 and .culprits[0].ns > 0.8 * .wait_ns"; }
steal_ns() { awk '$1 == "cpu1" { printf "%.0f", $9 * 1e7 }' /proc/stat; }

# check_every_kind FILE asks Perfetto for what write_every_kind() in tests/programs writes.
check_every_kind() {
	equal "every kind in $1" "$(sql "$1" \
		"select name || ':' || (dur > 0) from slice where category = 'demo' and name != 'in child' order by ts" \
		"select a.name || '>' || b.name from flow join slice a on a.id = slice_out join slice b on b.id = slice_in order by a.ts" \
		"select value from counter join counter_track t on t.id = track_id where name like 'queue%' order by value" \
		"select display_value from args where key like '%status'" \
		"select t.name from slice s join thread_track k on k.id = track_id join thread t using (utid) where s.name = 'consume'" \
		"select name from slice where name = 'hidden' union all select name from stats where value > 0 and severity != 'info'" | xargs)" \
		'first:0 produce:1 request:1 relay:1 request:0 consume:1 last:0 produce>relay relay>consume 0.25 4 200 consumer'
}

require_samples() {
	[ -d "${TRACERD_SAMPLES-}" ] || skip "needs the sample traces in TRACERD_SAMPLES"
	require_tools jq zstd
}

sample() { echo "$TRACERD_SAMPLES/$1"; }

with_tracefs() {
	unshare --mount sh -c 'mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing; exec "$@"' - "$@"
}

# These two read the file named folded. The microseconds of the stacks that match, and their percentage.
time_within() { awk -v pattern="$1" '$0 ~ pattern { sum += $NF } END { printf "%.0f", sum }' folded; }
share_within() { echo $((100 * $(time_within "$1") / $(time_within .))); }

# near WHAT ACTUAL EXPECTED MARGIN
near() { holds "$1" "$2 >= $3 - ($4) && $2 <= $3 + ($4)"; }

# check_chains NAME [OPTION...] holds the profile of 'chains divide', run under that name, to its plan.
# Under emulation, starting and exiting take long enough to matter.
check_chains() {
	local top="^$1;_start;__libc_start_main;[^;]*;main;divide"
	tracectl profile --comm "$1" --state running --format=folded "${@:2}" | grep -Ev 'ld-linux|execve|exit_group' >folded
	cat folded
	near "$1: parse" "$(share_within "$top;parse;parse_line;parse_token[; ]")" 70 5
	near "$1: render" "$(share_within "$top;render;render_cell[; ]")" 30 5
	tracectl profile --comm "$1" --state asleep --format=folded "${@:2}" >folded
	cat folded
	near "$1: fetch" "$(share_within "$top;fetch;await_reply;usleep;.*nanosleep.*;hrtimer_nanosleep")" 70 5
	near "$1: retry" "$(share_within "$top;retry;back_off;usleep;.*nanosleep.*;hrtimer_nanosleep")" 30 5
}

# figures FILE [OPTION...] prints what two tellings of one recording must agree on.
figures() {
	validate "$1" 2>validate.log || fail "$(cat validate.log)"
	tracectl report --json --limit all "$@" 2>/dev/null | jq -c '[.duration_ns, .lost, .gap_ns, .partial_schedule],
		(.threads | sort_by(.tid, .run_ns)[] | [.tid, .run_ns, .wait_ns, .switches, .wakeups, .migrations])'
}

# same_figures FILE OTHER...
same_figures() {
	local other
	figures "$1" >first-figures
	for other in "${@:2}"; do figures "$other" | diff first-figures - || fail "$other differs from $1"; done
}

agrees_with_trace_cmd() {
	trace-cmd report -t -i "$1" >report.txt 2>/dev/null
	same_figures "$1" report.txt
}

# waits_of FILE [OPTION...] prints each wait's thread, microseconds, CPU, culprit and waker.
waits_of() {
	tracectl waits --json "$@" 2>/dev/null |
		jq -r '"\(.name):\(.wait_ns / 1000):\(.cpu):\(.culprit.name // .cause):\(.waker.name // .began_by)"' | paste -sd' '
}

# survives_damage FILE cuts it, and overwrites parts of it. Each is refused, or read as a valid stream.
survives_damage() {
	local size step at status
	size=$(stat -c %s "$1")
	for step in {1..12}; do
		at=$((size * step * step / 150))
		head -c $at "$1" >damaged-cut
		install -m 600 "$1" damaged-within
		printf '\377\377\377\177%.0s' {1..8} | dd of=damaged-within bs=1 seek=$at conv=notrunc status=none
		for name in damaged-cut damaged-within; do
			status=0
			tracectl report $name >out 2>err || status=$?
			holds "exit status for $name at $at" "$status <= 1"
			[ $status = 0 ] || [ -s err ] || fail "no message for $name at $at"
			[ ! -s out ] || validate $name 2>/dev/null
		done
	done
}
