# shellcheck shell=bash disable=SC2154 # start_daemon sets $daemon
# Programs' events on their way through the daemon.

# A command, where as_nobody is a function. That makes the copy.
readonly UNPRIVILEGED=(setpriv --reuid "$NOBODY" --regid "$NOBODY" --clear-groups public/instrumented)

set_up() { require_tracing; }

# record_program CATEGORIES COMMAND... leaves what record does.
record_program() {
	tracectl record --force --categories "$1" -o trace.fxt -- "${@:2}" >facts 2>record.log || [ $? = "${EXPECTED_STATUS:-0}" ] ||
		fail "$(cat record.log)"
	tracectl dump trace.fxt >events
}

# query FILTER applies it to the list of programs' events in trace.fxt.
query() { tracectl dump --json "${2:-trace.fxt}" | { grep '"category"' || true; } | jq -sc "$1"; }
categories_in() { query 'map(.category) | unique' "$1"; }
lists() { tracectl categories | grep -qE "$1"; }
spans() { tracectl report --json "${@:2}" | jq -c ".spans | $1"; }

# Each event lies within a time when the kernel had its thread on a CPU.
check_on_cpu() {
	equal "events of threads that were not running" "$(awk '
		$2 == "switch" { for (i = 3; i <= NF; i++) if (split($i, pair, "=") == 2) {
			if (pair[1] == "prev_tid") delete running[pair[2]]
			if (pair[1] == "next_tid") running[pair[2]] } }
		/ category=/ && !/synthetic=true$/ && !(substr($3, 5) in running)' events | head -n 3)" ''
}

test_every_kind_from_first_to_last_with_a_private_daemon() {
	record_program demo instrumented kinds
	has record.log 'private one'
	equal "first and last" "$(query "[.[0].name, .[-1].name, .[0].tid, .[0].time_ns > $(fact before), .[-1].time_ns < $(fact after)]")" \
		"[\"first\",\"last\",$(fact pid),true,true]"
	equal arguments "$(query '.[1].arguments | del(.unsigned)')" \
		'{"signed":-3,"real":2.5,"text":"café \"�\n","flag":true,"pointer":"0x10","part":"abc"}'
	equal counts "$(info trace.fxt '[.app_events, .app_lost]')" '[15,0]'
	check_on_cpu
	check_in_perfetto trace.fxt
	check_every_kind trace.fxt
}

test_unprivileged_and_in_other_namespaces() {
	local thread
	start_daemon
	as_nobody instrumented kinds >/dev/null
	record_program 'd?mo' unshare --pid --fork --time --boottime 5000 \
		"${UNPRIVILEGED[@]}" kinds
	equal "its own pid" "$(fact pid)" 1
	equal count "$(query length)" 15
	thread=$(query '.[] | select(.name == "consume" and .type == "span").tid')
	holds "the thread" "$(count " thread +tid=$thread name=\"consumer\" pid=$(query '.[0].tid') process=\"kinds\"") > 0"
	equal "on the daemon's clock" "$(query "[.[0].time_ns > $(fact before) - 5000e9, .[-1].time_ns < $(fact after) - 5000e9]")" '[true,true]'
	check_on_cpu

	stop_daemon
	unshare --pid --fork --mount-proc tracectl record --force --categories demo -o trace.fxt -- unshare --pid --fork instrumented kinds >facts 2>&1
	tracectl dump trace.fxt >events
	equal "with the daemon in a namespace too" "$(query length)" 15
	check_on_cpu
}

test_each_consumer_gets_its_own_categories_from_a_running_program() {
	local server first
	echo Categories=net.tx >tracerd.conf
	start_daemon --config tracerd.conf
	instrumented serve &
	server=$!
	eventually lists "^net.tx +yes +pid $server"
	lists '^storage +no'
	lists '^app.sched +no'

	tracectl record --categories 'net.*' -d 1 -o net.fxt &
	first=$!
	tracectl record --categories storage -d 1 -o trace.fxt
	wait $first
	equal "by a glob" "$(categories_in net.fxt)" '["net.rx","net.tx"]'
	equal "by name" "$(categories_in trace.fxt)" '["storage"]'
	equal "none is missing" "$(query 'map(.arguments.number // empty) | [length > 20, . == [range(.[0]; .[-1] + 1)]]')" '[true,true]'
	check_in_perfetto trace.fxt
	lists '^storage +no'
	tracectl record -d 100ms -o plain.fxt
	equal "by default" "$(categories_in plain.fxt)" '[]'
	tracectl record --categories storag -d 100ms -o typo.fxt 2>err
	has err "No program wrote an event in 'storag'"
	equal "in the rotating files" "$(categories_in "$(tracectl rotate)")" '["net.tx"]'

	echo Categories=all >tracerd.conf
	tracectl reload
	sleep 0.2
	echo Categories=sched >tracerd.conf
	tracectl reload
	tracectl snapshot -o cut.fxt
	equal "after a reload" "$(categories_in cut.fxt)" '["net.rx","net.tx","storage"]'
	equal "spans left open" "$(query 'map({span: 1, span_end: -1}[.type]) | add' cut.fxt)" 0
}

