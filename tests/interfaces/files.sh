# shellcheck shell=bash
# Files that a release has stored, which every later build must read whole. Never change those in
# format-N or packed-N, nor what is expected of them, but to correct a result that was wrong.

readonly V1=$TESTS_DIR/interfaces/format-1
fixture=$V1

set_up() { require_tools jq zstd; }

# expected NAME prints what the release printed, but for one wrong result. Release 0.1 had a sleeper
# sleep on through a gap, though it may have exited there. corrected/ lists the time that has moved
# from sleep_ns to unknown_ns for that reason.
expected() {
	if [ -e "$fixture/corrected/$1.json" ]; then
		zstd -qdc "$fixture/expected/$1.json.zst" | jq --slurpfile moves "$fixture/corrected/$1.json" '
			reduce $moves[] as [$path, $ns] (.;
				setpath($path; getpath($path) | .sleep_ns -= $ns | .unknown_ns += $ns))'
	else
		zstd -qdc "$fixture/expected/$1.json.zst"
	fi
}

# includes EXPECTED COMMAND... allows keys to be added, and nothing else.
includes() {
	"${@:2}" >actual.json
	expected "$1" | jq -ncr --slurpfile actual actual.json '
		[inputs] | limit(5; paths as $path | getpath($path) as $expected | ($actual | getpath($path)?) as $got |
			select($expected | if type == "object" then ($got | type) != "object"
				elif type == "array" then length != ($got | length) else . != $got end) |
			"\($path): \($got | tojson[:80]), expected \($expected | tojson[:80])")' >differences
	equal "differences in $1" "$(cat differences)" ''
	equal "values in $1" "$(jq -s length actual.json)" "$(zstd -qdc "$fixture/expected/$1.json.zst" | jq -s length)"
}

test_version_1_gives_the_same_answers() {
	includes info tracectl info --json "$V1/files"
	includes report tracectl report --json "$V1/files"
	includes why tracectl why --json --pod shop/web-0 "$V1/files"
	includes waits tracectl waits --json --over 2ms "$V1/files"
	includes dump tracectl dump --json "$V1/files"
	includes fleet tracectl report --json --limit 3 "$V1/fleet"
}

rare_events() { tracectl dump --json "$1" | jq -c 'select(.type | IN("switch", "wakeup", "irq", "irq_end") | not)'; }

cgroups_in() { expected "$1" | jq -c '[.cgroups[] | select(.run_ns > 0) | [.cgroup, .run_ns, .wait_ns, .causes, .switches, .wait_p99_ns]] | sort'; }

test_packed_files_and_summaries_of_version_1_give_the_same_answers() {
	local source
	fixture=$TESTS_DIR/interfaces/packed-1
	includes info tracectl info --json "$fixture/files"
	includes dump rare_events "$fixture/files"
	for source in events summaries; do
		includes "report-$source" tracectl report --json --source $source "$fixture/files"
		includes "why-$source" tracectl why --json --source $source --comm 'worker-*' "$fixture/files"
		includes "quota-$source" tracectl why --json --source $source --pod shop/web-0 "$fixture/files"
	done
	equal "the cgroups from summaries and from events" "$(cgroups_in report-summaries)" "$(cgroups_in report-events)"
}

test_summaries_by_name_and_without_their_events() {
	local whole
	cp -r "$TESTS_DIR/interfaces/packed-1/files" .
	set -- files/.summaries/*
	whole=$(tracectl report --json "$@" | jq -c '[.duration_ns, .total.wait_ns]')
	equal "out of order, and one twice" "$(tracectl report --json "${@:3}" "$2" "$1" "$2" | jq -c '[.duration_ns, .total.wait_ns]')" "$whole"
	zstd -qdc "$1" | LC_ALL=C sed 's/"host":"guest"/"host":"other"/; s/"boot_id":"..../"boot_id":"0000/' >other.summary
	exits 1 tracectl report "$2" other.summary
	has err 'is of another host'

	rm files/tracerd-000000000[123]-*
	TZ=UTC tracectl why --around 11:26:54 --window 2s --comm 'worker-*' files >out
	has out 'until holder (254) released them'
	tracectl waits files >/dev/null 2>err
	has err 'Summaries reach from'
}

test_the_corrected_time_is_that_from_the_gap_until_the_thread_is_seen() {
	local tid
	for tid in 1 10 49 186 221; do
		equal "the unknown time of thread $tid" "$(expected report | jq ".threads[] | select(.tid == $tid).unknown_ns")" \
			"$(expected dump | jq -s --argjson tid $tid '(map(select(.type == "gap"))[0].time_ns) as $gap |
				(map(select(.time_ns > $gap and (.type == "wakeup" and .tid == $tid or .type == "end")))[0].time_ns) - $gap')"
	done
}

test_version_1_gives_the_run_times_that_perfetto_finds() {
	local file tid
	for file in "$V1"/files/*; do check_in_perfetto "$file"; done
	zstd -qdc "$(find "$V1/files" -type f | sort | head -n 1)" >first.fxt
	tid=$(tracectl report --json --pod web-0 first.fxt | jq '.threads[0].tid')
	equal "the run time of the pod's thread" "$(tracectl report --json --tid "$tid" first.fxt | jq .total.run_ns)" \
		"$(sql first.fxt "select sum(dur) from sched join thread using (utid) where tid = $tid")"
}

test_a_newer_version_is_refused_by_every_command() {
	local command
	zstd -qdc "$(find "$V1/files" -type f | sort | head -n 1)" | sed 's/"format_version":1/"format_version":2/' >newer.fxt
	mkdir newer
	cp newer.fxt newer/tracerd-0000000001-20261225T140207Z-60s.fxt
	for command in info dump report why waits 'convert -o out.json'; do
		# shellcheck disable=SC2086 # with its options
		exits 1 tracectl $command newer.fxt
		has err 'newer.fxt has a newer format than version 1, the latest that this tracectl reads. Upgrade'
	done
	exits 1 tracectl snapshot --dir newer --since 2026-12-25 -o out.fxt
	has err 'has a newer format'
	equal "files made" "$(echo out.*)" 'out.*'
}
