# shellcheck shell=bash disable=SC2154 # start_daemon sets $daemon
# tracectl record. Unless a test starts a daemon, it uses a private one.

set_up() { require_tracing; }

private_daemon_of() { pgrep -x -P "$1" tracerd; }
is_tracing() { grep -qs '^link_id' /proc/"$(private_daemon_of "$1")"/fdinfo/*; }

test_defaults() {
	exits 0 tracectl record
	set -- ./*.fxt
	[[ $1 =~ ^\./$(uname -n)-[0-9]{8}T[0-9]{6}Z\.fxt$ ]] || fail "unexpected name $1"
	holds duration "$(info "$1" .duration_ns) >= 10000000000 && $(info "$1" .duration_ns) < 12000000000"
	equal summary "$(head -n 1 out | tr -d , | sed -E 's/ \(.*\)//; s/ in [0-9.]+s//')" "Wrote $1: $(info "$1" .events) events 0 lost."
	equal "progress without a terminal" "$(grep -c Ctrl-C err || true)" 0
	check_in_perfetto "$1"
}

test_the_extension_chooses_the_compression() {
	start_daemon --continuous no
	tracectl record --duration 100ms -o a.fxt.zst
	tracectl record --duration 100ms -o a.fxt.gz
	tracectl record --duration 100ms -o - >piped.fxt 2>err
	tracectl record --duration 100ms -o /dev/stdout | cat >named.fxt
	equal "through /dev/stdout" "$(info named.fxt .complete)" true
	zstd -qt a.fxt.zst
	gzip -t a.fxt.gz
	has err 'Wrote to standard output'
	for file in a.fxt.zst a.fxt.gz piped.fxt; do
		equal "$file" "$(tracectl info --json - <$file | jq .complete)" true
		check_in_perfetto $file
	done
}

test_labels() {
	tracectl record --duration 10ms -o a.fxt --name 'night run' --owner sre --owner db --tag one \
		--tag 'é "2"' --description $'two\nlines' --property n=-42 --property zip=007 --property q=a=b
	equal metadata "$(info a.fxt '.metadata | [.name, .creator, .owners, .tags, .description, .properties]')" \
		'["night run","root",["sre","db"],["one","é \"2\""],"two\nlines",{"n":-42,"zip":"007","q":"a=b"}]'
	tracectl info a.fxt >out
	has out 'two\nlines'
	tracectl record --duration 10ms -o long.fxt --description "$(printf '%040000d' 0)"
	equal "a long description" "$(info long.fxt '.metadata.description | length')" 40000
	check_in_perfetto long.fxt
}

test_a_file_is_replaced_only_when_asked_and_only_by_a_whole_one() {
	echo precious >a.fxt
	exits 1 tracectl record -o a.fxt -- touch ran
	has err 'Pass --force'
	touch not-a-socket
	exits 1 tracectl --socket not-a-socket/control record --force -o a.fxt
	equal "the old file" "$(cat a.fxt) $(echo a.fxt* ran*)" 'precious a.fxt ran*'
	tracectl record --duration 10ms --force -o a.fxt
	equal "the new file" "$(info a.fxt .complete) $(echo a.fxt*)" 'true a.fxt'
	exits 1 tracectl record -o missing/a.fxt
	has err 'Cannot create missing/a.fxt'
	exits 1 tracectl record --duration 10ms -o /dev/full
	has err 'No space left'
}

test_ctrl_c_on_a_terminal_leaves_a_valid_file() {
	require_tools script
	{
		eventually grep -qs 'Recording 1s of 1h: [0-9,]* events' screen
		printf '\003'
	} | script -qefc 'exec tracectl record --duration 1h -o a.fxt.zst' screen >/dev/null
	has screen 'Wrote a.fxt.zst'
	equal complete "$(info a.fxt.zst .complete)" true
	check_in_perfetto a.fxt.zst
}

test_a_command_is_traced_from_its_birth_to_its_death() {
	exits 7 tracectl record -o a.fxt -- sh -c 'echo $$; nice; exit 7'
	has err 'Wrote a.fxt'
	equal "its niceness" "$(tail -n 1 out)" "$(nice)"
	tracectl dump a.fxt >events
	equal birth "$(count " wakeup .* tid=$(head -n 1 out) .* new=true")" 1
	sed -i '1,/ thread .* name="nice"/d' events
	holds "its end" "$(count " (prev_|waker_)tid=$(head -n 1 out) ") >= 1"

	cp a.fxt b.fxt
	exits 127 tracectl record --force -o b.fxt -- no-such-program
	has err 'Cannot run no-such-program'
	cmp a.fxt b.fxt
	exits 137 tracectl record -o c.fxt -- sh -c 'kill -KILL $$'
	exits 3 tracectl record --duration 100ms -o d.fxt -- sh -c 'sleep 2; exit 3'
	holds "a duration ends it first" "$(info d.fxt .duration_ns) < 1900000000"
	tracectl record -o - -- echo chatter >e.fxt 2>err
	has err chatter
	equal complete "$(info e.fxt .complete)" true
}

test_a_signal_is_passed_on_to_the_command() {
	local status=0
	tracectl record -o a.fxt -- sh -c 'touch started; exec sleep 100' &
	eventually test -e started
	kill -TERM $!
	wait $! || status=$?
	equal "exit status" $status 143
	equal complete "$(info a.fxt .complete)" true
}

test_under_sudo_the_command_and_the_file_are_the_callers() {
	SUDO_UID=$NOBODY SUDO_GID=$NOBODY exits 0 tracectl record -o a.fxt -- \
		sh -c 'id -u; id -G; grep CapEff /proc/self/status; ls /proc/self/fd'
	equal "who ran, with which files" "$(xargs <out)" "$NOBODY $NOBODY CapEff: 0000000000000000 $(sh -c 'ls /proc/self/fd' | xargs)"
	equal owner "$(stat -c %u:%g a.fxt)" "$NOBODY:$NOBODY"
	equal creator "$(info a.fxt .metadata.creator)" '"nobody"'
}

test_the_private_daemon_never_outlives_the_client() {
	local signal client private
	for signal in INT KILL; do
		tracectl record --duration 1h -o "$signal.fxt" &
		client=$!
		eventually is_tracing $client
		private=$(private_daemon_of $client)
		kill -"$signal" "$client"
		wait "$client" || [ "$signal" = KILL ]
		eventually is_gone "$private"
	done
	equal complete "$(info INT.fxt .complete)" true
	[ ! -e control ] || fail "a socket was left"
}

test_the_file_is_valid_when_the_daemon_goes_away() {
	local signal client status
	for signal in TERM KILL; do
		start_daemon --continuous no
		tracectl record --duration 1h -o $signal.fxt 2>err &
		client=$! status=0
		eventually status_is '.clients == 1'
		workload ping-pong 5000 1 1 >/dev/null
		sleep 1.5
		kill -$signal "$daemon"
		wait $client || status=$?
		wait "$daemon" || true
		equal "exit status" $status 1
		has err 'cut short'
		equal $signal "$(info $signal.fxt '(.complete | not) and .switches >= 10000')" true
		check_in_perfetto $signal.fxt
	done
}

test_ctrl_c_gives_up_on_a_daemon_that_does_not_answer() {
	start_daemon --continuous no
	kill -STOP "$daemon"
	exits 1 timeout --preserve-status --signal INT --kill-after 25 1 tracectl record -o a.fxt
	has err 'did not answer'
	[ ! -e a.fxt ] || fail "an empty file was left"
}

test_start_at() {
	local start=$(($(date +%s) + 2))
	tracectl record --start-at "@$start" --duration 10ms -o a.fxt
	holds start "$(date -d "$(info a.fxt .start | tr -d '"')" +%s) >= $start"
}
