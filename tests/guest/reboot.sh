# shellcheck shell=bash
# A crash and the boot after it. The runner gives each of the two tests a boot of the same disk.

readonly FILES=/var/lib/tracerd KEPT=/var/tmp/before-reboot

set_up() {
	in_guest || skip "changes the machine, so it runs only in the guest"
	unset TRACERD_SOCKET
	trap 'journalctl -n 15 -u tracerd >&2; end_background_jobs' EXIT
}

boot_id() { tr -d - </proc/sys/kernel/random/boot_id; }
number_of() { basename "$1" | awk -F- '{ print $2 + 0 }'; }
newest_file() { printf '%s\n' $FILES/* | tail -n 1; }

# The service is left running, so the reboot is a crash to it.
test_before_a_reboot() {
	mkdir $KEPT
	systemctl start tracerd
	workload ping-pong 300 0 1 >$KEPT/facts
	tracectl rotate >$KEPT/workload-file
	boot_id >$KEPT/boot-id
}

test_after_a_reboot() {
	local unfinished new
	cp $KEPT/* .
	[ "$(boot_id)" != "$(cat boot-id)" ] || fail "this is still the same boot"
	unfinished=$(newest_file)
	[[ $unfinished == *.part ]] || fail "the crash left no unfinished file: $unfinished"

	systemctl start tracerd
	new=$(tracectl rotate)
	systemctl stop tracerd
	equal "the next number" "$(number_of "$new")" $(($(number_of "$unfinished") + 1))
	equal "the new file's boot" "$(info "$new" .boot_id)" "\"$(boot_id)\""
	check_in_perfetto "$new"

	equal "the old file's boot" "$(info "$(cat workload-file)" .boot_id)" "\"$(cat boot-id)\""
	tracectl dump "$(cat workload-file)" >events
	equal "switches before the reboot" "$(between_marks | grep -c " switch .* prev_tid=$(fact tid) ")" "$(fact switches)"
}
