# shellcheck shell=bash
# The HTML report and the viewer, in Chromium. The steps are in browser.js.

set_up() { require_tools chromium node npm jq; }

browse() { NODE_PATH=$("$TESTS_DIR/tools/node-modules") node "$TESTS_DIR/formats/browser.js" "$@"; }

# In one second, victim is woken by waker and waits 300 ms behind a thread with a hostile name.
write_incident() {
	local hog='</script>'
	cat >incident.txt <<-END
		<idle>-0 [000] 10.000000: sched_switch: prev_comm=swapper/0 prev_pid=0 prev_prio=120 prev_state=R ==> next_comm=$hog next_pid=7 next_prio=120
		<idle>-0 [001] 10.000000: sched_switch: prev_comm=swapper/1 prev_pid=0 prev_prio=120 prev_state=R ==> next_comm=waker next_pid=8 next_prio=120
		waker-8 [001] 10.200000: sched_wakeup: comm=victim pid=9 prio=120 target_cpu=000
		$hog-7 [000] 10.500000: sched_switch: prev_comm=$hog prev_pid=7 prev_prio=120 prev_state=S ==> next_comm=victim next_pid=9 next_prio=120
		victim-9 [000] 10.600000: tracing_mark_write: B|9|request
		victim-9 [000] 10.700000: tracing_mark_write: E|9
		victim-9 [000] 11.000000: sched_switch: prev_comm=victim prev_pid=9 prev_prio=120 prev_state=S ==> next_comm=swapper/0 next_pid=0 next_prio=120
	END
}

test_the_report_shows_findings_and_a_timeline_that_moves() {
	write_incident
	tracectl convert incident.txt -o report.html
	browse report "$PWD/report.html"
}

# The kernel reports neither the run of ghost, on the idle CPU 1, nor that between victim's wakeups.
test_the_report_draws_no_wait_that_the_trace_does_not_vouch_for() {
	write_incident
	sed -i '/10.200000/ { h; s/10.200000/10.050000/p; x; p; s/.*/waker-8 [001] 10.300000: sched_switch: waker:8 [120] S ==> swapper\/1:0 [120]/p
		s/.*/<idle>-0 [001] 10.400000: sched_wakeup: comm=ghost pid=10 prio=120 target_cpu=001/ }' incident.txt
	tracectl convert incident.txt -o report.html
	browse unknown "$PWD/report.html"
}

test_record_writes_a_report_with_spans_and_their_arguments() {
	require_tracing
	tracectl record --categories demo -o report.html -- instrumented kinds >facts 2>log
	browse spans "$PWD/report.html"
}

test_a_flame_graph_can_be_searched_and_zoomed() {
	require_tracing
	cp "$(command -v chains)" '<b>&amp;'
	tracectl record --stacks -o trace.fxt -- './<b>&amp;' divide 6 >facts 2>log
	tracectl profile --comm '<b>*' --state running trace.fxt -o flame.html
	browse flame "$PWD/flame.html"
}

test_a_large_report_keeps_the_findings_and_says_what_to_do() {
	awk 'BEGIN { for (i = 0; i < 3000100; i++)
		printf "a-1 [000] %d.%06d: sched_switch: a:%d [120] R ==> a:%d [120]\n", 1 + i / 1e6, i % 1e6, 1 + i % 2, 2 - i % 2 }' |
		tracectl convert - -o report.html
	browse large "$PWD/report.html"
}

test_speedscope_imports_our_json() {
	write_incident
	tracectl convert incident.txt -o out.json
	browse speedscope "$PWD/out.json"
}

test_view_opens_a_packed_trace_in_perfetto() {
	require_tools python3 ss
	local url port
	write_incident
	tracectl convert incident.txt -o incident.fxt.zst
	python3 -u -m http.server --bind 127.0.0.1 --directory "$("$TESTS_DIR/tools/perfetto-web")" 0 >ui.log 2>&1 &
	eventually grep -q 'port [0-9]' ui.log
	env -u DISPLAY -u WAYLAND_DISPLAY -u BROWSER \
		tracectl view --ui "http://127.0.0.1:$(grep -om 1 'port [0-9]*' ui.log | cut -d' ' -f2)" incident.fxt.zst >address 2>view.log &
	eventually grep -q Ctrl-C view.log
	url=$(cat address) port=$(cut -d/ -f3 address | cut -d: -f2)
	has view.log "ssh -L $port:127.0.0.1:$port "
	equal "where it listens" "$(ss -Hltn "sport = $port" | awk '{ print $4 }')" "127.0.0.1:$port"
	browse view "$url"
}
