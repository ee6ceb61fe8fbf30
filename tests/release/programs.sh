# shellcheck shell=bash
# Programs that were built against release 0.1's libraries.

# shellcheck source=tests/release/lib.sh
. "$TESTS_DIR/release/lib.sh"

readonly OLD_LIBRARIES=$RELEASE_DIR/.libs NEW_LIBRARIES=$BUILD_DIR/.libs

# build NAME LIBRARY ARGUMENT... leaves NAME-dynamic, and NAME-static with the old library's code in it.
build() {
	local compile=(cc -O2 -pthread -D_GNU_SOURCE -I"$RELEASE_DIR"{,/lib,/lib/fxt,/lib/tracer} "${@:3}")
	require_tools cc ldd
	"${compile[@]}" -o "$1-dynamic" -L"$OLD_LIBRARIES" -l"$2"
	"${compile[@]}" -o "$1-static" "$OLD_LIBRARIES"/lib{tracercore,channel,fxtcore}.a
	LD_LIBRARY_PATH=$NEW_LIBRARIES ldd "$1-dynamic" >loaded
	has loaded "$NEW_LIBRARIES/lib$2.so.0"
}

# The old tests' program that writes every kind of event, without the scenarios that need private functions.
build_every_kind() {
	printf '%s\n' '#include "tests/programs/scenarios.h"' 'int main(void) { kinds(0); }' >main.c
	build kinds tracer main.c "$RELEASE_DIR/tests/programs/scenarios.c"
}

# app_events FILE leaves out what differs from run to run.
app_events() { tracectl dump --json "$1" | jq -c 'select(.category) | del(.time_ns, .tid)'; }

# record_kinds RELEASE LIBRARIES PROGRAM prints the events that reach the daemon.
record_kinds() {
	"$1" tracectl record --force --categories demo -o trace.fxt -- env LD_LIBRARY_PATH="$2" "$3" >/dev/null
	validate trace.fxt
	app_events trace.fxt
}

test_every_kind_of_event_reaches_either_daemon() {
	local release
	build_every_kind
	for release in old new; do
		$release start_daemon --continuous no
		record_kinds $release "$OLD_LIBRARIES" ./kinds-dynamic >$release-daemon-old-library
		record_kinds $release "$NEW_LIBRARIES" ./kinds-dynamic >$release-daemon-new-library
		record_kinds $release '' ./kinds-static >$release-daemon-static
		stop_daemon
	done
	check_every_kind trace.fxt
	for name in {old,new}-daemon-*; do diff old-daemon-old-library "$name"; done
}

marks_arrive() { tracectl snapshot --force --last 1s -o recent.fxt >/dev/null 2>&1 && [ "$(info recent.fxt '.app_events > 0')" = true ]; }

test_a_running_program_follows_the_upgrade() {
	local program
	printf '%s\n' '#include <tracer.h>' '#include <unistd.h>' \
		'int main(void) { for (tracer_connect();; usleep(10000)) TRACE_INSTANT("demo", "tick"); }' >ticker.c
	build ticker tracer ticker.c
	old start_daemon --categories demo --dir old-files
	./ticker-static &
	program=$!
	eventually marks_arrive
	stop_daemon
	start_daemon --categories demo
	eventually marks_arrive
	equal writer "$(tracectl dump --json recent.fxt | jq 'select(.name == "tick").tid' | sort -u)" $program
}

test_a_program_s_own_trace() {
	build example tracer "$RELEASE_DIR/examples/tracer-example.c"
	printf 12345 >five
	EXAMPLE_TRACE=old.fxt ./example-static five absent
	EXAMPLE_TRACE=new.fxt LD_LIBRARY_PATH=$NEW_LIBRARIES ./example-dynamic five absent
	equal spans "$(app_events old.fxt | jq -r 'select(.type == "span").arguments.path' | xargs)" 'five absent'
	equal "with this library" "$(app_events new.fxt)" "$(app_events old.fxt)"
}

test_libfxt_writes_the_same_bytes_and_reads_this_daemon_s_files() {
	build every fxt "$RELEASE_DIR/tests/libraries/every-record.c"
	build example fxt "$RELEASE_DIR/examples/fxt-example.c"
	./every-static
	mv every.fxt old.fxt
	LD_LIBRARY_PATH=$NEW_LIBRARIES ./every-dynamic
	cmp old.fxt every.fxt

	start_daemon
	tracectl record --stacks --categories demo -o trace.fxt -- sh -c 'instrumented kinds && chains divide 2' >/dev/null
	holds stacks "$(tracectl dump trace.fxt | grep -c ' stack ') > 0"
	for name in every trace; do
		./example-static read $name.fxt >old-events
		LD_LIBRARY_PATH=$NEW_LIBRARIES ./example-dynamic read $name.fxt | cmp old-events -
	done
	has old-events produce
}
