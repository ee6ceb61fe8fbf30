# shellcheck shell=bash
# ftrace's raw pages, in trace.dat and in SchedViz's archives, against trace-cmd and the kernel's own text.

readonly EVENTS='sched:sched_switch sched:sched_waking sched:sched_wakeup sched:sched_wakeup_new sched:sched_migrate_task'

# in_instance SCRIPT runs it with an instance of its own, $instance, which has tracing off.
in_instance() {
	require_tracing
	# shellcheck disable=SC2016 # for the inner shell
	EVENTS_TO_SET=$EVENTS with_tracefs bash -ec '
		instance=/sys/kernel/tracing/instances/tracerd-test-$$
		mkdir $instance
		trap "rmdir $instance" EXIT
		tracing() { echo $1 >$instance/tracing_on; }
		tracing 0
		echo "$EVENTS_TO_SET" >$instance/set_event
		'"$1"
}

test_the_samples_agree_with_trace_cmd() {
	require_samples
	require_tools trace-cmd
	zcat "$(sample binary/lisa-v6.dat.gz)" >6.dat
	agrees_with_trace_cmd 6.dat
	agrees_with_trace_cmd "$(sample binary/trappy-v7.dat)"
	tracectl dump - < <(cat "$(sample binary/lisa-v6.dat.gz)") | cmp - <(tracectl dump 6.dat)
}

test_a_clock_of_no_known_name_is_named() {
	require_samples
	sed 's/\x00local\x00/\x00other\x00/' "$(sample binary/trappy-v7.dat)" >named.dat
	exits 0 tracectl info named.dat
	has err 'the clock other, whose unit is unknown'
}

