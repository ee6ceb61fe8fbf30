# shellcheck shell=bash
# Input that is past the limits, which must be refused by name within a cap on memory.

set_up() { require_tools zstd gzip; }

# within MIB STATUS COMMAND... The sanitizers' own maps would not fit under the cap.
within() (
	ldd "$(command -v tracectl)" | grep libasan >/dev/null || ulimit -v $(($1 * 1024))
	exits "${@:2}"
)

# refused MIB TEXT COMMAND...
refused() {
	within "$1" 1 "${@:3}"
	has err "$2"
}

switch_line() { echo " a-1 [$1] d..2 1.0: sched_switch: prev_comm=a prev_pid=1 prev_prio=120 prev_state=S ==> next_comm=b next_pid=2 next_prio=120"; }

# endless FILE repeats it for as long as anything reads.
endless() { while cat "$1"; do :; done 2>/dev/null; }

test_a_decompression_bomb() {
	head -c 100M /dev/zero | zstd -q >zeros.zst
	refused 128 'unpacks to over 4,000 times its size' tracectl info <(endless zeros.zst)
	# Sound events, which would never end either.
	{ switch_line 000 && yes "$(switch_line 000)" | head -c 100M; } | zstd -q >events.zst || true
	refused 256 'unpacks to over 4,000 times its size' tracectl report <(endless events.zst)
	head -c 8M /dev/zero | gzip >zeros.gz
	refused 128 'over 256M without an event' tracectl info <(switch_line 000 | gzip && endless zeros.gz)
}

test_an_endless_line_and_endless_empty_ones() {
	refused 128 'over 256M without an event' tracectl info /dev/zero
	refused 128 'over 256M without an event' tracectl info <(switch_line 000 && yes '')
	refused 128 'over 256M without an event' tracectl info <(echo '<html>' && yes '<p>')
}

# why reads twice, so it copies a pipe. That must not go on until the disk is full.
test_endless_input_is_not_copied_for_ever() {
	ulimit -f $((300 * 1024))
	TMPDIR=$PWD refused 128 'over 256M without an event' tracectl why /dev/zero
	TMPDIR=$PWD refused 128 'standard input is not a trace' tracectl why - < <(yes)
}

test_millions_of_threads() {
	refused 1024 'has over 500,000 threads' tracectl report <(seq 2 4000000 |
		sed 's/.*/ a-1 [000] d..2 1.0: sched_waking: comm=b pid=& prio=120 target_cpu=000/')
}

# They use one id in turn.
test_a_million_threads_that_have_exited_are_folded() {
	printf '%s\n' ' a-1 [000] d..2 1.0: sched_switch: prev_comm=a prev_pid=0 prev_prio=120 prev_state=R ==> next_comm=b next_pid=2 next_prio=120' \
		' b-2 [000] d..2 1.0: sched_switch: prev_comm=b prev_pid=2 prev_prio=120 prev_state=X ==> next_comm=a next_pid=0 next_prio=120' >life
	within 256 0 tracectl report --by thread <(yes "$(cat life)" | head -n 2200000)
	has out 'past threads that waited least and are not listed'
	tracectl report --by cpu <(yes "$(cat life)" | head -n 2200000) >out
	has out 1,100,000
}

# Each provider names the last of its strings, which asks for the largest table.
test_endless_providers() {
	local id
	{
		printf '\x10\x00\x04\x46\x78\x54\x16\x00'
		for id in {1..2000}; do
			printf '%b' "$(printf '\\x10\\x00\\x%x1\\x%02x' $((id & 15)) $((id >> 4)))" '\0\0\0\0\x22\0\xff\x7f\x01\0\0\0a\0\0\0\0\0\0\0'
		done
	} >providers.fxt
	refused 512 'would take over 256M' tracectl info providers.fxt
}

test_cpu_65535() {
	local line
	for line in "$(switch_line 65535)" 'CPU:65535 [LOST 9 EVENTS]' \
		' a-1 [000] d..2 1.0: sched_waking: comm=b pid=2 prio=120 target_cpu=65535' \
		' a-1 [000] d..2 1.0: sched_migrate_task: comm=b pid=2 prio=120 orig_cpu=0 dest_cpu=8192'; do
		refused 128 'names a CPU above 8,191' tracectl report <(switch_line 000 && echo "$line")
	done
	printf 'ST:0:0\nS:1:ffff:1:1:2\n' >ebpf_trace
	refused 256 'names a CPU above 8,191' tracectl report <(tar -c ebpf_trace)
	# A magic number, and one context switch.
	printf '\x10\x00\x04\x46\x78\x54\x16\x00\x48\x00\xf0\xff\x0f\x00\x00\x10%24s' '' >foreign.fxt
	refused 256 'names a CPU above 8,191' tracectl report foreign.fxt
	tracectl report <(switch_line 8191) >out
}
