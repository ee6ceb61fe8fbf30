# shellcheck shell=bash disable=SC2154 # start_daemon sets $daemon
# Files that release 0.1 has just written, in this build.

# shellcheck source=tests/release/lib.sh
. "$TESTS_DIR/release/lib.sh"

# both_agree FILTER ARGUMENT...
both_agree() {
	old tracectl "${@:2}" --json | jq -c "$1" >"old-$2.json"
	tracectl "${@:2}" --json | jq -c "$1" >"new-$2.json"
	has_all "old-$2.json" "new-$2.json"
}

# reads_whole FILE. Of the analysis it compares only the planted threads: on a live host, others
# have runs that the kernel does not report, whose time release 0.1 got wrong.
reads_whole() {
	validate "$1"
	both_agree . dump "$1"
	both_agree . info "$1"
	both_agree '.threads[] | {tid, name, cgroup, wait_ns, switches, wakeups, migrations}' report --comm victim "$1"
	both_agree '{tid, time, wait_ns, cpu, cause, culprit}' waits --comm victim --over 20ms "$1"
	names_the_culprit new "$1"
}

test_rotating_files_and_incidents() {
	local compression file
	write_trigger
	for compression in zstd none; do
		old start_daemon --config tracerd.conf --dir $compression --compress $compression --categories irq,demo --tag kept
		old tracectl mark deployed
		old tracectl rotate
		plant_stall
		eventually old status_is '.incidents == 1'
		stop_daemon
		for file in "$compression"/tracerd-*; do validate "$file"; done
		both_agree . dump $compression
		both_agree . list --dir $compression
		says new '.files == 2 and .complete and .app_events == 1 and .metadata.tags == ["kept"]' info $compression
		names_the_culprit new $compression
		reads_whole $compression/incidents/tracerd-*
		both_agree . list --incidents --dir $compression
	done
}

test_recordings_snapshots_and_exports() {
	local file
	old start_daemon
	old tracectl record --name planted --owner storage --property rack=12 -o recorded.fxt -- workload stall 40 1 1 >facts
	old tracectl snapshot --last 1min -o snapshot.fxt.gz
	stop_daemon
	for file in recorded.fxt snapshot.fxt.gz; do reads_whole $file; done

	tracectl convert recorded.fxt -o recorded.packed
	tracectl dump --json recorded.packed >packed.json
	old tracectl dump --json recorded.fxt >fxt.json
	has_all fxt.json packed.json
	for file in exported.{txt,pftrace,tar.gz,binproto}; do
		old tracectl convert recorded.fxt -o "$file"
		names_the_culprit new "$file"
	done
}

test_a_directory_is_taken_over_after_a_crash() {
	local since compression
	write_trigger
	for compression in zstd packed; do
		rm -rf files
		since=$(date +@%s.%N)
		old start_daemon --config tracerd.conf
		plant_stall
		eventually old status_is '.incidents == 1'
		old tracectl rotate
		old tracectl mark 'before the crash'
		old tracectl snapshot --force --last 1s -o flushed.fxt
		kill -KILL "$daemon"
		wait "$daemon" || true
		ls files/*.part
		cksum files/*.zst files/incidents/* >sums
		mv facts first-facts

		start_daemon --config tracerd.conf --compress $compression
		plant_stall
		eventually status_is '.incidents == 1'
		tracectl rotate
		equal "the finished files" "$(cut -d ' ' -f 3 sums | xargs cksum)" "$(cat sums)"
		equal "the files' numbers" "$(find files -maxdepth 1 -type f -name 'tracerd-*' | cut -d - -f 2 | sort | xargs)" "$(seq -f %010g 4 | xargs)"
		equal "the incidents' numbers" "$(find files/incidents -name 'tracerd-*' | cut -d - -f 2 | sort | xargs)" "$(seq -f %010g 2 | xargs)"
		says new '(.complete | not) and .app_events == 1' info files/tracerd-0000000002-*.zst
		tracectl snapshot --force --since "$since" -o across.fxt
		validate across.fxt
		says new '[.gaps[].reason] == ["unrecorded"]' info across.fxt
		equal "the culprits of both releases' time" \
			"$(tracectl waits --json --since "$since" --comm victim --over 20ms | jq .culprit.tid | xargs)" "$(jq .blocker first-facts facts | xargs)"
		says new '.total.wait_ns > 6e7' report --since "$since" --every 1s --comm victim
		stop_daemon
	done
}

test_its_files_expire_like_any_others() {
	local files
	old start_daemon
	old tracectl rotate
	stop_daemon
	files=(files/tracerd-*)
	touch -d '2 days ago' "${files[0]}"
	start_daemon
	eventually test ! -e "${files[0]}"
	validate "${files[1]}"
}

test_release_0_1_can_take_the_directory_back() {
	local since
	since=$(date +@%s.%N)
	write_trigger
	start_daemon --config tracerd.conf
	plant_stall
	eventually status_is '.incidents == 1'
	stop_daemon
	old start_daemon --config tracerd.conf
	says old '.recording and .files == 2 and .storage_error == null' status
	names_the_culprit old --since "$since"
}
