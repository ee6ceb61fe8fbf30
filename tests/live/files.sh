# shellcheck shell=bash disable=SC2154 # start_daemon sets $daemon
# The rotating files.

set_up() { require_tracing; }

has_files() { [ "$(find files -name '*.zst' | wc -l)" -ge "$1" ]; }

test_across_rotations_no_event_is_missing_or_doubled() {
	local file sum=0
	start_daemon --rotate-size 32K --rotate-every 300ms --ring-size 16M
	tracectl record -o whole.fxt -- sh -c 'workload ping-pong 15000 0 1 >facts; tracectl rotate; sleep 0.7'
	stop_daemon
	has_files 6

	# The recording is one long file made from the same capture.
	real_events whole.fxt >expected
	real_events files | holds_in_a_row expected
	tracectl dump files >events
	check_schedule
	equal "switches against getrusage" "$(count " prev_tid=$(fact tid) prev_name=\"$(fact first)\"")" "$(fact switches)"

	for file in files/*; do
		holds "the size of $file" "$(stat -c %s "$file") <= 32768"
		sum=$((sum + $(info "$file" 'select(.complete and .topology.cpus != []) | .events')))
		equal "unknown threads in $file" "$(tracectl dump "$file" | grep -c '<unknown>' || true)" 0
	done
	equal "the sum of the files" $sum "$(info files .events)"
	check_in_perfetto files/tracerd-0000000003-*
	cat files/* >joined.fxt.zst
	equal "the files joined" "$(info joined.fxt.zst .events)" $sum
	check_in_perfetto joined.fxt.zst
}

test_files_rotate_on_time_and_follow_each_other() {
	start_daemon --rotate-every 500ms
	eventually has_files 3
	stop_daemon
	set -- files/*
	equal length "$(info "$1" .duration_ns) $(info "$2" .duration_ns)" '500000000 500000000'
	equal seam "$(info "$1" .end_ns)" "$(info "$2" .start_ns)"
	[ "$(info "$1" .metadata.name)" != "$(info "$2" .metadata.name)" ] || fail "two files share a name"
}

test_uncompressed_files() {
	start_daemon --compress none
	workload short-lived 10 >/dev/null
	stop_daemon
	equal magic "$(od -An -N8 -tx8 files/*.fxt | xargs)" 0016547846040010
	check_in_perfetto files/*.fxt
}

test_packed_files_mix_with_fxt_and_hold_the_same_events() {
	local file
	echo Compress=zstd >tracerd.conf
	start_daemon --config tracerd.conf --categories irq,demo --ring-size 16M
	# shellcheck disable=SC2016 # for the inner shell
	tracectl record --categories irq,demo -o whole.fxt -- sh -c 'for how in packed zstd packed; do
		echo Compress=$how >tracerd.conf; tracectl reload; workload ping-pong 5000 0 1; done; instrumented kinds' >/dev/null
	stop_daemon
	set -- files/*
	equal formats "${*##*.}" 'zst packed zst packed'
	for file; do validate "$file"; done
	real_events whole.fxt >expected
	real_events files | holds_in_a_row expected
	holds "the size" "$(stat -c %s "$2") * $(info "$3" .events) * 2 < $(stat -c %s "$3") * $(info "$2" .events)"

	tracectl snapshot --dir files --last 1h -o all.fxt 2>/dev/null
	check_in_perfetto all.fxt
	check_every_kind all.fxt
}

test_topology_equals_lscpu() {
	start_daemon
	file=$(tracectl rotate)
	equal places "$(tracectl info --json "$file" | jq -r '.topology.cpus[] | "\(.cpu),\(.socket),\(.numa_node),\(.core)"')" \
		"$(lscpu --physical --parse=cpu,socket,node,core | grep -v '^#')"
	equal architecture "$(info "$file" .topology.architecture)" "\"$(uname -m)\""
	[ "$(uname -m)" != x86_64 ] ||
		equal processor "$(tracectl info --json "$file" | jq -r '.topology | .vendor, .family, .model, .stepping')" \
			"$(lscpu | sed -nE 's/^ *(Vendor ID|CPU family|Model|Stepping): +//p')"
}

test_every_file_says_where_and_when_it_is_from() {
	local before after
	before=$(date +%s)
	start_daemon
	file=$(tracectl rotate)
	after=$(date +%s)
	equal origin "$(info "$file" '[.format_version, .host, .metadata.target_machine, .kernel, .boot_id]')" \
		"[1,\"$(uname -n)\",\"$(uname -n)\",\"$(uname -r)\",\"$(tr -d - </proc/sys/kernel/random/boot_id)\"]"
	equal keys "$(info "$file" '.metadata | keys')" \
		'["creation_time","creator","description","events","name","owners","properties","recorder","tags","target_machine"]'
	zstd -qdo plain.fxt "$file"
	for when in "$(date -d "$(info "$file" .metadata.creation_time | tr -d '"')" +%s)" \
		"$(sql plain.fxt 'select to_realtime(min(ts)) / 1000000000 from sched')"; do
		holds "wall-clock time" "$when >= $before && $when <= $after"
	done
}

links() { cat /proc/"$daemon"/fdinfo/* 2>/dev/null | grep -c '^link_id' || true; }

test_pause_detaches_and_resume_starts_a_file() {
	local events
	start_daemon
	holds "attached programs" "$(links) > 0"
	tracectl pause
	equal "files after pause" "$(tracectl list --json | jq -c '[.files[].complete]')" '[true]'
	equal "attached programs" "$(links)" 0
	events=$(tracectl status --json | jq .events)
	workload ping-pong 100 0 1 >/dev/null
	status_is "(.recording | not) and .events == $events and .current_file == null"
	equal "events in the file" "$(info files .events)" "$events"
	tracectl pause
	exits 1 tracectl rotate
	has err 'tracectl resume'

	tracectl resume
	tracectl resume
	status_is '.recording and (.current_file | endswith(".part"))'
	equal "files after resume" "$(tracectl list --json | jq -c '[.files[].complete]')" '[true,false]'
	workload ping-pong 100 0 1 >facts
	tracectl dump "$(tracectl rotate)" >events
	equal switches "$(between_marks | grep -c " prev_tid=$(fact tid) ")" "$(fact switches)"
	check_schedule
	tracectl list >out
	equal "listed files" "$(grep -c /tracerd- out)" 3
}

test_a_damaged_file_gives_what_is_sound() {
	local file size
	tracectl record -o trace.fxt -- workload ping-pong 5000 1 1 >/dev/null
	gzip -k trace.fxt
	zstd -q trace.fxt
	for file in trace.fxt trace.fxt.gz trace.fxt.zst; do
		size=$(stat -c %s $file)
		head -c $((size * 3 / 4 + 3)) $file >part
		exits 0 tracectl info --json part
		has err 'is cut off at byte'
		equal "$file" "$(jq '(.complete | not) and .switches > 1000' out)" true
	done
	dd if=/dev/zero of=trace.fxt bs=1 seek=200000 count=200 conv=notrunc status=none
	exits 1 tracectl info --json trace.fxt
	has err 'is corrupt at byte'
	equal corrupt "$(jq '(.complete | not) and .switches > 1000' out)" true
}

test_a_flipped_bit_in_a_rotating_file_gives_its_offset_and_no_wrong_event() {
	local file size at offset
	start_daemon --ring-size 16M
	workload ping-pong 8000 1 1 >/dev/null
	file=$(tracectl rotate)
	size=$(stat -c %s "$file")
	tracectl dump "$file" >whole
	RANDOM=5
	for _ in {1..20}; do
		at=$((size / 4 + (RANDOM * 32768 + RANDOM) % (size / 2)))
		cp "$file" damaged
		printf '%b' "\\x$(printf %x $(($(od -An -tu1 -j $at -N 1 damaged) ^ 1 << RANDOM % 8)))" |
			dd of=damaged bs=1 seek=$at conv=notrunc status=none
		tracectl dump damaged >part 2>err || true
		cmp -n "$(stat -c %s part)" part whole
		# A few bits, such as those of a frame's window size, change nothing.
		! cmp -s part whole || continue
		offset=$(sed -n 's/.* at byte \([0-9]*\) .*/\1/p' err)
		holds "the offset in '$(cat err)'" "${offset:-0} <= $at && ${offset:-0} > $at - 65536 && $(wc -l <part) > 1000"
	done
}

test_a_second_daemon_is_refused_and_a_stale_socket_is_not_in_the_way() {
	start_daemon
	exits 1 tracerd --config /dev/null --socket control --dir elsewhere
	has err 'Another tracerd is listening'
	exits 1 tracerd --config /dev/null --socket other --dir files
	has err 'Another tracerd is using'
	answers
	kill -KILL "$daemon"
	wait "$daemon" || true
	start_daemon
	stop_daemon
	[ ! -e control ] || fail "the socket was left"
}
