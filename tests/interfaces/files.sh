# shellcheck shell=bash
# Files that a release has stored, which every later build must read whole. Never change those in
# format-N, packed-N or release-N, nor what is expected of them, but to correct a wrong result.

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

# includes EXPECTED COMMAND... allows keys to be added, and nothing else. RENEW=yes stores an answer
# that has not been pinned yet, and never replaces one.
includes() {
	local pinned=$fixture/expected/$1.json.zst
	"${@:2}" >actual.json
	[ -z "${RENEW-}" ] || [ -e "$pinned" ] || jq -c . actual.json | zstd -q -19 -o "$pinned"
	expected "$1" >"$1.json"
	has_all "$1.json" actual.json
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

# The names in the answers are then relative, and the times are those of the guest.
use_release_0_2() {
	fixture=$TESTS_DIR/interfaces/release-0.2
	cp -r "$fixture"/{fxt,packed,fleet,joined.*,imported.*} .
	export TZ=UTC
}

# Sentences for people may change.
without_prose() { "$@" | jq 'del(.. | objects | .summary | strings)'; }

test_stacks_steal_time_and_containers_of_release_0_2_give_the_same_answers() {
	local format
	use_release_0_2
	for format in fxt packed; do
		includes "$format-dump" tracectl dump --json $format
		includes "$format-info" tracectl info --json $format
		includes "$format-profile" tracectl profile --json --limit all --state all $format
		includes "$format-stalls" tracectl stalls --json $format
		includes "$format-why" without_prose tracectl why --json --container nginx $format
		includes "$format-why-summaries" without_prose tracectl why --json --source summaries --container nginx $format
		includes "$format-budget" without_prose tracectl why --json --comm bash $format

		# What was pinned is what was planted.
		equal "the new kinds in $format" "$(jq -r 'select(.type | IN("stack", "steal", "frequency", "budget")) | .moment // .type' $format-dump.json | sort -u | xargs)" \
			'asleep budget frequency running steal waking'
		equal "the lock in $format" "$(jq -c 'select(.name == "worker-3" and .kind == "blocked") | [.function, .root.function, .root.release_function]' $format-stalls.json)" \
			'["cache_get","rebuild_index","flush_cache"]'
		equal "the shim's steal time in $format" "$(jq '.steal_ns > 0.3 * .run_ns and .steal_ns < 0.5 * .run_ns' $format-why.json)" true
	done
}

test_joined_and_imported_files_of_release_0_2_give_the_same_answers() {
	local name
	use_release_0_2
	for name in joined.{fxt.zst,packed}; do
		includes "${name%.zst}-dump" tracectl dump --json "$name"
		has actual.json '"type":"categories"'
	done
	for name in imported.{fxt.zst,packed}; do
		includes imported-dump tracectl dump --json "$name"
		equal "the header of $name" "$(jq -c '.header.import // empty' actual.json)" '{"partial":true,"lacks_flags":true,"cpus":[1]}'
		includes imported-report tracectl report --json "$name"
	done
}

test_an_incident_and_a_fleet_s_summaries_of_release_0_2_give_the_same_answers() {
	use_release_0_2
	includes incident-list tracectl list --json --incidents --dir fxt
	includes incident-why without_prose tracectl why --json --comm worker-3 fxt/incidents/tracerd-*
	includes fleet-report tracectl report --json --by host fleet
	includes fleet-why without_prose tracectl why --json --comm worker-3 fleet
	equal "the holder, which only the summaries know" "$(jq -c '[.summarized_ns > 0, .stalls[0].root.name]' fleet-why.json)" '[true,"flusher"]'
}

test_a_trigger_s_daily_count_of_release_0_2_still_counts() {
	require_tracing
	mkdir files
	# Its day has long ended, so only that is moved.
	sed -E "s/(\"day_end_ns\":)[0-9]+/\1$(date -d '1 hour' +%s%N)/" "$TESTS_DIR/interfaces/release-0.2/fxt/.trigger-counts.json" >files/.trigger-counts.json
	printf '[Trigger %s]\nComm=victim\nWaitOver=20ms\nBefore=0\nAfter=0\nDailyCap=1\n' held fresh >tracerd.conf
	start_daemon --config tracerd.conf
	workload stall 30 1 1 >/dev/null
	eventually status_is '.incidents > 0'
	stop_daemon
	equal "the triggers that fired" "$(tracectl list --json --incidents --dir files | jq -c '[.incidents[].trigger]')" '["fresh"]'
}