test_a_program_outlives_its_daemons() {
	local server
	instrumented serve &
	server=$!
	for _ in 1 2; do
		start_daemon
		eventually lists "^storage +no +pid $server"
		tracectl record --force --categories storage -d 300ms -o trace.fxt
		holds spans "$(query length) > 4"
		kill -KILL "$daemon"
		wait "$daemon" || true
	done
}

test_short_threads_a_child_and_a_crash() {
	EXPECTED_STATUS=134 record_program family instrumented family 1500
	equal "each on its own thread" "$(query 'map(select(.arguments)) | [length, all(.tid == .arguments.tid), (map(.arguments.pid) | unique | length)]')" '[1502,true,2]'
	equal "the span that it died in" "$(query 'map(select(.name == "doomed") | [.type, .synthetic])')" '[["span",null],["span_end",true]]'
	equal report "$(spans 'map([.name, .count, .partial_count]) | sort' trace.fxt)" '[["doomed",0,1],["member",1502,0]]'
	check_in_perfetto trace.fxt
}

test_spans_nest_whatever_the_program_does() {
	record_program all instrumented overlap
	equal overlapping "$(query 'map(select(.category != "deep") | .type + " " + .name) | join(", ")')" \
		'"span outer, span inner, span_end inner, span_end outer, span inner, span_end inner"'
	equal "too deep" "$(spans 'map(select(.name == "level") | [.count, .partial_count])' trace.fxt)" '[[50,250]]'
	equal "open in Perfetto" "$(sql trace.fxt 'select count(*) from slice where dur < 0')" 0
}

test_a_span_is_divided_and_outlasts_its_file() {
	local file
	start_daemon --categories work --rotate-every 130ms
	instrumented phases 300 >facts
	tracectl snapshot -o trace.fxt
	stop_daemon
	tracectl report --json files | jq '.spans | INDEX(.name)' >why.json
	answer '.nap | .count == 3 and .partial_count == 0 and .sleep_ns > 895e6 and .run_ns < 20e6'
	answer ".crowded | .count == 1 and .run_ns > 285e6 and .sleep_ns == 0 and (.wait_ns / $(fact wait_ns) - 1 | fabs) < 0.1"
	answer '.crowded | .slowest.causes.own > 100e6 and .run_ns + .wait_ns + .unknown_ns == .total_ns'
	equal "Perfetto's lengths" "$(sql trace.fxt "select count(*), sum(dur) from slice where category = 'work'" | xargs)" \
		"4 $(jq '.nap.total_ns + .crowded.total_ns' why.json)"
	tracectl report --by span trace.fxt >out
	grep -qE '^crowded +work +[-0-9]+ [0-9:.]+ .* own$' out || fail "$(cat out)"
	answer '.nap.sleep_reasons.timer == .nap.sleep_ns'
	grep -qE '^ASLEEP .* TIMER$' out || fail "$(cat out)"
	equal "the slowest one's path" "$(tracectl path --json --span nap trace.fxt | jq -c '[.follows, .duration_ns, (.steps | max_by(.ns).reason)]')" \
		"[\"span\",$(jq .nap.max_ns why.json),\"timer\"]"
	equal "of another process" "$(spans length --pid "$daemon" trace.fxt)" 0

	# A file from the middle of a span stands alone.
	file=$(find files -name '*.zst' | sort | sed -n 4p)
	zstd -qdo alone.fxt "$file"
	equal "in one file" "$(sql alone.fxt "select min(dur) >= 0 from slice where name = 'nap'")" 1
}

