# shellcheck shell=bash
# report, why and waits: against other tools, and in planted scenarios.

set_up() { require_tracing; }

# thread TID JQ
thread() { jq -c ".threads[] | select(.tid == $1) | $2" report.json; }
analyse() { tracectl report --json trace.fxt >report.json; }

# near WHAT ACTUAL EXPECTED PERCENT [SLACK]
near() { holds "$1" "($2 > $3 ? $2 - $3 : $3 - $2) <= $3 * $4 / 100 + ${5:-0}"; }

test_times_agree_with_schedstat_and_perfetto() {
	local name tid stolen
	stolen=$(steal_ns)
	record siblings 2000 1
	stolen=$(($(steal_ns) - stolen))
	analyse
	for name in victim sibling; do
		tid=$(fact $name.tid)
		# The kernel leaves out what a hypervisor took.
		near "$name's run, by schedstat" "$(thread "$tid" .run_ns)" "$(fact $name.run_ns)" 2 $stolen
		near "$name's wait, by schedstat" "$(thread "$tid" .wait_ns)" "$(fact $name.wait_ns)" 2 $stolen
		equal "$name's run and switches, by Perfetto" "$(thread "$tid" '[.run_ns, .switches]')" \
			"$(sql trace.fxt "select '[' || sum(dur) || ',' || count(*) || ']' from sched join thread using (utid) where tid = $tid")"
		near "$name's wait, by Perfetto" "$(thread "$tid" .wait_ns)" \
			"$(sql trace.fxt "select sum(dur) from thread_state join thread using (utid) where tid = $tid and state in ('R', 'W')")" 1 \
			"$(thread "$tid" .unknown_ns)"
	done
}

test_times_agree_with_perf_sched_timehist() {
	local tid run wait
	require_tools perf
	# shellcheck disable=SC2016 # for the inner shell
	tracectl record -o trace.fxt -- unshare --mount sh -c '
		mountpoint -q /sys/kernel/tracing || mount -t tracefs tracefs /sys/kernel/tracing
		perf sched record -q -m 4M -o perf.data -- workload siblings 2000 1' >facts 2>record.log
	analyse
	tid=$(fact victim.tid)
	# Its wait column is all the time off the CPU, which for this thread is 1 ms of sleep and the rest.
	read -r run wait < <(perf sched timehist -i perf.data --tid "$tid" 2>/dev/null |
		awk -v who="[$tid/" 'index($3, who) { wait += $4; run += $6 } END { printf "%.0f %.0f\n", run * 1e6, wait * 1e6 }')
	near run "$(thread "$tid" .run_ns)" "$run" 2
	near "wait and sleep" "$(thread "$tid" '.wait_ns + .sleep_ns')" "$wait" 2
}

test_counts_equal_getrusage_and_the_groupings_add_up() {
	record ping-pong 1000 0 1
	tracectl report --json --comm "$(fact first)" trace.fxt >report.json
	equal switches "$(thread "$(fact tid)" .switches)" "$(fact switches)"
	analyse
	equal sums "$(jq -c '[(.threads, .processes, .cgroups, .cpus, [.total]) |
		[map(.run_ns), map(.wait_ns), map(.switches), map(.wakeups), map(.migrations), map(.waits)] | map(add)] | unique | length' report.json)" 1
	equal "against info" "$(jq -c '[.total.wakeups, .total.migrations, .duration_ns]' report.json)" "$(info trace.fxt '[.wakeups, .migrations, .duration_ns]')"
	equal "the parts" "$(jq '([.blame[].ns] | add) == .total.wait_ns and ([.histogram[].waits] | add) == .total.waits' report.json)" true
	equal rows "$(tracectl waits --json trace.fxt | jq -sc '[length, (map(.wait_ns) | add)]')" \
		"$(jq -c '.total | [.waits + .partial_waits, .wait_ns]' report.json)"
}

test_a_hog_on_the_victims_cpu() {
	local hog
	workload spin 60000 1 &
	hog=$!
	record spin 1000 1
	why --tid "$(fact tid)"
	answer "$(first_culprit $hog) and .wait_ns > 2e8 and ([.causes[]] | add) == .wait_ns and .causes.own > 0.8 * .wait_ns"
}

