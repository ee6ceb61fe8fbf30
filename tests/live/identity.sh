# shellcheck shell=bash disable=SC2154 # start_daemon sets $daemon
# Who each thread is.

set_up() { require_tracing; }

last_description() { grep " thread  *tid=$1 " events | tail -n 1; }

test_short_lived_threads_have_their_name_process_and_cgroup() {
	local cgroup
	cgroup=$(sed -n 's/^0:://p' /proc/self/cgroup)
	record short-lived 500
	equal "described threads" "$(count " thread .* name=\"brief-[0-9]+\" pid=$(fact pid) process=\"spawner\" ")" 500
	equal "births" "$(count " wakeup .* waker_tid=$(fact pid) .* new=true")" 500
	equal "deaths" "$(count ' prev_name="brief-[0-9]+" .* prev_state=X')" 500
	# In a cgroup namespace we see only the end of the path.
	last_description "$(fact pid)" | grep -F -- "${cgroup#/}\" kernel=false"
	equal "threads in Perfetto" "$(sql trace.fxt "select count(distinct thread.name) from sched
		join thread using (utid) join process using (upid)
		where pid = $(fact pid) and process.name = 'spawner' and thread.name like 'brief-%'")" 500
	check_schedule
	check_in_perfetto trace.fxt
}

test_any_name_gives_valid_output() {
	record odd-names
	tracectl dump --json trace.fxt >events.json
	iconv -f UTF-8 -t UTF-8 events.json events >/dev/null
	equal names "$(jq -ac "select(.type == \"thread\" and .pid == $(fact pid)) | .name" events.json |
		grep -v '"workload"\|"tracectl"' | tail -n 7 | paste -sd' ')" \
		'"two words" "q\"uo'\''te\\" "new\nline" "\u001b[31mred" "half \ufffd\ufffd" "caf\u00e9" "<unnamed>"'
	equal "raw control characters" "$(tr -cd '\000-\011\013-\037' <events | wc -c)" 0
	equal "lines" "$(wc -l <events)" "$(wc -l <events.json)"
	equal "in Perfetto" "$(sql trace.fxt "select count(*) from thread where name in ('two words', 'caf' || char(233))")" 2
	check_in_perfetto trace.fxt
}

test_a_thread_that_execs_goes_on_as_the_leader() {
	record exec-from-thread
	last_description "$(fact pid)" | grep -F "name=\"sleep\" pid=$(fact pid) process=\"sleep\""
	holds "sleeps under the leader's tid" "$(count " prev_tid=$(fact pid) prev_name=\"sleep\" .* prev_state=S") >= 1"
	equal "mentions of the old tid as sleep" "$(count "tid=$(fact tid) [a-z_]*name=\"sleep\"")" 0
	equal "threads with the leader's tid" "$(sql trace.fxt "select count(*) from thread where tid % (1 << 22) = $(fact pid)")" 1
	check_in_perfetto trace.fxt
}

test_a_reused_tid_is_two_threads() {
	record reuse-tid
	equal "in Perfetto" "$(sql trace.fxt "select distinct thread.name, process.name from sched
		join thread using (utid) join process using (upid) where tid % (1 << 22) = $(fact tid) order by 1" | xargs)" \
		'first-owner first-owner second-owner second-owner'
	equal "start times" "$(grep " thread  *tid=$(fact tid) " events | sed 's/.* start_ns=//' | sort -u | wc -l)" 2
	check_schedule
	check_in_perfetto trace.fxt
}

test_a_daemon_in_a_pid_namespace_describes_outsiders_at_first_sight() {
	local residents
	workload residents 20 >facts &
	residents=$!
	eventually test -s facts
	unshare --pid --fork --kill-child=TERM --mount-proc tracerd --socket control --continuous no &
	eventually answers
	tracectl record -o trace.fxt -- sh -c "kill -USR1 $residents; sleep 1"
	tracectl dump trace.fxt >events
	equal "outsiders" "$(count " thread .* name=\"resident\" pid=$residents ")" 20
	equal "unknown threads" "$(count '<unknown>')" 0
	check_schedule
	kill -KILL $!
}

test_lost_descriptions_are_counted_and_sent_again() {
	local residents
	start_daemon --ring-size 16M
	kill -STOP "$daemon"
	# Two notes for each thread fill the shared buffer, which grows with the number of CPUs.
	workload short-lived $((12000 * ($(nproc) / 8 + 1))) >/dev/null
	workload residents 20 >facts &
	residents=$!
	eventually test -s facts
	kill -CONT "$daemon"
	status_is '.lost > 0'
	kill -USR1 $residents
	wait $residents
	stop_daemon

	tracectl dump files >events
	holds "lost descriptions" "$(info files '[.gaps[] | select(.reason == "identity") | .lost] | add') > 0"
	equal "described late" "$(count " thread .* name=\"resident\" pid=$residents ")" 20
	check_in_perfetto files/*.zst
}

test_the_dead_are_forgotten() {
	local before
	start_daemon
	before=$(tracectl status --json | jq .threads)
	workload short-lived 5000 >/dev/null
	eventually status_is ".threads < $before + $before / 4 + 500"
}
