# shellcheck shell=bash
# The units, under a real systemd.

readonly FILES=/var/lib/tracerd

set_up() {
	in_guest || skip "changes the machine, so it runs only in the guest"
	unset TRACERD_SOCKET
	trap 'journalctl -n 15 -u tracerd >&2; systemctl stop tracerd tracerd.socket; end_background_jobs' EXIT
}

property() { systemctl show --value -p "$1" tracerd; }
as_user() { runuser -u "$1" -- "${@:2}"; }

test_start_and_record() {
	local pid
	systemd-analyze verify --man=no tracerd.service tracerd.socket
	systemctl start tracerd
	# Ready means recording.
	ls $FILES/*.fxt.zst.part
	pid=$(property MainPID)
	equal user "$(ps -o user= -p "$pid")" tracerd
	equal "capabilities (38 and 39)" "$(awk '/^Cap(Prm|Eff|Bnd)/ { print $2 }' /proc/"$pid"/status | uniq)" 000000c000000000
	equal state "$(property StatusText) $(property CPUWeight)" 'Recording 10000'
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

	exits 1 as_user outsider tracectl status
	has err 'usermod -aG tracerd'
	exits 1 as_user outsider tracectl info $FILES
	# shellcheck disable=SC2016 # for the command
	as_user outsider sudo tracectl record -o sudo.fxt -- sh -c 'id -un; echo $HOME' >out
	equal "under sudo" "$(xargs <out) $(stat -c %U:%G sudo.fxt)" 'outsider /home/outsider outsider:outsider'
}

test_enable_and_restart_with_other_options() {
	systemctl enable --now tracerd
	equal enabled "$(systemctl is-enabled tracerd tracerd.socket | xargs)" 'enabled enabled'
	install -d -o tracerd -g tracerd /srv/traces
	mkdir -p /run/systemd/system/tracerd.service.d
	printf '%s\n' '[Service]' ExecStart= "ExecStart=$(command -v tracerd) --max-disk 2G --dir /srv/traces" \
		ReadWritePaths=/srv/traces >/run/systemd/system/tracerd.service.d/test.conf
	systemctl daemon-reload
	systemctl restart tracerd
	status_is '.recording and .max_disk == 2147483648 and (.current_file | startswith("/srv/traces/"))'
	rm -r /run/systemd/system/tracerd.service.d
	systemctl disable tracerd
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
	kill -STOP "$(property MainPID)"
	eventually restarted
	status_is .recording
	journalctl -u tracerd >journal
	has journal 'Watchdog timeout'
	rm -r /run/systemd/system/tracerd.service.d
	systemctl daemon-reload
}