# On CPU 0, since CPU 1 is the one that the tests have to themselves, and so is idle.
test_a_sibling_beside_an_idle_cpu() {
	record siblings 1000 0
	why --comm victim
	answer "$(first_culprit "$(fact sibling.tid)") and .causes.own > 0.8 * .wait_ns"
	answer ".idle_elsewhere_ns > 0.8 * $(fact victim.wait_ns) and .idle_elsewhere_ns <= .wait_ns"
	why --pid "$(fact pid)"
	answer "[.culprits[:2][].tid] | sort == [$(fact victim.tid), $(fact sibling.tid)]"
	tracectl report --json trace.fxt >why.json
	answer '.idle_while_overloaded | .wall_ns > 8e8 and .wall_ns <= .per_cpu_ns and .per_cpu_ns <= .per_thread_ns'
}

test_a_sibling_while_no_cpu_is_idle() {
	local cpu
	for ((cpu = 1; cpu < $(nproc); cpu++)); do workload spin 60000 $cpu & done
	record siblings 1000 0
	why --comm victim
	answer '.wait_ns > 4e8 and .idle_elsewhere_ns < 0.1 * .wait_ns'
}

test_a_real_time_task_and_who_woke_the_victim() {
	record stall 40 5 1
	why --tid "$(fact victim)"
	answer "$(first_culprit "$(fact blocker)") and .wait_max_ns >= 4e7 and (.worst_waits[0] |
		.waker.tid == $(fact blocker) and .culprit.tid == $(fact blocker) and .ran_instead[0].ns >= 3.9e7 and .cpu == 1)"
	tracectl why --comm victim trace.fxt >out
	has out "woken by blocker ($(fact blocker))"
	has out "meanwhile: blocker ($(fact blocker))"
	has out 'Interrupts were not recorded'
	tracectl waits --json --over 39ms --comm victim trace.fxt >rows
	equal waits "$(jq -sc "map(select(.culprit.tid == $(fact blocker)) | .host) | [length, unique]" rows)" "[5,[\"$(uname -n)\"]]"

	# The time that it gives leads back to that wait.
	why --tid "$(fact victim)" --around "$(jq -rs '.[2].time' rows)" --window 20ms
	answer '.partial_waits == 1 and .waits == 0 and .wait_ns == 1e7 and .duration_ns == 2e7'
}

test_without_a_selector_the_worst_victim_is_explained_even_from_a_pipe() {
	record siblings 500 1
	analyse
	zstd -qc trace.fxt | tracectl why --json - >why.json
	equal victim "$(jq -c '[.victims[].tid, .wait_ns]' why.json)" "$(jq -c '.threads[0] | [.tid, .wait_ns]' report.json)"
	tracectl why trace.fxt >out
	has out 'The worst victim, '
	has record.log 'Threads waited '
	has record.log 'Worst, at '
	COLUMNS=80 tracectl report trace.fxt >out
	holds "one screen" "$(wc -l <out) <= 24 && $(wc -L <out) <= 80"
}

test_the_history_a_directory_files_and_a_snapshot_give_one_answer() {
	local window source
	start_daemon --rotate-every 200ms
	window=(--since "$(date +@%s.%N)")
	workload siblings 700 1 >facts
	window+=(--until "$(date +@%s.%N)")
	tracectl why --json --comm victim "${window[@]}" >expected
	equal culprit "$(jq '.culprits[0].tid' expected)" "$(fact sibling.tid)"
	tracectl why --json --comm victim >why.json 2>err
	has err ' is missing'
	answer ".wait_ns == $(jq .wait_ns expected)"
	tracectl snapshot -o cut.fxt 2>/dev/null
	stop_daemon
	for source in files 'files/*' cut.fxt; do
		# shellcheck disable=SC2086 # a glob
		tracectl why --json --comm victim "${window[@]}" $source | diff - expected
	done
	equal "the end of a file" "$(tracectl report --json --last 300ms cut.fxt | jq .duration_ns)" 300000000
	exits 1 tracectl report --around '2020-01-01 10:00' cut.fxt
	has err 'It reaches from'
	for command in report why waits; do
		exits 1 tracectl $command --unit no-such-unit cut.fxt
		has err 'No thread that matches --'
	done
}