# flood_of COUNT BEFORE AFTER records that many events, between the two commands.
flood_of() {
	local recorder program
	tracectl record --force --categories flood -d 1h -o trace.fxt >/dev/null 2>record.log &
	recorder=$!
	eventually status_is '.clients == 1'
	rm -f facts
	instrumented flood "$1" >facts &
	program=$!
	eventually test -s facts
	eventually lists '^flood +yes'
	$2
	kill -USR1 $program
	wait $program
	$3
	kill -INT $recorder
	wait $recorder
	equal "recorded and lost" "$(info trace.fxt '[.app_events + .app_lost, .app_lost > 0]')" "[$(($1 + 1)),true]"
	has record.log 'Programs lost'
}

freeze() { kill -STOP "$daemon"; }
thaw() { kill -CONT "$daemon"; }

test_a_stopped_daemon_blocks_nobody_and_loss_is_counted() {
	start_daemon
	flood_of 1000000 freeze thaw
	check_in_perfetto trace.fxt
	tracectl report trace.fxt >out
	has out 'Programs lost'
}

test_a_user_is_held_to_its_rate() {
	start_daemon --app-rate 1M
	TRACER_BUFFER_SIZE=16M flood_of 200000 true true
	holds "kept" "$(info trace.fxt .app_events) < 50000"
	has daemon.log 'more than AppRate='
}

test_one_users_hoard_leaves_room_for_another() {
	start_daemon --app-memory 2M
	as_nobody instrumented kinds >/dev/null
	"${UNPRIVILEGED[@]}" hoard 100 &
	eventually status_is '.programs + .programs_refused == 100'
	status_is '.programs < 16'
	has daemon.log "of user $NOBODY was refused"
	record_program demo instrumented kinds
	equal "root's events" "$(query length)" 15
}

test_nothing_can_be_forged() {
	local victim
	start_daemon
	as_nobody instrumented kinds >/dev/null
	sleep 1h &
	victim=$!
	record_program '*' "${UNPRIVILEGED[@]}" forge $victim
	equal "what is left" "$(query "map([.tid == $(fact pid), .category, .name, .synthetic])")" \
		'[[true,"app.sched","migrate",null],[true,"app.tracerd","app_loss",null],[true,"app.sched","future",null]]'
	equal "loss, and time" "$(info trace.fxt '[.lost, .app_lost, .duration_ns < 100e9]')" '[0,1,true]'
	check_schedule
	check_in_perfetto trace.fxt
	eventually status_is '.programs == 0'
}

test_descriptors_that_will_not_close_hold_up_nobody_else() {
	start_daemon
	as_nobody instrumented kinds >/dev/null
	freeze
	"${UNPRIVILEGED[@]}" linger >facts &
	eventually test -s facts
	thaw
	eventually status_is '.programs_refused == 1'
	timeout 20 tracectl mark 'still here'
}

test_an_awkward_host() {
	start_daemon
	record_program wanted instrumented awkward 1500
	equal events "$(query 'group_by(.name) | map([.[0].name, length])')" '[["after noise",1],["child",1500],["connected again",1]]'
	equal lost "$(info trace.fxt .app_lost)" 0
}

test_marks() {
	exits 1 tracectl mark early
	has err 'not running'
	record_program sched tracectl mark 'with a private daemon'
	equal private "$(query 'map(.name)')" '["with a private daemon"]'

	start_daemon
	as_nobody tracectl mark $'deploy \e[31mstarted'
	tracectl snapshot -o cut.fxt
	equal "in Perfetto" "$(sql cut.fxt "select name from slice where category = 'mark'")" $'deploy \e[31mstarted'
	tracectl dump cut.fxt >events
	has events 'category="mark" name="deploy \x1b[31mstarted"'
	exits 2 tracectl mark ''
	for _ in {1..200}; do tracectl mark "$(printf '%1000s' x)" 2>err || break; done
	has err 'too many marks'
	tracectl pause
	exits 1 tracectl mark late
	has err 'Nothing is being recorded'
}

test_libtracer_is_clean_under_thread_sanitizer() {
	require_tools cc
	cc -std=gnu11 -D_GNU_SOURCE -O1 -g -fsanitize=thread -iquote "$TESTS_DIR/.." -iquote "$TESTS_DIR/../lib" \
		"$TESTS_DIR"/programs/*.c "$TESTS_DIR"/../lib/{channel,chrome-json,fxt,tracer}/*.c -o sanitized
	start_daemon --categories 'stress*'
	# Some versions of it cannot cope with where newer kernels put things.
	setarch -R ./sanitized stress 3000 >facts
	holds "its own traces" "$(fact bytes) > 100000"
	status_is '.app_events > 1000'
}
