# shellcheck shell=bash disable=SC2154 # start_daemon sets $daemon
# Looking back.

set_up() { require_tracing; }

now() { date +%s.%N; }
snapshot() { exits 0 tracectl snapshot --force --json -o cut.fxt "$@"; }
result() { jq -c "$1" out; }
nanoseconds() { date -d "$1" +%s%N; }

holds_the_workload() {
	tracectl dump cut.fxt >events
	equal "switches against getrusage" "$(between_marks | grep -v synthetic=true | grep -c " prev_tid=$(fact tid) ")" "$(fact switches)"
}

test_a_cut_across_rotations_and_the_open_file_equals_a_recording() {
	local since
	start_daemon --rotate-size 32K --rotate-every 300ms --ring-size 16M
	since=$(now)
	tracectl record -o whole.fxt -- workload ping-pong 15000 0 1 >facts
	snapshot --since "@$since"
	equal "warnings and holes" "$(cat err)$(result .missing)" '[]'
	holds files "$(tracectl status --json | jq .files) > 5"
	real_events whole.fxt >expected
	real_events cut.fxt | holds_in_a_row expected
	holds_the_workload
	# Its arrival may be made up, after a thread that this host reports nothing of.
	equal "made-up switches of the workload" "$(between_marks | grep " prev_tid=$(fact tid) " | grep -c synthetic=true || true)" 0
	equal file "$(info cut.fxt '[.complete, .gap_count, .topology.cpus != []]') $(count ' begin ') $(count '<unknown>')" '[true,0,true] 1 0'
	check_schedule
	check_in_perfetto cut.fxt
	holds "Perfetto's wall clock" "$(sql cut.fxt 'select to_realtime(min(ts)) from sched') - ${since/./} < 10 ** 9"
}

test_the_last_moment_is_there_and_the_recording_is_not_disturbed() {
	local open
	start_daemon
	open=$(tracectl status --json | jq .current_file)
	sleep 1.1
	workload ping-pong 100 0 1 >facts
	snapshot --last 1s --name incident --description why
	holds_the_workload
	equal cut "$(info cut.fxt '[(.duration_ns / 1e7 | round), .metadata.name, .metadata.description, .metadata.creator]')" '[100,"incident","why","root"]'
	status_is ".current_file == $open and .lost == 0"

	tracectl snapshot --last 1s >out
	has out "Wrote ./$(uname -n)-"
	tracectl snapshot --last 1s -o - | tracectl info - >/dev/null
	tracectl snapshot --last 1s -o cut.fxt.zst
	zstd -qt cut.fxt.zst
	exits 1 tracectl snapshot --last 1s -o cut.fxt.zst
	has err --force
}

test_every_way_to_say_when_gives_that_moment() {
	local second when
	start_daemon
	sleep 3
	second=$(($(date +%s) - 2))
	export TZ=IST-5:30
	for when in "@$second.5" "$(date -d @$second '+%F %T.5')" "$(date -ud @$second '+%F %T.5 UTC')" \
		"$(date -d @$second '+%a %F %T.5 %Z')" "$(date -d @$second '+%y-%m-%d %T.5')" \
		"$(TZ=America/La_Paz date -d @$second '+%F %T.5 America/La_Paz')" \
		"$(date -ud @$second +%FT%T.5Z)" "$(date -d @$second +%FT%T.500+05:30)"; do
		snapshot --around "$when" --window 500ms
		equal "$when" "$(nanoseconds "$(jq -r .start out)") $(info cut.fxt .duration_ns)" "${second}250000000 500000000"
	done
	snapshot --since -2s --until '1s ago'
	equal "a relative range" "$(result .duration_ns)" 1000000000
}

