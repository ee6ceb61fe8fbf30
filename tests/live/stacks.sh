# shellcheck shell=bash disable=SC2154 # start_daemon sets $daemon
# Stacks of a program whose call chains are known: what is taken, for whom, and what is made of it.

readonly TWO_CAPABILITIES="setpriv --reuid $NOBODY --regid $NOBODY --clear-groups --inh-caps -all,+bpf,+perfmon --ambient-caps +bpf,+perfmon"

set_up() { require_tracing; }

record_stacks() {
	tracectl record --force --stacks -o trace.fxt -- "$@" >facts 2>record.log || fail "$(cat record.log)"
	validate trace.fxt
}

start_unprivileged_daemon() {
	chmod 777 .
	install -D -t public "$(command -v tracerd)"
	PATH=$PWD/public:$PATH DAEMON_WRAPPER=$TWO_CAPABILITIES start_daemon "$@"
}

# user_frames_of NAME FILE counts that thread's stacks that reach into its program.
user_frames_of() { tracectl dump "$2" | grep -c " stack .* name=\"$1\".*\"module\": *\"chains\"" || true; }
parser_of() { pgrep --parent "$(pgrep --parent "$1")"; }

test_kernel_stacks_of_long_sleeps_need_only_the_two_capabilities() {
	start_unprivileged_daemon
	chains divide 4 >facts
	tracectl snapshot --last 1min -o trace.fxt
	tracectl profile --pid "$(fact pid)" --state asleep --format=folded trace.fxt >folded
	near "the sleeps" "$(time_within '^chains;[a-z0-9_]*(SYSCALL|sync)[^ ]*;hrtimer_nanosleep')" "$(fact sleep_us)" "$(fact sleep_us) / 10"
	equal "user frames, and addresses" "$(user_frames_of chains trace.fxt) $(tracectl dump trace.fxt | grep -c ' stack .*ffff' || true)" '0 0'
	exits 0 tracectl profile --pid "$(fact pid)" trace.fxt
	has err "tracectl record --stacks"
}

test_the_budget_skips_and_counts_but_keeps_room_for_a_stall() {
	start_daemon --stacks 'Comm=chains,Comm=worker-*'
	taskset -c 1 chains crowd 3 >facts
	tracectl snapshot --last 1min -o trace.fxt
	tracectl profile --json --state asleep --pid "$(fact pid)" trace.fxt >why.json
	# A CPU may take 100 a second, and what it has saved up.
	answer ".sleep_stacks < 600 + 100 * .duration_ns / 1e9 and .sleep_stacks + .stacks_skipped >= 0.98 * $(fact sleeps)"
	status_is ".stacks_skipped >= $(jq .stacks_skipped why.json)"
	why --comm worker-3
	answer '.stalls[0].function == "cache_get"'
}

test_why_stalls_and_path_name_the_holder_and_the_held() {
	record_stacks chains lock 250
	tracectl why --comm worker-3 trace.fxt >out
	grep -E '^worker-3 was blocked for [0-9.]+ms in cache_get at .*, until flusher \([0-9]+\) released it. flusher ran .* in rebuild_index\.' out
	equal stalls "$(tracectl stalls --json --comm worker-3 trace.fxt | jq -c 'select(.kind == "blocked") | [.function, .root.function, .root.release_function]')" \
		'["cache_get","rebuild_index","flush_cache"]'
	equal path "$(tracectl path --json --stall --comm worker-3 trace.fxt | jq -c '.threads[0] | [.name, .function]')" '["flusher","rebuild_index"]'
	tracectl path --stall --comm worker-3 trace.fxt | grep -E 'flusher .*running .* in rebuild_index'
	tracectl profile --comm worker-3 --state blocked --format=folded trace.fxt >folded
	holds "the blocked time in cache_get" "$(share_within ';serve;cache_get;') >= 95"
}

# unknown_us OPTION... is the time that is in no state, because the kernel did not report a switch.
unknown_us() { tracectl report --json "$@" | jq '.total.unknown_ns / 1000 | ceil'; }

# near_but_for_unknown WHAT ACTUAL EXPECTED MARGIN UNKNOWN. Unknown time can only take away.
near_but_for_unknown() { holds "$1" "$2 >= $3 - ($4) - ($5) && $2 <= $3 + ($4)"; }

