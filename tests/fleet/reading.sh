# shellcheck shell=bash
# Reading a fleet's directory. Its hosts are recordings of different workloads, one after another.

set_up() {
	require_tracing
	start_daemon --continuous no
	mkdir run
}

# add_member NAME WORKLOAD... makes the host's clock seem so far ahead that all begin together.
add_member() {
	local start
	tracectl record -o "run/$1.fxt.zst" -- workload "${@:2}" >"$1.facts" 2>/dev/null
	start=$(date +%s%N -d "$(info "run/$1.fxt.zst" .start | xargs)")
	: "${first_start:=$start}"
	echo "{\"host\":\"$1\",\"state\":\"ok\",\"file\":\"\",\"clock_offset_ns\":$((start - first_start)),\"clock_uncertainty_ns\":9}" >>members
	jq -s --arg start "@${first_start::-9}.${first_start: -9}" '{manifest_version: 1, kind: "record", start: $start, "end": $start, hosts: .}' members >run/manifest.json
}

# The exact figures, from each file's own rows.
percentiles() {
	local file
	for file; do tracectl waits --json --comm victim --comm sibling --comm 'p[io]ng' "$file"; done |
		jq -sc 'map(select(.partial | not).wait_ns) | sort | [length, .[(length * 0.5 | ceil) - 1], .[(length * 0.99 | ceil) - 1], .[-1]]'
}

agrees() { jq -e --argjson exact "$2" "$1"' | [.waits, .wait_p50_ns, .wait_p99_ns, .wait_max_ns] as $got |
	$got[0] == $exact[0] and $got[3] == $exact[3] and all(1, 2; ($got[.] / $exact[.] - 1 | fabs) < 0.01)' report.json >/dev/null ||
	fail "$1 does not agree with $2: $(jq -c "$1" report.json)"; }

test_hosts_are_ranked_and_a_service_is_merged_across_them() {
	local name who=(--comm victim --comm sibling --comm 'p[io]ng')
	add_member calm ping-pong 3000 1 1
	add_member slow stall 60 9 1
	add_member still ping-pong 2000 1 1
	tracectl report --json "${who[@]}" run >report.json

	equal "the outlier" "$(jq -c '[.hosts[0].host, .hosts[0].times_median > 10, (.hosts | length), .host]' report.json)" '["slow",true,3,null]'
	for name in calm slow still; do agrees ".hosts[] | select(.host == \"$name\")" "$(percentiles run/$name.fxt.zst)"; done
	agrees '.cgroups[0]' "$(percentiles run/*.zst)"
	equal "where it is worst" "$(jq -c '.cgroups[0] | [.hosts, .worst_host]' report.json)" '[3,"slow"]'
	equal "the worst wait" "$(jq -c '.worst_waits[0] | [.host, .tid]' report.json)" "[\"slow\",$(jq .victim slow.facts)]"
	equal duration "$(jq .duration_ns report.json)" "$(info run/slow.fxt.zst .duration_ns)"

	tracectl report --by host "${who[@]}" run >out
	has out "3 hosts"
	has out "$((3 * $(nproc))) CPUs"
	equal "the first row" "$(grep -A 1 ^HOST out | awk 'NR == 2 { print $1 }')" slow
	tracectl report --by cgroup "${who[@]}" run | grep -E ' 3 +slow$'
	tracectl why --comm victim run | grep -E '^victim .* on slow waited'

	# Only the slow host's file is that long.
	equal "a window" "$(tracectl report --json --since "@${first_start::-9}.${first_start: -9}" --until "@$((${first_start::-9} + 9))" run | jq '.hosts | length')" 3
	name=$((first_start + $(info run/slow.fxt.zst .duration_ns) - 50000000))
	equal "a later one" "$(tracectl report --json --since "@${name::-9}.${name: -9}" run | jq -c '[.hosts[].host]')" '["slow"]'

	tracectl convert run -o fleet.pftrace
	equal "where the machines begin" \
		"$(sql fleet.pftrace "select abs(min(ts) - $first_start) < 1000 from sched join cpu c on c.id = sched.ucpu group by c.machine_id" | xargs)" '1 1 1'
	exits 1 tracectl convert run -o fleet.json
	has err 'ends in .pftrace'
	exits 1 tracectl info run
	has err "Name one host's file"

	equal "hosts that run it" "$(tracectl report --json --comm victim run | jq -c '.hosts | map([.host, .times_median])')" '[["slow",1]]'

	: >run/calm.fxt.zst
	exits 1 tracectl report --by host run
	has out '2 hosts'
	rm run/calm.fxt.zst
	exits 0 tracectl report --by host run
	has err 'run lacks 1 of its 3 hosts: calm.'
}

test_spans_stay_with_their_hosts_in_perfetto() {
	local name
	for name in a b; do
		tracectl record --categories demo -o $name.fxt -- instrumented kinds >/dev/null 2>&1
		zstd -qo run/$name.fxt.zst $name.fxt
	done
	echo '{"manifest_version":1,"kind":"record","hosts":[{"host":"a","state":"ok","file":""},{"host":"b","state":"ok","file":""}]}' >run/manifest.json
	tracectl convert run -o fleet.pftrace
	equal spans "$(sql fleet.pftrace "select name from stats where value > 0 and severity != 'info'" \
		"select t.machine_id, t.name, s.dur > 0 from slice s join thread_track k on k.id = track_id join thread t using (utid) where s.name = 'consume' order by 1" |
		cut -f 2- | xargs)" 'consumer 1 consumer 1'
}