test_a_gap_is_unknown_time_and_is_mentioned() {
	start_daemon --ring-size 4K
	# shellcheck disable=SC2154 # start_daemon sets it
	workload overflow 2000 1 "$daemon" 300 >facts
	stop_daemon
	tracectl report --json files >report.json
	equal gaps "$(jq '.lost > 0 and .gap_ns > 2e8' report.json) $(jq --arg name "$(fact last)" '.threads[] | select(.name == $name) | .unknown_ns > 2e8 and .wait_max_ns < 2e8' report.json)" 'true true'
	for command in report why waits; do tracectl $command files 2>&1 | grep -c 'events were lost'; done
}

test_names_stay_text() {
	local command
	record odd-names
	for command in 'report --limit all' 'report --by thread --limit all' 'report --json' 'why --limit all' waits 'waits --csv' 'waits --json' 'dump --json'; do
		# shellcheck disable=SC2086 # several words
		tracectl $command trace.fxt >out
		equal "control characters from $command" "$(grep -caP '[\x00-\x09\x0b-\x1f\x7f]|\xc2[\x80-\x9f]' out || true)" 0
		iconv -f UTF-8 -t UTF-8 out >/dev/null
	done
	equal JSON "$(tracectl report --json --pid "$(fact pid)" trace.fxt | jq -c '[.threads[].name] | contains(["new\nline", "\u009b2J", "=1+1"])')" true
	require_tools python3
	tracectl waits --csv --pid "$(fact pid)" trace.fxt | python3 -c '
import csv, sys
rows = list(csv.DictReader(sys.stdin, strict=True))
assert all(None not in row and None not in row.values() for row in rows)
assert not any(cell.lstrip(" ").startswith(tuple("=+-@")) for row in rows for cell in row.values())
assert {"\x27=1+1", "\x27@a,\"b\"", "new\\nline"} <= {row["name"] for row in rows}, rows'
}

test_interrupts_are_recorded_by_name_for_those_who_ask() {
	start_daemon --ring-size 16M
	tracectl record --categories irq -o trace.fxt -- sh -c 'workload siblings 500 1 >facts & workload datagrams 1000 >/dev/null; wait' 2>/dev/null
	tracectl dump trace.fxt >events
	holds "soft interrupts" "$(count ' irq .* kind=soft name="NET_RX"') >= 1000"
	holds "hard interrupts" "$(count ' irq .* kind=hard name="(local|arch)_timer"') > 0"
	why --comm victim
	answer '.irq_recorded and .causes.irq > 0 and .causes.irq == ([.interrupts[].ns] | add) and ([.causes[]] | add) == .wait_ns'
	check_schedule
	check_in_perfetto trace.fxt
	in_guest || equal "in Perfetto" "$(sql trace.fxt "select count(*), min(dur) >= 0 from slice where category like '%irq'" | xargs)" "$(grep -c ' irq  ' events) 1"
	stop_daemon
	equal "in the rotating files" "$(info files '[.interrupt_edges, (.metadata.events | index("softirq"))]')" '[0,null]'
}

test_top() {
	start_daemon
	workload siblings 60000 1 &
	tracectl top --json --interval 1s --count 2 --pid $! >frames
	equal frames "$(jq -sc 'map([.threads[:2][].name] | sort), all(.total.wait_ns > 0.8 * .duration_ns and .total.wait_ns < 2 * .duration_ns)' frames | xargs)" \
		'[[sibling,victim],[sibling,victim]] true'

	mkfifo keys
	TERM=xterm script -qefc 'tracectl top --interval 1s; stty -a' screen <keys >/dev/null &
	exec 3>keys
	eventually grep -qs '^.*sibling ' screen
	printf c >&3
	eventually grep -q 'CPU  BUSY' screen
	printf q >&3
	wait $!
	has screen $'\e[?1049l'
	has screen ' icanon '
	eventually status_is '.clients == 0'
}