test_the_weights_are_the_schedule_s_and_every_format_has_them() {
	local proto=/usr/share/gocode/src/github.com/google/pprof/proto total samples left_out in_perfetto
	require_tools protoc
	[ -d $proto ] || skip "needs pprof's profile.proto"
	SECRET=on-the-stack-$$ record_stacks chains divide 8
	equal "the stack's bytes in the file" "$(grep -c "on-the-stack" trace.fxt || true)" 0
	tracectl profile --json --state all --comm chains trace.fxt >all.json
	tracectl report --json --comm chains trace.fxt | jq .total >report.json
	equal "wall time" "$(jq -c '[.run_ns, .wait_ns, .sleep_ns, ([.functions[].self_ns] | add)]' all.json)" \
		"$(jq -c '[.run_ns, .wait_ns, .sleep_ns, .run_ns + .wait_ns + .sleep_ns + .unknown_ns]' report.json)"
	total=$(jq .total_ns all.json) samples=$(jq .samples all.json)
	near "samples at 100 a second" "$samples" "$(fact run_us) / 10000" 15
	holds "idle sleep, unasked" "$(tracectl profile --json --comm chains trace.fxt | jq .sleep_ns) < $(fact sleep_us) * 1000 / 10"

	tracectl profile --state all --comm chains trace.fxt -o out.folded && mv out.folded folded
	near "folded microseconds" "$(time_within .)" "$total / 1000" "$(wc -l <folded)"
	tracectl profile --state all --comm chains trace.fxt -o out.pb.gz
	zcat out.pb.gz | protoc -I $proto --decode perftools.profiles.Profile profile.proto >decoded
	equal "pprof's nanoseconds" "$(awk '$1 == "value:" && ++n % 2 == 0 { sum += $2 } END { printf "%.0f", sum }' decoded)" "$total"
	has decoded 'string_table: "parse_token"'

	tracectl convert trace.fxt -o trace.packed
	equal "from a packed file" "$(tracectl profile --json --state all --comm chains trace.packed)" "$(cat all.json)"
	tracectl convert trace.fxt -o trace.pftrace
	check_in_perfetto trace.fxt
	# The profile leaves out samples in unknown time: one for each 10 ms, or more if it is in pieces.
	left_out="($(unknown_us --comm chains trace.fxt) + 9999) / 10000 * 2"
	for file in trace.fxt trace.pftrace; do
		in_perfetto=$(sql $file "select count(*) from perf_sample join thread using (utid)
			join stack_profile_callsite c on c.id = callsite_id join stack_profile_frame f on f.id = c.frame_id
			join stack_profile_callsite p on p.id = c.parent_id join stack_profile_frame g on g.id = p.frame_id
			where tid = $(fact pid) and f.name = 'parse_token' and g.name = 'parse_line'" \
			"select name from stats where value > 0 and severity != 'info'")
		near_but_for_unknown "samples, against Perfetto's from $file" \
			"$(jq '.functions[] | select(.function == "parse_token") | .samples' all.json)" "$in_perfetto" 0 "$left_out"
	done
}

test_only_those_who_ask_get_user_stacks_and_only_of_whom_they_name() {
	printf '%s\n' Stacks=Comm=flusher >tracerd.conf
	start_daemon --config tracerd.conf
	tracectl record -o plain.fxt -- tracectl record --stacks -o trace.fxt -- chains lock 1200 2>record.log
	tracectl snapshot --last 1min -o history.fxt
	equal "in a plain recording, and of another thread" "$(user_frames_of '[^"]*' plain.fxt) $(user_frames_of worker-3 history.fxt)" '0 0'
	holds "of those that were asked for" "$(user_frames_of flusher history.fxt) > 100 && $(user_frames_of worker-3 trace.fxt) > 0"

	chains lock 1200
	equal "with nobody else asking" "$(tracectl profile --json --last 1s --comm flusher | jq -r '.functions[0].function')" rebuild_index
	: >tracerd.conf
	tracectl reload
	eventually eval "! pgrep --parent $daemon"
}

test_without_an_unwinder_the_group_is_told_what_to_do_and_root_needs_nothing() {
	start_unprivileged_daemon --stacks all
	status_is '.warnings | any(contains("enable --now tracerd-symbols.socket"))'
	chmod 777 control
	exits 1 as_nobody tracectl record --stacks -d 10ms -o refused.fxt
	has err "enable --now tracerd-symbols.socket"
	record_stacks chains lock 100
	holds "root's stacks" "$(user_frames_of flusher trace.fxt) > 0"

	tracerd-symbols --socket symbols &
	eventually chown "$NOBODY" symbols
	eventually status_is '.warnings | all(contains("Stacks=") | not)'
	as_nobody tracectl record --stacks -o member.fxt -- "$(install -t public "$(command -v chains)" && echo public/chains)" lock 100
	holds "a member's stacks" "$(user_frames_of flusher member.fxt) > 0"
}

