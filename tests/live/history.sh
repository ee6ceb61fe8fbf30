# shellcheck shell=bash disable=SC2154 # start_daemon sets $daemon
# Summaries, the time axis and diff.

set_up() { require_tracing; }

now() { date +%s.%N; }
has_summaries() { status_is ".summaries >= $1"; }
oldest_file() { tracectl list --json | jq -r '.files[0].start'; }
has_no_events_before() { (($(date -d "$(oldest_file)" +%s%N) > ${1/./})); }

# totals OPTION... leaves out sleep, since the files omit a thread that never wakes.
totals() {
	tracectl report --json "$@" | jq -c '{known: (.total | .run_ns + .wait_ns), unknown: .total.unknown_ns,
		counts: [.duration_ns, .gap_ns, (.total | .switches, .wakeups, .migrations, .waits, .wait_max_ns)]}'
}

# same_totals FROM-SUMMARIES FROM-EVENTS. A run, a wait or a sleep that crosses a summary's edge may
# later turn out to be unknown time. Nothing else may differ.
same_totals() {
	equal "totals of $1 against $2" "$(jq -n "$1 as \$summaries | $2 as \$events | (\$summaries.known - \$events.known) as \$more |
		\$summaries.counts == \$events.counts and \$more >= 0 and \$more <= \$events.unknown - \$summaries.unknown")" true
}

test_a_hog_and_a_lock_holder_are_named_after_their_events_have_expired() {
	local start hog victim end
	start_daemon --rotate-every 1s --max-age 2s
	start=$(now)
	workload spin 1500 1 >/dev/null &
	hog=$!
	victim=$(workload spin 1500 1 | jq .tid)
	wait $hog
	tracectl mark 'hog stopped'
	workload held-mutex 250 0 >facts
	end=$(now)
	eventually has_no_events_before "$end"

	exits 1 tracectl why --source events --since "@$start" --until "@$end" --tid "$victim"
	tracectl why --json --since "@$start" --until "@$end" --tid "$victim" >why.json
	answer ".verdict == \"waiting\" and $(first_culprit $hog) and .summarized_ns == .duration_ns"
	tracectl why --json --around "@$(fact at)" --window 1s --comm 'worker-*' >why.json
	answer ".verdict == \"blocked\" and (.stalls[0] | .root.name == \"holder\" and .root.tid == $(fact pid) and
		(.duration_ns - $(fact held_ns) | fabs) < 2e7) and .summarized_ns > 0"
	tracectl why --since "@$start" --pid "$(fact pid)" >out
	has out "until holder ($(fact pid)) released them"
	has out summaries
	equal stalls "$(tracectl stalls --json --since "@$start" --comm 'worker-*' --over 200ms | jq -r '"\(.name):\(.root.name)"' | sort | xargs)" \
		'worker-0:holder worker-1:holder worker-2:holder'
	tracectl report --json --since "@$start" --every 1s --pid "$(fact pid)" >why.json
	answer '(.intervals | max_by(.worst_stall.duration_ns).worst_stall.root.name) == "holder" and [.intervals[].marks[].text] == ["hog stopped"]'
	exits 1 tracectl waits --since "@$start" --until "@$end"
	has err 'Summaries reach from'

	TMPDIR=$PWD tracectl fleet snapshot --hosts a,b --ssh local-ssh --since "@$start" --until "@$end" -o fleet
	equal manifest "$(jq -c '[.hosts[] | [.summary_file, .summarized_ns > 0]]' fleet/manifest.json)" '[["a.summary",true],["b.summary",true]]'
	tracectl why --json --comm 'worker-*' fleet >why.json
	answer '.stalls[0].root.name == "holder"'
	tracectl report --json --by host fleet >why.json
	answer '[.hosts[] | select(.run_ns > 1e9).host] | sort == ["a", "b"]'
}

test_totals_from_summaries_equal_those_from_events() {
	local percent exact
	start_daemon --rotate-every 1s
	workload siblings 1500 1 >/dev/null
	workload short-lived 300 >/dev/null
	workload ping-pong 3000 0 1 >/dev/null
	stop_daemon
	same_totals "$(totals --source summaries files)" "$(totals --source events files)"
	tracectl report --json --source summaries files >summarized.json
	tracectl waits --json files | jq -s 'map(select(.partial | not).wait_ns) | sort' >lengths
	for percent in 50 99; do
		exact=$(jq ".[length * $percent / 100 | ceil - 1]" lengths)
		equal "p$percent, which is $exact" "$(jq "(.total.wait_p${percent}_ns - $exact | fabs) <= $exact / 100" summarized.json)" true
	done
}

