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

test_errors_say_how_threads_are_chosen() {
	exits 1 tracectl why nginx
	has err 'give --unit nginx or --comm nginx'
	exits 1 tracectl why --unit absent second.fxt
	has err 'No thread that matches --unit absent ran'
}

test_a_cgroup_is_chosen_by_the_name_that_is_shown() {
	local path name
	read -r path name < <(tracectl report --json --pod web-0 first.fxt | jq -r '.threads[0] | "\(.cgroup) \(.cgroup_name)"')
	[[ $name == shop/web-0* ]] || fail "it is shown as $name"
	equal waits "$(tracectl waits --csv --cgroup "$name" first.fxt)" "$(tracectl waits --csv --cgroup "$path" first.fxt)"
}
