# shellcheck shell=bash
# Fresh files from trace-cmd, which sets kptr_restrict and empties the machine's own trace buffer.

set_up() { in_guest || skip "changes the machine, so it runs only in the guest"; }

test_instances_and_clocks() {
	local first=/sys/kernel/tracing/instances/first second=/sys/kernel/tracing/instances/second name
	mkdir $first $second
	echo 0 | tee $first/tracing_on >$second/tracing_on
	echo sched:sched_{switch,waking,wakeup,wakeup_new,migrate_task} >$first/set_event
	echo sched:sched_switch >$second/set_event
	echo 1 | tee $first/tracing_on >$second/tracing_on
	echo "B|$$|work" >$second/trace_marker
	workload ping-pong 100 0 1 >/dev/null
	echo "E|$$" >$second/trace_marker
	echo 0 | tee $second/tracing_on >$first/tracing_on
	cat $first/trace >kernel.txt
	trace-cmd extract -B first -B second -o 7.dat &>log
	trace-cmd convert -i 7.dat -o 6.dat --file-version 6 --compression none &>log

	agrees_with_trace_cmd 7.dat
	for name in 6.dat 7.dat; do
		equal "$name" "$(info $name '[.switches, .wakeups, .app_events, .complete, .kernel]' 2>/dev/null)" \
			"[$(grep -c ' sched_switch: ' kernel.txt),$(grep -cE ' sched_wakeup(_new)?: ' kernel.txt),2,true,\"$(uname -r)\"]"
	done
	# The kernel's text has the flags, and spells the states itself.
	details() { tracectl dump "$1" 2>/dev/null | grep -v synthetic | grep -oE 'prev_state=[^ ]*|waker[a-z_]*=[a-z0-9]+' | sort | uniq -c; }
	details kernel.txt | diff - <(details 7.dat)

	trace-cmd record -B counted -C counter -e sched:sched_switch -o trace.dat sleep 0.1 &>log
	exits 0 tracectl info trace.dat
	has err 'unit is unknown'
	equal "at a tick a microsecond" "$(tracectl info --json --clock-rate 1MHz trace.dat 2>/dev/null | jq .duration_ns)" \
		"$(info trace.dat '.duration_ns * 1000' 2>/dev/null)"
}