test_summaries_say_when_they_lack_threads_and_a_crowd_displaces_no_other() {
	local victim
	start_daemon
	workload crowd 400 1500 >/dev/null &
	victim=$(workload spin 1000 1 | jq .tid)
	wait $!
	status_is '.lost == 0 and .unanalysed_events == 0'
	stop_daemon
	equal "the victim's switches" "$(tracectl why --json --source summaries --tid "$victim" files | jq .switches)" \
		"$(tracectl why --json --source events --tid "$victim" files | jq .switches)"
	tracectl why --json --source summaries --pid $! files >why.json
	answer '.unnamed_ns > 1e9 and (.summary | test("for at least"))'
	tracectl report --source summaries --by process files >out
	has out 'figures by thread or process may be too low'
}

test_a_crash_neither_loses_nor_doubles_a_summary() {
	start_daemon
	workload ping-pong 3000 0 1 >facts
	tracectl snapshot -o /dev/null 2>/dev/null
	{ kill -KILL "$daemon" && wait "$daemon"; } 2>/dev/null || true
	echo half >files/.summaries/tracerd-0000000001-20261225T140207Z.summary.part 2>/dev/null || true
	start_daemon
	eventually has_summaries 1
	stop_daemon
	start_daemon
	stop_daemon
	equal "what is unfinished" "$(find files -name '*.part')" ''
	equal "switches against getrusage" "$(tracectl report --json --source summaries --tid "$(fact tid)" files | jq '.total.switches >= '"$(fact switches)")" true
	equal switches "$(tracectl report --json --source summaries files | jq .total.switches)" \
		"$(tracectl report --json --source events files | jq .total.switches)"

	# As if it had died between storing a merged summary and deleting its parts.
	totals --source summaries files >once
	set -- files/.summaries/*
	cp "$1" "${1%-*}-9s.summary"
	equal "with a copy" "$(totals --source summaries files)" "$(cat once)"
	truncate -s -5 "$2"
	exits 1 tracectl report --source summaries files
	has err "Cannot read the summary $2"
	has out 'Threads waited'
}

test_summaries_can_be_turned_off() {
	echo RotateEvery=1s >tracerd.conf
	start_daemon --config tracerd.conf
	eventually has_summaries 1
	echo SummaryMaxAge=0 >>tracerd.conf
	tracectl reload
	eventually status_is '.summaries == 0'
	stop_daemon
	equal summaries "$(find files -name '*.summary')" ''
}

test_the_time_axis_and_diff_show_when_a_hog_came_and_went() {
	local victim hog file
	start_daemon
	workload service 60000 1 &
	victim=$!
	workload spin 60000 1 >/dev/null &
	hog=$!
	tracectl record -d 1s -o before.fxt
	kill $hog
	wait $hog || true
	tracectl mark 'batch stopped'
	tracectl record -d 1s -o after.fxt
	tracectl record -o aside.fxt -- workload spin 500 0 >/dev/null
	stop_daemon

	tracectl diff --json --pid $victim before.fxt after.fxt >why.json
	answer '.before.wait_ns > 5 * .after.wait_ns and (.summary | test("spinner no longer runs here"))'
	for file in before after; do
		equal "$file, against why" "$(jq -c ".$file | [.run_ns, .wait_ns, .wait_p99_ns]" why.json)" \
			"$(tracectl why --json --pid $victim $file.fxt | jq -c '[.run_ns, .wait_ns, .wait_p99_ns]')"
	done
	tracectl diff --pid $victim after.fxt before.fxt | head -n 1 >out
	has out 'spinner now runs here'
	tracectl diff --pid $victim before.fxt aside.fxt | head -n 1 >out
	has out 'spinner no longer gets in the way'
	tracectl diff --pid $victim before.fxt before.fxt | head -n 1 >out
	has out 'Nothing changed much.'
	tracectl diff --pid $victim --at-mark 'batch*' --window 900ms files | head -n 1 >out
	has out 'spinner no longer runs here'
	exits 1 tracectl diff --at-mark absent files
	has err "No mark is 'absent'"

	tracectl report --json --every 250ms --pid $victim files >why.json
	answer '([.intervals[].wait_ns] | add) == .total.wait_ns and ([.intervals[].run_ns] | add) == .total.run_ns and
		([.intervals[].duration_ns] | add) == .duration_ns and ([.intervals[].wait_max_ns] | max) == .total.wait_max_ns'
	# shellcheck disable=SC2016 # for jq
	answer '(.intervals | map(.marks != []) | index(true)) as $at | .intervals[$at - 2].wait_ns > 5 * .intervals[$at + 2].wait_ns'
	tracectl report --every 250ms --pid $victim files >out
	has out '############'
	has out 'batch stopped'
}