# archive OPTION KILOBYTES leaves archive.tar.gz, laid out as SchedViz's trace.sh does, and kernel.txt.
# shellcheck disable=SC2016 # for the inner shell
archive() {
	rm -rf archive
	OPTION=$1 SIZE=$2 in_instance '
		echo $OPTION >$instance/trace_options
		echo $SIZE >$instance/buffer_size_kb
		tracing 1; workload ping-pong 2000 1 1 >/dev/null; sleep 0.02; tracing 0
		cat $instance/trace >kernel.txt
		mkdir -p archive/{traces,stats,formats}
		cat $instance/events/header_page >archive/formats/header_page
		for event in ${EVENTS_TO_SET//://}; do mkdir -p archive/formats/$event && cat $instance/events/$event/format >archive/formats/$event/format; done
		for cpu in $(cd $instance/per_cpu && echo *); do
			cat $instance/per_cpu/$cpu/stats >archive/stats/$cpu
			dd if=$instance/per_cpu/$cpu/trace_pipe_raw of=archive/traces/$cpu bs=4096 iflag=nonblock status=none 2>/dev/null || true
		done'
	tar -C archive -czf archive.tar.gz traces stats formats
}

statistic() { awk -F': ' -v name="$1" '$1 == name { sum += $2 } END { print sum }' archive/stats/*; }

test_an_archive_has_the_events_of_the_kernel_s_text() {
	archive nooverwrite 4096
	validate archive.tar.gz
	# Events of one microsecond may come in another order.
	events() { real_events "$1" 2>/dev/null | grep -E ' (switch|migrate) ' | cut -d' ' -f2- | sort; }
	events kernel.txt >expected
	holds events "$(wc -l <expected) > 4000"
	events archive.tar.gz | diff expected -
}

test_an_archive_s_overruns_are_gaps() {
	archive overwrite 16
	holds overrun "$(statistic overrun) > 0"
	equal "at the start" "$(info archive.tar.gz '[.lost, ([.gaps[] | select(.lost > 0).start_ns] | unique) == [.start_ns]]' 2>/dev/null)" "[$(statistic overrun),true]"
	archive nooverwrite 16
	holds dropped "$(statistic 'dropped events') > 0"
	equal "at the end" "$(info archive.tar.gz '[.lost, ([.gaps[] | select(.lost > 0).end_ns] | unique) == [.end_ns]]' 2>/dev/null)" "[$(statistic 'dropped events'),true]"
}

# As a vendor's kernel might have it: the two threads have changed places, and so have two states.
test_fields_and_states_are_taken_from_the_file_s_formats() {
	require_samples
	mkdir archive
	tar -C archive -xf "$(sample schedviz/ftrace_test.tar.gz)"
	tracectl dump "$(sample schedviz/ftrace_test.tar.gz)" >events
	local sleeps
	sleeps=$(count 'prev_state=S ')
	holds sleeps "$sleeps > 1000"
	equal topology "$(info "$(sample schedviz/ftrace_test.tar.gz)" '.topology.cpus | length')" 1
	sed -i 's/{ 1, "S"}/{ 1, "T"}/; /field:/{s/prev_prio/was_prio/; s/next_prio/prev_prio/; s/was_prio/next_prio/}' archive/formats/sched/sched_switch/format
	tar -C archive -cf moved.tar .
	grep ' switch ' events | grep -v synthetic | grep -v '_tid=0 ' | grep -o 'prev_prio=[0-9]*' | cut -d= -f2 >expected
	tracectl dump moved.tar >events
	equal stops "$(count 'prev_state=T ')" "$sleeps"
	grep ' switch ' events | grep -v synthetic | grep -v '_tid=0 ' | grep -o 'next_prio=[0-9]*' | cut -d= -f2 | cmp - expected
}

test_damage_is_survived() {
	require_samples
	zcat "$(sample binary/lisa-v6.dat.gz)" >6.dat
	zcat "$(sample schedviz/ftrace_test.tar.gz)" >archive.tar
	survives_damage 6.dat
	survives_damage "$(sample binary/trappy-v7.dat)"
	survives_damage archive.tar
}

test_a_page_that_cannot_be_read_is_not_taken_for_the_end() {
	require_samples
	zcat "$(sample binary/lisa-v6.dat.gz)" >6.dat
	# The size of the data in CPU 3's second page.
	printf '\377\377' | dd of=6.dat bs=1 seek=$((3338240 + 4096 + 8)) conv=notrunc status=none
	exits 1 tracectl info --json 6.dat
	has err 'is corrupt'
	equal "the longest gap" "$(jq '.gaps | max_by(.end_ns - .start_ns).cpu' out)" 3
}

test_a_format_that_crashes_the_library_is_an_error() {
	require_samples
	mkdir archive
	tar -C archive -xf "$(sample schedviz/ftrace_test.tar.gz)"
	sed -i 's|^print fmt:.*|print fmt: "%d", REC->prev_pid / 0|' archive/formats/sched/sched_switch/format
	tar -C archive -cf divides.tar .
	exits 1 tracectl report divides.tar
	has err 'is corrupt'
}

# It is long enough for the reader to close the file and open it again.
# shellcheck disable=SC2016 # for the inner shell
test_a_long_file_is_read_whole() {
	require_tools trace-cmd
	in_instance '
		echo 80000 >$instance/buffer_size_kb
		tracing 1; workload ping-pong 200000 1 1 >/dev/null; tracing 0
		cat $instance/per_cpu/*/stats >stats
		for cpu in $instance/per_cpu/*; do
			dd if=$cpu/trace_pipe_raw of=${cpu##*/}.pages bs=4096 iflag=nonblock status=none 2>/dev/null || true
		done
		trace-cmd restore -c -k /nonexistent -o header.dat >/dev/null 2>&1'
	# Not 'trace-cmd extract', which would empty the machine's own buffer and set kptr_restrict.
	trace-cmd restore -i header.dat -o trace.dat cpu*.pages >/dev/null 2>&1
	holds "bytes" "$(awk '$1 == "bytes:" { sum += $2 } END { print sum }' stats) > 40000000"
	equal events "$(tracectl info --json trace.dat 2>/dev/null | jq -c '[.switches, .complete]')" \
		"[$(trace-cmd report -i trace.dat -F sched_switch | grep -c ' sched_switch: '),true]"
}
