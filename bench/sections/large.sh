# shellcheck shell=bash disable=SC2154 # bench/run sets $sections and $daemon, and release.sh $baseline_dir
# The made-up host of 128 CPUs in bench/large-host.h, beside release 0.1.

readonly LARGE_RATE=2000000 OVERLOADED=(-w 30)

build_release_stages() {
	build_baseline
	# shellcheck disable=SC2016 # for make
	make -s -C "$baseline_dir" -f Makefile -f - "$PWD/release-stages" >release-stages.log <<-EOF
		$PWD/release-stages: $sections/../release-stages.c
		$(printf '\t%s' '$(LINK) $(DEFS) $(DEFAULT_INCLUDES) $(AM_CPPFLAGS) $< libdaemon.la $(common_libs)')
	EOF
}

# stage KEY ARGUMENT... leaves all of its figures in stage.json.
stage() { stages "${@:2}" | tee stage.json | jq ".$1"; }
# added_mib ARGUMENT... is how much more the last stage took than the made-up host alone.
added_mib() { echo $(($(last peak_mib) - $(stages "$@" none | jq .peak_mib))); }
last() { jq ".$1" stage.json; }
release_stage() { cat "$1"/* | ./release-stages "${@:2}" | tee stage.json | jq .ns; }
bytes_in() { cat "$1"/* | wc -c; }

# cost COMMAND... sets seconds, cpu_seconds and peak, which is in MiB.
cost() {
	local user system
	command time -f '%e %U %S %M' -o cost "$@" >/dev/null 2>cost.log || { cat cost.log >&2 && return 1; }
	read -r seconds user system peak <cost
	cpu_seconds=$(calc "$user + $system" 2) peak=$((peak / 1024))
}

measure_writers() {
	local old ns events name
	rm -rf zstd packed old
	ns=$(stage ns -s "$1" zstd zstd) events=$(last events)
	row "  the store's thread, FXT" "$ns" ns/event "$(last all_threads_ns) with those that compress"
	old=$(release_stage zstd zstd old)
	ns=$(stage ns -s "$1" packed packed)
	row "  the store's thread, packed" "$(calc "$ns / $old" 2)" 'x 0.1' '<=' 0.25 "$ns ns; 0.1 takes $old"
	row "  bytes, packed" "$(calc "$(bytes_in packed) / $(bytes_in old)" 2)" 'x 0.1' '<=' 0.35 \
		"$(calc "$(bytes_in packed) / $events" 2) an event; FXT $(calc "$(bytes_in zstd) / $events" 1); 0.1 $(calc "$(bytes_in old) / $events" 1)"

	cost "$baseline_dir/tracectl" report zstd
	old=$cpu_seconds
	for name in zstd packed; do
		cost tracectl report $name
		row "  report's CPU, $name" "$(calc "$cpu_seconds / $old" 2)" 'x 0.1' '<=' 0.25 \
			"$(calc "$cpu_seconds * 1e9 / $events") ns an event, in ${seconds}s and $peak MiB; 0.1 $(calc "$old * 1e9 / $events") ns"
	done
}

measure_stages() {
	local users
	echo "$1 s at $LARGE_RATE events/s:"
	row "  the event loop's thread" "$(stage ns -s "$1" capture)" ns/event '<=' 100
	measure_writers "$1"
	for users in summaries summaries,triggers,metrics; do
		rm -rf summarized && mkdir summarized
		row "  the analyser's thread: $users" "$(stage ns -s "$1" "analysis,$users" summarized)" ns/event '<=' 100 "$(added_mib -s "$1") MiB"
	done
}

measure_overload() {
	local cgroups note metrics=() reports=()
	for cgroups in 5 2000; do
		rm -rf zstd
		stages "${OVERLOADED[@]}" -c $cgroups zstd zstd >/dev/null
		metrics+=("$(stage ns "${OVERLOADED[@]}" -c $cgroups analysis,metrics)")
		row "overloaded, $cgroups cgroups: metrics" "${metrics[-1]}" ns/event \
			"$(added_mib "${OVERLOADED[@]}" -c $cgroups) MiB; 0.1 $(release_stage zstd metrics) ns and $(last peak_mib) MiB"
		cost "$baseline_dir/tracectl" report zstd
		note="0.1 ${cpu_seconds}s and $peak MiB"
		cost tracectl report zstd
		reports+=("$cpu_seconds")
		row "  report's memory" "$peak" MiB '<=' 128 "${cpu_seconds}s of CPU; $note"
	done
	row "  metrics' CPU against that with 5" "$(calc "${metrics[1]} / ${metrics[0]}" 2)" x '<=' 2
	row "  report's" "$(calc "${reports[1]} / ${reports[0]}" 2)" x '<=' 2
}

measure_history() {
	local window command oldest
	mkdir month
	stages -s 30 days month >/dev/null
	oldest=$(tracectl report --json --limit 1 --last 31d month 2>/dev/null | jq .summarized_ns)
	row "history in summaries, of 30 days" "$(calc "$oldest / 86400e9" 1)" days '>=' 14 "$(du -sm month | cut -f 1) MiB"
	for window in 1h:2 7d:10; do
		for command in report why; do
			cost tracectl $command --last "${window%:*}" month
			row "  $command, --last ${window%:*}" "$seconds" s '<=' "${window#*:}" "$peak MiB"
		done
	done
	rm -rf month
}

# The same daemon, with and without. The two take turns, since the machine's speed drifts.
measure_summaries_on() {
	local added with without
	for _ in 1 2 3 4 5 6 7; do
		with=$(daemon_ns "$1") without=$(daemon_ns "$1" --summary-max-age 0)
		echo "$(calc "100 * $with / $without - 100") $with $without"
	done | sort -n | sed -n 4p >middle
	read -r added with without <middle
	row "summaries add to the daemon's CPU, $1" "$added" % '<=' 40 "$with ns an event, and $without without"
}

section_large() {
	build_release_stages
	measure_stages 3
	measure_stages 30
	measure_overload
	rm -rf zstd packed old
	measure_history
	measure_summaries_on pipe
	measure_summaries_on messaging
}
