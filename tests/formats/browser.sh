# shellcheck shell=bash
# The HTML report and the viewer, in Chromium. The steps are in browser.js and browser-report.js.

readonly STORED=$TESTS_DIR/interfaces/packed-1/files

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
	browse moving "$PWD/report.html"
}

# The kernel reports neither the run of ghost, on the idle CPU 1, nor that between victim's wakeups,
# nor when lost left its CPU.
test_the_report_draws_nothing_that_the_trace_does_not_vouch_for() {
	write_incident
	sed -i '/10.200000/ { h; s/10.200000/10.050000/p; x; p; s/.*/waker-8 [001] 10.300000: sched_switch: waker:8 [120] S ==> swapper\/1:0 [120]/p
		s/.*/<idle>-0 [001] 10.400000: sched_wakeup: comm=ghost pid=10 prio=120 target_cpu=001/ }' incident.txt
	awk 'BEGIN { for (i = 0; i < 40; i++) printf "a-1 [000] 11.%06d: sched_switch: %s [120] S ==> %s [120]\n",
		100 * i, i ? "pacer:" 20 + i : "swapper/0:0", i < 39 ? "pacer:" 21 + i : "lost:11" }' >>incident.txt
	echo 'other-12 [000] 11.100000: sched_switch: other:12 [120] S ==> swapper/0:0 [120]' >>incident.txt
	tracectl convert incident.txt -o report.html
	browse unknown "$PWD/report.html"
}

verdict_of() { tracectl why --json "$@" 2>/dev/null | jq -r .summary; }

test_the_report_says_what_why_says_by_the_same_clock() {
	export TZ=Asia/Kathmandu
	tracectl convert --comm 'worker-*' "$STORED" -o report.html
	tracectl why --comm 'worker-*' "$STORED" >why.txt
	# The browser is somewhere else.
	TZ=America/Lima browse answer "$PWD/report.html" "$(head -n 1 why.txt)" "$(grep -A 1 '^STALL AT' why.txt | grep -o '^17:11:[0-9.]*')"
}

test_findings_lead_to_the_timeline_and_its_filter_finds_spans_and_marks() {
	tracectl convert "$STORED" -o report.html
	browse findings "$PWD/report.html"
}

# On the 41st of 64 CPUs, early waits 100 ms behind ten threads, and then becomes late.
test_a_wait_behind_many_on_a_wide_host_and_the_address() {
	awk 'function hop(cpu, time, from, from_id, state, to, to_id) {
			printf "%s-%d [%03d] %.6f: sched_switch: %s:%d [120] %s ==> %s:%d [120]\n", from, from_id, cpu, time, from, from_id, state, to, to_id
		}
		BEGIN {
			for (cpu = 0; cpu < 64; cpu++)
				hop(cpu, 10, "swapper", 0, "R", cpu == 40 ? "hog-1" : cpu == 63 ? "waker" : "busy", cpu == 40 ? 101 : cpu == 63 ? 8 : 200 + cpu)
			print "waker-8 [063] 10.200000: sched_wakeup: comm=early pid=9 prio=120 target_cpu=040"
			for (i = 1; i <= 10; i++) hop(40, 10.2 + i / 100, "hog-" i, 100 + i, "S", i < 10 ? "hog-" i + 1 : "early", i < 10 ? 101 + i : 9)
			hop(40, 10.5, "early", 9, "S", "swapper", 0)
			print "waker-8 [063] 10.800000: sched_wakeup: comm=late pid=9 prio=120 target_cpu=040"
			hop(40, 10.8, "swapper", 0, "R", "late", 9)
			hop(40, 11, "late", 9, "S", "swapper", 0)
		}' | tracectl convert - -o report.html
	browse crowd "$PWD/report.html"
}

# runner waits for the first 25 us of every 100, and its counter is high for 1 us of the second.
test_a_pixel_shows_its_mix_of_states_and_a_counter_its_range() {
	awk 'BEGIN { for (i = 0; i < 10000; i++) {
		printf "runner-9 [000] 10.%04d00: sched_switch: runner:9 [120] R ==> hog:7 [120]\n", i
		printf "hog-7 [000] 10.%04d25: sched_switch: hog:7 [120] R ==> runner:9 [120]\n", i
		printf "runner-9 [000] 10.%04d30: tracing_mark_write: C|9|queue|%d\n", i, i == 5005 ? 100 : 1
		printf "runner-9 [000] 10.%04d31: tracing_mark_write: C|9|queue|1\n", i } }' | tracectl convert - -o report.html
	browse pixels "$PWD/report.html"
}

test_without_switches_waits_are_unknown() {
	write_incident
	grep tracing_mark_write incident.txt | tracectl convert - -o report.html
	browse unscheduled "$PWD/report.html"
	equal "the span's sleep and unknown time" "$(grep tracing_mark_write incident.txt | tracectl report --json - | jq -c '.spans[0] | [.sleep_ns, .unknown_ns]')" '[0,100000000]'
}

test_a_fleet_s_report_ranks_its_hosts_and_has_the_findings_of_each() {
	local fleet=$TESTS_DIR/interfaces/format-1/fleet
	mkdir fleet
	cp "$fleet/a.fxt.zst" fleet/calm.fxt.zst
	cp "$fleet"/../files/*-2s.fxt.zst fleet/slow.fxt.zst
	sed -E 's/"a(\.fxt\.zst)?"/"calm\1"/; s/"b(\.fxt\.zst)?"/"slow\1"/' "$fleet/manifest.json" |
		jq '.hosts += [.hosts[0] | .host = "lost" | .file = "lost.fxt.zst"]' >fleet/manifest.json
	tracectl convert fleet -o report.html
	browse fleet "$PWD/report.html" "$(verdict_of fleet/slow.fxt.zst)" "$(verdict_of fleet/calm.fxt.zst)"
	equal "the events where only one host has any" "$(tracectl convert --json --force --around 2026-12-25T22:10:57Z fleet -o report.html | jq .events)" \
		"$(info fleet/slow.fxt.zst .events)"
}

test_the_report_uses_summaries_where_the_events_are_gone() {
	export TZ=UTC
	cp -r "$STORED" .
	rm files/tracerd-000000000[123]-*
	set -- --around 11:26:54 --window 2s --comm 'worker-*' files
	tracectl convert "$@" -o report.html
	browse summaries "$PWD/report.html" "$(verdict_of "$@")"
}

test_on_a_phone_in_the_dark() {
	tracectl convert "$STORED" -o report.html
	browse phone "$PWD/report.html"
}

test_record_writes_a_report_with_a_flame_graph() {
	require_tracing
	tracectl record --stacks -o report.html -- chains lock 1500 >facts 2>log
	browse functions "$PWD/report.html"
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