test_an_unwinder_that_crashes_or_hangs_costs_only_stacks() {
	local parser
	start_daemon --stacks all
	eventually parser_of "$daemon"
	parser=$(parser_of "$daemon")
	equal "its user, capabilities and filter" "$(awk '/^(Uid|CapPrm|Seccomp):/ { print $2 }' "/proc/$parser/status" | xargs)" "$NOBODY 0000000000000000 2"
	kill -STOP "$parser"
	record_stacks workload ping-pong 200000 1 1
	equal "the schedule" "$(info trace.fxt '[.complete, .lost, .switches >= 400000]')" '[true,0,true]'
	kill -SEGV "$parser" && kill -CONT "$parser"
	eventually grep 'starts again' daemon.log
	record_stacks chains lock 200
	holds "after the crash" "$(user_frames_of flusher trace.fxt) > 10"
}

test_a_stack_that_is_too_deep_says_so() {
	local margin
	record_stacks sh -c 'chains deep 50; exec chains deep 100'
	tracectl profile --comm chains --state running --format=folded trace.fxt >folded
	margin="15 + 100 * $(unknown_us --comm chains trace.fxt) / $(time_within .)"
	near "whole, with 50K of frames" "$(share_within '^chains;_start;.*;main;descend;')" 50 "$margin"
	near "cut, with 100K" "$(share_within '^chains;.incomplete.;descend;')" 50 "$margin"
	equal "frames" "$(awk '/;main;descend;/ { print gsub(/descend/, "") }' folded | sort -n | tail -n 1)" 50
}

test_sleeps_agree_with_offcputime() {
	local pid peer chain
	require_tools offcputime cc
	cc -O2 -fno-omit-frame-pointer -pthread -o framed "$TESTS_DIR/workloads/chains.c"
	start_daemon --stacks all
	# It waits at both ends, since offcputime names frames only while their process lives.
	mkfifo gate
	./framed gated 10 <gate >facts &
	pid=$!
	exec 3>gate
	# It misses a stack whose hash is another's, which its usual table of 1,024 makes likely enough.
	with_tracefs offcputime --stack-storage-size 65536 -p $pid 4 >offcputime.txt 2>offcputime.log 3>&- &
	peer=$!
	eventually eval "bpftool prog show | grep -w sched_switch >/dev/null"
	sleep 0.5
	echo >&3
	wait $peer
	exec 3>&-
	cat offcputime.txt offcputime.log
	tracectl profile --pid $pid --state all --format=folded | grep -E 'nanosleep.*(asleep|waiting)' >folded
	for chain in fetch retry; do
		peer=$(awk -v chain=$chain '$NF == chain || $1 == chain { found = 1 } $1 == "-" { getline; sum += found * $1; found = 0 } END { print sum + 0 }' offcputime.txt)
		holds "offcputime's $chain" "$peer > 100000"
		near_but_for_unknown "microseconds in $chain" "$(time_within ";$chain;")" "$peer" "$peer / 50" "$(unknown_us --pid $pid)"
	done
}

test_steal_time_is_the_kernel_s_and_frequency_is_cpufreq_s() {
	local before after
	cat >with-cpufreq <<-'END'
		mount -t tmpfs tmpfs /sys/devices/system/cpu/cpu1 && mkdir /sys/devices/system/cpu/cpu1/cpufreq &&
			echo 1234000 >/sys/devices/system/cpu/cpu1/cpufreq/scaling_cur_freq && exec "$@"
	END
	DAEMON_WRAPPER="taskset -c 0 unshare --mount sh with-cpufreq" start_daemon --continuous no
	before=$(steal_ns)
	record spin 3000 1
	after=$(steal_ns)
	# /proc/stat counts in hundredths of a second, and a little before and after the recording.
	near "steal time" "$(awk '$2 == "steal" && $3 == "cpu=1" { sum += substr($4, 11) } END { printf "%.0f", sum }' events)" "$after - $before" "20000000 + ($after - $before) / 4"
	why --comm "*"
	answer '.frequency_khz == 1234000 and .steal_ns <= .host_steal_ns'
	tracectl convert trace.fxt -o trace.pftrace
	equal "in Perfetto" "$(sql trace.pftrace "select distinct cpu || ' ' || cast(value as int) from counter join cpu_counter_track t on t.id = track_id where name = 'cpufreq' and cpu = 1")" '1 1234000'
}

test_why_says_that_the_hypervisor_took_the_cpu() {
	KERNEL_SHIM=steal LD_PRELOAD=$BUILD_DIR/tests/.libs/kernel-shim.so DAEMON_WRAPPER='taskset -c 0' start_daemon --continuous no
	record spin 1000 1
	why --comm spinner
	answer '.steal_ns > 0.3 * .run_ns and .steal_ns < 0.5 * .run_ns and (.summary | test("The hypervisor took the CPU for [0-9.]+ms of the "))'
}