test_missing_parts_are_named_across_a_restart() {
	local since stopped restarted
	since=$(now)
	start_daemon
	workload ping-pong 100 0 1 >facts
	stop_daemon
	stopped=$(now)
	sleep 1
	restarted=$(now)
	start_daemon
	snapshot --since "@$since" --until +1h
	holds_the_workload
	equal holes "$(result '.missing | length') $(grep -c ' is missing, from ' err)" '3 3'
	has err 'has not happened yet'
	holds "the restart" "$(nanoseconds "$(jq -r '.missing[1].start' out)") < ${stopped/./} &&
		$(nanoseconds "$(jq -r '.missing[1].end' out)") > ${restarted/./}"
	equal "the gap" "$(info cut.fxt '[.gaps[] | [.reason, .end_ns - .start_ns]]')" "[[\"unrecorded\",$(result '.missing[1].duration_ns')]]"
	equal "the directory's gap" "$(info files .gaps 2>/dev/null)" "$(info cut.fxt .gaps)"
	check_schedule
	check_in_perfetto cut.fxt

	exits 1 tracectl snapshot --since "@$stopped" --until "@$restarted" -o none.fxt
	has err 'but hold nothing from'
	exits 1 tracectl snapshot --around '2020-01-01 10:00' -o none.fxt
	has err 'Nothing is kept from 2020-01-01 09:59:55'
	has err "The files reach from $(date -d "$(info files .start 2>/dev/null | tr -d '"')" '+%F %T')"
	[ ! -e none.fxt ] || fail "a file was left"

	tracectl pause
	sleep 0.3
	exits 1 tracectl snapshot --last 100ms
	has err 'not writing files now'
	snapshot --last 1h
	holds "the pause" "$(result '.missing[-1].duration_ns') >= 3 * 10 ** 8"
}

test_a_copied_directory_needs_no_daemon_and_no_privilege() {
	start_daemon --rotate-every 300ms
	sleep 0.5
	mkdir copy
	# As from copying twice: the first copy's open file is there finished too.
	cp files/* copy/ 2>/dev/null || true
	workload ping-pong 1000 0 1 >facts
	sleep 0.4
	stop_daemon
	cp files/* copy/
	touch -d '1 week ago' copy/*
	chmod a+rx copy
	exits 1 as_nobody tracectl snapshot --dir copy -o -
	has err 'Permission denied'
	chmod a+r copy/*

	exits 1 tracectl snapshot
	has err '/var/lib/tracerd can be read without it'
	as_nobody tracectl snapshot --dir copy --last 1h -o - >cut.fxt
	holds_the_workload
	equal events "$(info cut.fxt '[.events, .gap_count]')" "[$(info files .events),0]"
	mkdir links
	ln -s "$PWD"/files/* links/
	snapshot --dir links --since @0
	holds_the_workload
	snapshot --dir copy --last 400ms
	equal "its last moments" "$(info cut.fxt '[.end_ns, (.duration_ns / 1e7 | round)]')" "[$(info files .end_ns),40]"
}

holds_files() { find "/proc/$1/fd" -lname '*/tracerd-*' | grep -q .; }

test_it_finishes_from_deleted_files_and_times_out_when_it_stalls() {
	local client
	start_daemon --rotate-size 32K --ring-size 16M
	workload ping-pong 15000 1 1 >facts
	tracectl pause
	mkfifo pipe
	exec 3<>pipe
	exits 1 tracectl snapshot --timeout 300ms -o pipe
	has err 'Timed out'
	exec 3>&-

	tracectl snapshot -o pipe &
	client=$!
	exec 3<pipe
	holds_files $client
	rm files/*
	cat <&3 >cut.fxt
	wait $client
	holds_the_workload
}

test_a_damaged_file_costs_only_its_own_rest() {
	local file
	start_daemon --ring-size 16M
	tracectl rotate
	workload paced 100000 500 1
	file=$(tracectl rotate)
	workload ping-pong 100 0 1 >facts
	printf 'damaged!' | dd of="$file" bs=1 seek=$(($(stat -c %s "$file") / 2)) conv=notrunc status=none
	snapshot --since "$(info files/tracerd-0000000001-* .start | tr -d '"')"
	has err "$file is corrupt at byte"
	equal holes "$(result '[(.missing | length), .switches > 5000]')" '[1,true]'
	holds_the_workload
	check_schedule
	check_in_perfetto cut.fxt
	exits 1 tracectl report --comm workload files
	has err "is corrupt at byte"
	has out workload
	tracectl convert --last 10ms -o present.fxt
	equal "up to the present" "$(info present.fxt .complete)" true
}
