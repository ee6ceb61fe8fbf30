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
