# shellcheck shell=bash
# A crash and the boot after it. The runner gives each of the two tests a boot of the same disk.

# shellcheck source=tests/guest/unit.sh
. "$TESTS_DIR/guest/unit.sh"
readonly KEPT=/var/tmp/before-reboot

boot_id() { tr -d - </proc/sys/kernel/random/boot_id; }
number_of() { basename "$1" | awk -F- '{ print $2 + 0 }'; }
newest_file() { printf '%s\n' $FILES/* | tail -n 1; }

# The service is left running, so the reboot is a crash to it.
test_before_a_reboot() {
	trap end_background_jobs EXIT
	mkdir $KEPT
	date +@%s >$KEPT/since
	systemctl start tracerd
	workload ping-pong 300 0 1 >$KEPT/facts
	# Which flushes the open file.
	tracectl snapshot -o /dev/null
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
	equal "the next number" "$(number_of "$new")" $(($(number_of "$unfinished") + 1))
	equal "the new file's boot" "$(info "$new" .boot_id)" "\"$(boot_id)\""
	equal "unfinished files" "$(find $FILES -name '*.part' | wc -l)" 1
	workload ping-pong 200 0 1 >new-facts

	tracectl snapshot --json --since "$(cat since)" -o cut.fxt >out 2>err
	has err 'the host rebooted'
	equal "the file's boot" "$(info cut.fxt .boot_id)" "\"$(cat boot-id)\""
	equal reboots "$(info cut.fxt '[.gaps[] | select(.reason == "reboot") | .end_ns - .start_ns > 1e9]')" '[true]'
	tracectl dump cut.fxt >all
	sed '/ gap .*reboot/q' all >events
	equal "switches before the reboot" "$(between_marks | grep -c " switch .* prev_tid=$(fact tid) ")" "$(fact switches)"
	sed '1,/ gap .*reboot/d' all >events
	mv new-facts facts
	equal "switches after it" "$(between_marks | grep -c " switch .* prev_tid=$(fact tid) ")" "$(fact switches)"
	check_in_perfetto cut.fxt
}
