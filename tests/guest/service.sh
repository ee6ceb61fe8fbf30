# shellcheck shell=bash
# The units, under a real systemd.

# shellcheck source=tests/guest/unit.sh
. "$TESTS_DIR/guest/unit.sh"

as_user() { runuser -u "$1" -- "${@:2}"; }

test_start_and_record() {
	local pid
	systemd-analyze verify --man=no tracerd.service tracerd.socket
	systemd-analyze security --offline=true --threshold=25 tracerd.service | grep 'Overall exposure' >>"$FIGURES"
	systemctl start tracerd
	# Ready means recording.
	ls $FILES/*.fxt.zst.part
	pid=$(property MainPID)
	equal user "$(ps -o user= -p "$pid")" tracerd
	equal "capabilities (38 and 39)" "$(awk '/^Cap(Prm|Eff|Bnd)/ { print $2 }' /proc/"$pid"/status | uniq)" 000000c000000000
	equal state "$(property StatusText) $(property Nice)" 'Recording -20'
	equal permissions "$(stat -c '%G %a' /run/tracerd/control $FILES $FILES/* | xargs)" 'tracerd 660 tracerd 750 tracerd 640'

	tracectl record --duration 10s >out 2>err
	equal "a private daemon" "$(cat err)" ''
	has out ' 0 lost'
	tracectl doctor
	tracectl dump ./*.fxt >events
	check_schedule
	check_in_perfetto ./*.fxt
	equal "its own cgroup" "$(count " thread +tid=$pid .* cgroup=\"/system.slice/tracerd.service\" kernel=false")" 1
	holds "idle kernel workers" "$(count 'prev_name="kworker.* prev_state=I') > 0"
	holds "kernel threads" "$(count ' thread .* name="kworker.* kernel=true') > 0"

	equal journal "$(journalctl -o json -u tracerd _PID="$pid" | jq -c '[._TRANSPORT, .PRIORITY, .MESSAGE]')" \
		"[\"journal\",\"6\",\"Recording to $FILES.\"]"
	systemctl stop tracerd
	equal "after stopping" "$(property Result) $(find $FILES -name '*.part' | wc -l)" 'success 0'
	exits 1 tracectl status
	check_in_perfetto $FILES/*.zst
}

test_the_group_may_use_it_and_others_may_not() {
	useradd --create-home --groups tracerd member
	useradd --create-home outsider
	echo 'outsider ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/outsider
	chmod 1777 .
	# The socket starts the service.
	systemctl start tracerd.socket
	equal "before the first call" "$(property ActiveState)" inactive

	as_user member tracectl record -o member.fxt -- id -un >out
	equal "the member's recording" "$(cat out) $(stat -c %U member.fxt)" 'member member'
	as_user member tracectl info "$(as_user member tracectl rotate)" >/dev/null
	as_user member tracectl list >out
	has out .fxt.zst
	as_user member tracectl snapshot -o cut.fxt

	exits 1 as_user outsider tracectl status
	has err 'usermod -aG tracerd'
	exits 1 as_user outsider tracectl info $FILES
	# shellcheck disable=SC2016 # for the command
	as_user outsider sudo tracectl record -o sudo.fxt -- sh -c 'id -un; echo $HOME' >out
	equal "under sudo" "$(xargs <out) $(stat -c %U:%G sudo.fxt)" 'outsider /home/outsider outsider:outsider'
}

test_enable_configure_reload_and_restart() {
	local pid
	install -d -o tracerd -g tracerd /srv/traces
	mkdir -p /{etc,run,usr/lib}/tracerd.conf.d /run/systemd/system/tracerd.service.d
	printf '[Service]\nReadWritePaths=/srv/traces\n' >/run/systemd/system/tracerd.service.d/test.conf
	echo Tag=unread >/usr/lib/tracerd.conf
	printf '[Daemon]\nMaxDisk=2G\nTag=main\n' >/etc/tracerd.conf
	echo Tag=vendor >/usr/lib/tracerd.conf.d/10-vendor.conf
	echo Tag=local >/etc/tracerd.conf.d/30-local.conf
	echo Tag=runtime >/run/tracerd.conf.d/20-runtime.conf
	echo Tag=masked >/usr/lib/tracerd.conf.d/40-masked.conf
	ln -s /dev/null /etc/tracerd.conf.d/40-masked.conf
	systemctl enable --now tracerd
	equal enabled "$(systemctl is-enabled tracerd tracerd.socket | xargs)" 'enabled enabled'
	pid=$(property MainPID)

	echo MaxDisk=plenty >/etc/tracerd.conf.d/50-new.conf
	exits 1 systemctl reload tracerd
	eventually journal_has "/etc/tracerd.conf.d/50-new.conf:1: MaxDisk: 'plenty'"
	status_is '.max_disk == 2147483648'
	echo Dir=/srv/traces >/etc/tracerd.conf.d/50-new.conf
	systemctl reload tracerd
	status_is ".pid == $pid and (.current_file | startswith(\"/srv/traces/\"))"
	equal "the first file" "$(info $FILES '[.metadata.tags, .end_ns]')" \
		"[[\"main\",\"vendor\",\"runtime\",\"local\"],$(info /srv/traces .start_ns)]"

	systemctl restart tracerd
	tracectl snapshot --last 1h -o cut.fxt
	equal "across the restart" "$(info cut.fxt '[.gaps[].reason]')" '["unrecorded"]'
	check_in_perfetto cut.fxt
	rm -r /run/systemd/system/tracerd.service.d
	systemctl disable tracerd
}

is_writing() { status_is '.storage_error == null and .current_file != null' 2>/dev/null; }
says_it_is_full() { [[ $(property StatusText) == *'No space left'* ]]; }

test_a_full_disk_and_a_removed_directory() {
	local pid
	systemctl start tracerd
	pid=$(property MainPID)
	fallocate -l "$(df -B1 --output=avail $FILES | tail -n 1)" /var/filler
	eventually says_it_is_full
	rm /var/filler
	eventually is_writing
	eventually journal_has 'No space left on device'
	equal "afterwards" "$(property MainPID) $(info $FILES '[.gaps[] | select(.lost > 0).reason]')" "$pid [\"storage\"]"

	# Only systemd can make this directory.
	rm -r $FILES
	eventually journal_has 'so that systemd makes it again'
	eventually restarted
	is_writing
}

restarted() { [ "$(property NRestarts) $(property SubState)" = '1 running' ]; }

test_the_watchdog_is_fed_and_replaces_a_hung_daemon() {
	mkdir -p /run/systemd/system/tracerd.service.d
	printf '[Service]\nWatchdogSec=15s\nWatchdogSignal=SIGKILL\n' >/run/systemd/system/tracerd.service.d/test.conf
	systemctl daemon-reload
	systemctl start tracerd
	tracectl pause
	sleep 18
	equal restarts "$(property NRestarts)" 0
	tracectl resume
	kill -STOP "$(property MainPID)"
	eventually restarted
	status_is .recording
	journal_has 'Watchdog timeout'
	eventually journal_has 'Repaired tracerd-'
	rm -r /run/systemd/system/tracerd.service.d
	systemctl daemon-reload
}

has_program() { tracectl categories | grep -q '^storage'; }

test_programs_reach_the_service_before_and_after_a_restart() {
	as_nobody instrumented kinds >/dev/null
	systemd-run -q --unit served -p User=nobody -p PrivateNetwork=yes unshare --user --pid --fork "$PWD/public/instrumented" serve
	trap 'systemctl kill -s KILL served; tear_down' EXIT
	systemctl start tracerd
	eventually has_program
	systemctl restart tracerd
	eventually has_program
	as_nobody tracectl mark deployed
	tracectl record --categories storage -d 2 -o trace.fxt
	holds "the unit's spans" "$(tracectl report --json --unit served trace.fxt | jq '.spans[0] | select(.sleep_ns > 0).count') > 3"
	tracectl snapshot -o - | tracectl dump - >events
	has events 'name="deployed"'
	check_in_perfetto trace.fxt
}
