# shellcheck shell=bash
# Choosing a time, and threads, in stored files.

readonly V1=$TESTS_DIR/interfaces/format-1

set_up() {
	require_tools jq zstd
	zstd -qdc "$V1"/files/*-2s.fxt.zst >first.fxt
	zstd -qdc "$V1"/files/*-4s.fxt.zst >second.fxt
}

start_of() { tracectl report --json "$@" | jq -r '.start[:23]'; }

test_a_time_without_a_date_is_on_the_day_of_the_file() {
	export TZ=UTC
	equal around "$(start_of --around 22:11:00 --window 1s first.fxt second.fxt)" 2026-12-25T22:10:59.500
	equal since "$(start_of --since 22:11:00 --until 22:11:01 - <second.fxt)" 2026-12-25T22:11:00.000
	# There, midnight falls within the second file.
	equal "past midnight" "$(TZ=XXX-1:49 start_of --around 00:00:01 --window 1s second.fxt)" 2026-12-25T22:11:00.500
	equal "from past midnight" "$(TZ=XXX-1:49 start_of --since 00:00:01 second.fxt)" 2026-12-25T22:11:01.000
	exits 1 tracectl report --around 09:00 second.fxt
	has err 'It reaches from 2026-12-25 22:10:58'
}

test_a_category_counts_as_recorded_only_if_every_file_has_it() {
	local edited
	equal both "$(tracectl report --json first.fxt second.fxt | jq .throttling_known)" true
	for edited in first second; do
		sed 's/"cpu_throttle"/"other_things"/' $edited.fxt >lacking.fxt
		# shellcheck disable=SC2046 # the other one
		equal "without it in the $edited" "$(tracectl report --json lacking.fxt $(printf '%s.fxt\n' first second | grep -v $edited) | jq .throttling_known)" false
	done
}

test_a_missing_category_stays_missing_in_what_is_written() {
	local command
	mkdir files
	cp first.fxt files/tracerd-0000000001-20261225T221055Z-2s.fxt
	sed 's/"cpu_throttle"/"other_things"/' second.fxt >files/tracerd-0000000002-20261225T221058Z-4s.fxt
	known() {
		tracectl "$@" --force -o out.fxt >/dev/null 2>&1
		validate out.fxt
		tracectl report --json out.fxt | jq .throttling_known
	}
	for command in 'convert files/*' 'convert files' 'snapshot --dir files'; do
		# shellcheck disable=SC2086 # several words
		equal "$command: both files, the second and the first" \
			"$(known $command --last 1h) $(known $command --last 1s) $(known $command --around "$(info first.fxt .start | xargs)" --window 1s)" \
			'false false true'
	done
}

test_a_time_that_came_twice_is_the_one_in_the_files() {
	local zone source
	# Summer time ends just before these files, or within the hour after them.
	for zone in 'J359/23 22:11:00' 'J359/24 23:11:00'; do
		export TZ=WIN0SUM,J1,${zone% *}
		for source in "$V1/files" "$V1/files/*"; do
			# shellcheck disable=SC2086 # a glob
			equal "$zone in $source" "$(start_of --around "${zone#* }" --window 1s $source 2>err)" 2026-12-25T22:10:59.500
			has err 'is ambiguous'
		done
		exits 0 tracectl snapshot --json --force --dir "$V1/files" --around "${zone#* }" --window 1s -o cut.fxt
		has out 2026-12-25T22:10:59.500
		has err 'is ambiguous'
	done
	TZ=UTC exits 0 tracectl report --around 22:11:00 --window 1s "$V1/files"
	equal "warnings at any other time" "$(cat err)" ''
}

test_a_time_to_the_minute_covers_that_minute() {
	export TZ=UTC
	extent() { tracectl report --json "$@" first.fxt second.fxt | jq -c '[.start[11:23], (.duration_ns / 1e6 | round)]'; }
	# The files reach from 22:10:56.5 to 22:11:02.
	equal "its first five seconds, and all the rest" "$(extent --around 22:10)" "$(extent --since 22:09:55 --until 22:11:00)"
	equal "with a date and a zone" "$(extent --around '2026-12-25 23:10 +01:00')" "$(extent --until 22:11:00 --since 22:10:00)"
	equal "the seconds before it" "$(extent --around 22:11)" "$(extent)"
	equal "with a length" "$(extent --around 22:11 --window 2s)" '["22:10:59.000",2000]'
	exits 1 tracectl report --around 22:10:00 first.fxt
}

test_dump_takes_a_window_and_tells_the_time_of_day() {
	local wall
	export TZ=Asia/Kathmandu
	wall=$(info first.fxt .start | xargs)
	equal "the first line" "$(tracectl dump --wall-clock first.fxt | sed -n 1p | cut -c 1-35)" "$(date -d "$wall" '+%F %T.%N') begin"
	equal JSON "$(tracectl dump --json --wall-clock first.fxt | sed -n 1p | jq -r .wall_time)" "$wall"
	tracectl dump --since 03:56:00 --until 03:56:01 first.fxt second.fxt >out
	equal "its ends" "$(sed -n '1p; $p' out | cut -c 12-29 | xargs)" '03:56:00.000000000 03:56:01.000000000'
	equal switches "$(grep ' switch ' out | grep -vc synthetic)" "$(tracectl dump --wall-clock second.fxt | grep '03:56:00.* switch ' | grep -vc synthetic)"
	echo 'a-1 [000] 1.5: sched_switch: a:1 [120] R ==> b:2 [120]' | exits 0 tracectl dump --wall-clock -
	has err 'times are seconds since boot'
}

# victim runs for 1 ms after each of its 200 waits. The 150th is the longest, and behind a bystander.
write_turns() {
	awk -v hogs="$1" 'BEGIN { time = 1
		for (i = 0; i < 200; i++) {
			other = i == 150 ? "bystander:8" : "hog:" 100 + i % hogs
			printf "a-1 [000] %.6f: sched_switch: victim:9 [120] R ==> %s [120]\n", time, other
			printf "a-1 [000] %.6f: sched_switch: %s [120] S ==> victim:9 [120]\n", time += i == 150 ? 0.012 : 0.004, other
			time += 0.001
		} }' >turns.txt
}

test_a_stall_of_many_waits_is_put_down_to_its_main_culprit() {
	write_turns 1
	equal "by stalls and by why" "$(tracectl stalls --json turns.txt 2>/dev/null | jq -c .culprit)" "$(tracectl why --json turns.txt | jq -c '.stalls[0].culprit')"
	equal "who it is" "$(tracectl stalls --json turns.txt 2>/dev/null | jq -c '[.culprit.name, .culprit.ns > 0.75 * .stalled_ns]')" '["hog",true]'
	write_turns 12
	exits 0 tracectl stalls turns.txt
	has out ' and others'
}
