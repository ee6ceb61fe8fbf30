# shellcheck shell=bash disable=SC2154 # start_daemon sets $daemon
# What the files may take, and what status says of it.

set_up() { require_tracing; }

# In blocks, and in bytes.
most_used() { { du -sB1 "$1" && du -sb "$1"; } | sort -n | tail -n 1 | cut -f 1; }
free_bytes() { df -B1 --output=avail "$1" | tail -n 1; }

# while_loaded COMMAND... runs the command again and again, each time on one moment of the directory.
while_loaded() {
	local load
	workload ping-pong 100000 1 1 >/dev/null &
	load=$!
	until is_gone $load; do
		kill -STOP "$daemon"
		sleep 0.02
		"$@"
		kill -CONT "$daemon"
		sleep 0.05
	done
}

within_budget() { holds "disk use" "$(most_used files) <= 262144"; }

test_the_directory_stays_within_max_disk_and_others_files_stay() {
	local others=(files/notes.txt files/tracerd-mine.fxt.zst files/tracerd-1-20200101T000000Z-60s.fxt.zst
		files/tracerd-0000000000-20200101T000000Z-60s.fxt.zst.bak)
	mkdir files
	touch -d '1 year ago' "${others[@]}" precious
	ln -s ../precious files/tracerd-0000000000-20200101T000000Z-60s.fxt.zst
	start_daemon --max-disk 256K
	while_loaded within_budget
	stop_daemon
	within_budget
	holds "disk use" "$(most_used files) > 131072"
	equal "the oldest file" "$(find files -name 'tracerd-0000000001-*')" ''
	ls -L "${others[@]}" files/tracerd-0000000000-*.zst
}

test_a_lowered_budget_applies_at_once() {
	echo MaxDisk=1G >tracerd.conf
	start_daemon --config tracerd.conf --rotate-size 64K
	workload ping-pong 60000 1 1 >/dev/null
	tracectl pause
	holds "disk use" "$(most_used files) > 262144"
	echo MaxDisk=256K >tracerd.conf
	tracectl reload
	within_budget
}

test_old_files_are_deleted_and_numbering_goes_on_after_a_restart() {
	start_daemon
	tracectl rotate
	stop_daemon
	touch -d '25 hours ago' files/tracerd-0000000001-*
	start_daemon
	stop_daemon
	equal files "$(find files -maxdepth 1 -type f -printf '%f\n' | sort | cut -c 9-18 | xargs)" '0000000002 0000000003'
}

test_files_grow_old_during_a_pause_too() {
	start_daemon --max-age 2s
	tracectl pause
	ls files/*.zst
	eventually status_is '.files == 0 and .oldest == null'
	equal files "$(ls files)" ''
}

keeps_the_reserve() { holds "free space" "$(free_bytes disk) >= 1536 * 1024"; }

test_the_reserve_stays_free() {
	make_disk 2M
	start_daemon --dir disk/files --max-disk 1G --keep-free 1.5M
	while_loaded keeps_the_reserve
	status_is '.storage_error == null and .disk_used > 262144 and (.warnings[0] | contains("nearly full"))'
	eventually grep -q 'nearly full' daemon.log
	equal "the oldest file" "$(find disk/ -name 'tracerd-0000000001-*')" ''
}

link_the_files() {
	ln disk/files/*s.fxt.zst disk/linked/ 2>/dev/null || true
	holds "free space" "$(free_bytes disk) >= 1344 * 1024"
}

test_the_reserve_mostly_holds_when_deleting_frees_nothing() {
	make_disk 2M
	mkdir disk/linked
	start_daemon --dir disk/files --max-disk 1G --keep-free 1.5M
	while_loaded link_the_files
}

test_the_defaults_follow_the_size_of_the_disk() {
	make_disk 100M
	start_daemon --dir disk/files
	status_is '.max_disk == 10 * 1048576 and .keep_free == 5 * 1048576 and .max_age_ns == 86400e9'
}

test_status_shows_the_rate_the_cost_and_the_reach() {
	local before after
	start_daemon --max-disk 1M
	workload paced 20000 60000 1 &
	# Bounds only, since a busy machine may not keep the pace.
	eventually status_is '.events_per_second > 5000 and .events_per_second < 100000 and .history_budget_ns != null'
	before=$(cpu_nanoseconds "$daemon")
	tracectl status --json >status.json
	after=$(cpu_nanoseconds "$daemon")
	holds "CPU time, with that of threads that have ended" "$(jq .cpu_ns status.json) - $before >= 0 && $(jq .cpu_ns status.json) - $after < 10 ** 8"
	holds memory "($(jq .memory status.json) / 1024 - $(resident_kib "$daemon")) ** 2 < 4096 ** 2"
	equal status "$(jq '.cpu_percent > 0 and .history_budget_ns < 600e9 and .history_ns > 0 and .history_ns < .uptime_ns + 1e9' status.json)" true
	tracectl status >out
	for text in 'under two hours' ' a second; ' '% of a core' 'back to ' ' of 1M; files'; do has out "$text"; done
	tracectl pause
	equal oldest "$(tracectl status --json | jq '.oldest[:19]')" "$(tracectl list --json | jq '.files[0].start[:19]')"
}

test_a_roomy_budget_gets_no_warning() {
	make_disk 1T
	start_daemon --dir disk/files --max-disk 900G
	eventually status_is '.history_budget_ns != null'
	status_is '.warnings == []'
}

test_the_dead_of_a_fork_storm_are_forgotten() {
	local before
	start_daemon
	before=$(tracectl status --json | jq .threads)
	workload fork-storm 3000 >facts
	holds "processes" "$(fact forks) > 1000"
	eventually status_is ".threads < $before + 500"
}
