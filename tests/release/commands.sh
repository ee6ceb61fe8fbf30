# shellcheck shell=bash
# Each release's tracectl against the other's daemon.

# shellcheck source=tests/release/lib.sh
. "$TESTS_DIR/release/lib.sh"

commands_of() { "$1" tracectl --help | sed -n 's/^  \([a-z]\+\)  .*/\1/p' | sort; }

# tries RELEASE CONDITION COMMAND... does what says does, and notes the command.
tries() {
	says "$@"
	echo "$3" >>tried
}

# use_the_commands_of_0_1 CLIENT DAEMON
use_the_commands_of_0_1() {
	local client=$1 command viewer
	require_tools curl
	write_trigger
	"$2" start_daemon --config tracerd.conf --categories demo
	instrumented kinds
	plant_stall
	eventually status_is '.incidents == 1'

	tries "$client" ".version == \"$(version_of "$2")\" and .recording and .events > 0" status
	tries "$client" '.text == "deployed"' mark deployed
	tries "$client" '.path | endswith(".fxt.zst")' rotate
	tries "$client" '.files | length == 2' list
	tries "$client" '.incidents | length == 1' list --incidents
	tries "$client" '.categories | map({(.name): .recorded}) | add | .sched and .irq == false' categories
	tries "$client" '.total.wait_ns > 3e7' report --comm victim
	tries "$client" ".culprits[0].tid == $(fact blocker)" why --comm victim
	tries "$client" ".culprit.tid == $(fact blocker)" waits --comm victim --over 20ms
	tries "$client" '.events > 0' snapshot --last 1min -o snapshot.fxt
	tries "$client" '.events > 0' convert --last 1min -o converted.fxt
	for command in snapshot converted; do names_the_culprit "$client" $command.fxt; done
	tries "$client" '.files == 2 and .switches > 0' info files
	"$client" tracectl dump files >events
	has events 'name="deployed"'
	echo dump >>tried
	tries "$client" '.events > 0' record --categories irq --tag mixed -d 200ms -o recorded.fxt
	says "$client" '.complete and .metadata.tags == ["mixed"] and any(.metadata.events[]; . == "hardirq")' info recorded.fxt
	for command in snapshot converted recorded; do validate $command.fxt; done
	tries "$client" '.total.run_ns > 0' top --interval 1s --count 1

	"$client" exec tracectl view --json --no-browser --last 1min >view.json &
	viewer=$!
	eventually test -s view.json
	curl -fsS --noproxy '*' -o viewed "$(jq -r .url view.json)trace"
	kill $viewer
	names_the_culprit new viewed
	echo view >>tried

	for command in status list categories report why waits 'top --count 1' 'convert -o page.html'; do
		# shellcheck disable=SC2086 # with its options
		exits 0 "$client" tracectl $command
		! grep -F '(null)' out err || fail "$command prints what it does not have"
	done
	tries "$client" '.ok and any(.checks[]; .name == "socket")' doctor

	sed -i '1i MaxDisk=1G' tracerd.conf
	tries "$client" '.warnings == []' reload
	tries "$client" 'type == "object"' pause
	status_is '.max_disk == 1073741824 and (.recording | not)'
	tries "$client" 'type == "object"' resume
	status_is .recording
	# fleet.sh has the last one.
	equal "commands that were not tried" "$(commands_of old | comm -23 - <(sort -u tried))" fleet
}

test_the_old_tracectl_with_this_daemon() {
	use_the_commands_of_0_1 old new
}

test_this_tracectl_with_the_old_daemon() {
	use_the_commands_of_0_1 new old
}

test_the_old_tracectl_passes_over_stacks_steal_time_and_summaries() {
	KERNEL_SHIM=steal LD_PRELOAD=$BUILD_DIR/tests/.libs/kernel-shim.so start_daemon --stacks all --rotate-every 1s
	chains divide 3 >/dev/null
	plant_stall
	eventually status_is '.summaries > 0'
	tracectl pause
	tracectl dump files >events
	holds "what is new" "$(count ' stack .*parse_token') > 0 && $(count ' steal ') > 0"
	names_the_culprit old
	says old ".complete and .switches == $(info files .switches) and .wakeups == $(info files .wakeups)" info files
	equal "programs' events, of which there were none" "$(jq .app_events said.json)" 0
}

test_the_old_tracectl_records_from_a_daemon_that_packs() {
	start_daemon --compress packed
	old tracectl record -o recorded.fxt -- workload stall 40 1 1 >facts
	names_the_culprit old recorded.fxt
	exits 1 old tracectl info "$(old tracectl rotate)"
	has err 'is not a trace in any format that tracectl reads'
	exits 1 old tracectl why --comm victim
}

test_new_commands_work_with_the_old_daemon_or_say_why_not() {
	local since
	old start_daemon
	since=$(date +@%s.%N)
	plant_stall
	tracectl mark deployed
	sleep 1
	tries new ".kind == \"waiting\" and .culprit.tid == $(fact blocker)" stalls --since "$since" --over 20ms --comm victim
	tries new "tojson | contains(\"blocker\")" path --since "$since" --comm victim
	tries new '.before.wait_ns > 3e7' diff --at-mark deployed --window 1s
	says new '.intervals | length > 0' report --since "$since" --every 1s
	says new '.complete and .events > 0' record -d 100ms -o recorded.packed

	exits 1 tracectl record --stacks -d 100ms -o stacks.fxt
	has err 'Is it older than tracectl?'
	[ ! -e stacks.fxt ] || fail "a refused recording left a file"
	exits 1 tracectl report --source summaries
	has err 'No summary'
	exits 1 tracectl profile
	has err 'There are no stacks'
	echo profile >>tried
	equal "new commands that were not tried" "$(commands_of new | comm -23 - <(commands_of old) | comm -23 - <(sort -u tried))" ''
}
