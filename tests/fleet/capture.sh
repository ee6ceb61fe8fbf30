# shellcheck shell=bash disable=SC2154 # make_controller sets $SSH
# tracectl fleet, through real ssh to real daemons.

# shellcheck source=tests/fleet/lib.sh
. "$TESTS_DIR/fleet/lib.sh"

readonly FAST_CLOCK="KERNEL_SHIM=fast-clock LD_PRELOAD=$BUILD_DIR/tests/.libs/kernel-shim.so"

recording_has_begun() { [ -e "$1/manifest.json" ] && [ "$(date +%s%N)" -gt "$(date +%s%N -d "$(jq -r '.start // "tomorrow"' "$1/manifest.json")")" ]; }
has_received() { [ -s "$1.fxt.zst.part" ]; }
spread() { sort -n | awk 'NR == 1 { least = $1 } END { printf "%.0f", $1 - least }'; }

# The hosts share a kernel, and so a boot clock, which shows when each one truly began.
start_spread() {
	local file
	for file in "$1"/*.fxt.zst; do info "$file" .start_ns; done | spread
}

# How far apart the manifest allows any two hosts to be.
tolerance() { manifest "$1" '[.hosts[].clock_uncertainty_ns // 0] | max * 4 + 100000'; }

test_more_hosts_than_slots_begin_at_one_instant_whatever_their_clocks() {
	local run name
	add_hosts a b
	HOST_ENVIRONMENT=$FAST_CLOCK add_hosts fast
	add_host paused
	start_daemon_on paused --continuous no
	# One at a time, and slowly: arming takes longer than the recording.
	printf '#!/bin/sh\nmkdir slot || touch overlapped\nsleep 0.3\n%s "$@"\nrmdir slot\n' "$SSH" >slow-ssh
	chmod +x slow-ssh
	tracectl fleet record --hosts a,b --hosts fast,paused,a --ssh ./slow-ssh --parallel 1 -d 1 -o run \
		--tag incident --categories irq --json >result &
	run=$!
	eventually recording_has_begun run
	workload stall 40 1 1 >facts
	wait $run

	equal files "$(cd run && echo *) $(spools) $(find . -name overlapped)" 'a.fxt.zst b.fxt.zst fast.fxt.zst manifest.json paused.fxt.zst 0 '
	equal result "$(jq -c '[.directory, (.hosts | map(.source) | unique)]' result)" '["run",["recording"]]'
	equal clocks "$(manifest run '.hosts | map((.clock_offset_ns - if .host == "fast" then 5e9 else 0 end | fabs) <= .clock_uncertainty_ns)')" '[true,true,true,true]'
	holds "the spread of the starts" "$(start_spread run) <= $(tolerance run)"
	equal "a's start" "$(info run/a.fxt.zst .start)" "$(manifest run .start)"
	for name in a b fast paused; do
		equal "$name" "$(info run/$name.fxt.zst '[.host, .complete, (.duration_ns / 1e6 | round), .metadata.tags, .metadata.properties["fleet.host"], (.metadata.events | any(test("irq")))]')" \
			"[\"$name\",true,1000,[\"incident\"],\"$name\",true]"
	done
	check_in_perfetto run/fast.fxt.zst

	# Every host saw the one stall, which must come out at one time.
	tracectl waits --json --comm victim --over 30ms run >stalls
	equal "hosts with the stall" "$(jq -r .host stalls | xargs)" 'a b fast paused'
	holds "its times" "$(jq -r .time stalls | date -f - +%s%N | cut -c 6- | spread) <= $(tolerance run)"
	tracectl convert run -o fleet.pftrace
	sql fleet.pftrace "select max(ts) % 100000000000000, t.machine_id from sched join thread t using (utid)
		where tid = $(fact victim) group by t.machine_id" >slices
	equal "machines in Perfetto" "$(cut -f 2 slices | sort -u | wc -l)" 4
	holds "their times" "$(spread <slices) <= $(tolerance run)"
	equal "Perfetto's complaints, and its slices" \
		"$(sql fleet.pftrace "select name from stats where value > 0 and severity != 'info'" 'select count(*) from sched where utid in (select utid from thread where tid != 0)')" \
		"$(for name in run/*.zst; do tracectl dump "$name"; done | grep -c ' switch .* next_tid=[1-9]')"
}

test_a_host_that_is_down_refusing_or_cut_off_costs_only_its_own_file() {
	local run status=0
	add_hosts good down cut
	HOST_IS_BARE=yes add_host bare
	printf 'Host closed\n\tHostName 10.77.1.2\n\tPort 9\n' >>ssh-config
	cut_off down
	# Its file takes long enough to be cut off midway.
	on_host cut tc qdisc add dev eth0 root tbf rate 500kbit burst 16k latency 100ms
	workload paced 100000 60000 1 >/dev/null &
	tracectl fleet record --ssh "$SSH" --hosts good,down,cut,bare,closed,outsider@good,nobody@good --timeout 3s -d 1 \
		-o run >out 2>err &
	run=$!
	eventually has_received run/cut
	cut_off cut
	wait $run || status=$?

	equal outcome "$status $(states run)" '1 good:ok down:failed cut:failed bare:failed closed:failed outsider@good:failed nobody@good:failed'
	equal files "$(cd run && echo *)" 'good.fxt.zst manifest.json'
	grep -E '^down +Timed out: no answer after 3s' out
	grep -E '^cut +Timed out: not finished after 3s' out
	grep -E '^bare .*not found. Install tracectl' out
	grep -E '^closed .*Connection refused' out
	grep -E '^outsider@good .*usermod -aG tracerd' out
	grep -E '^nobody@good +This account is currently not available' out
	has err '6 of 7 hosts failed: down, cut, bare, closed, outsider@good, ...'
	exits 0 tracectl report run
	has err 'run lacks 6 of its 7 hosts'

	exits 1 fleet record --hosts good,down,cut -o run
	has err 'Pass --resume'
	reconnect down
	reconnect cut
	on_host cut tc qdisc delete dev eth0 root
	: >good/sshd.log
	exits 1 fleet record --hosts good,down,cut -o run --resume
	equal "the second run" "$(manifest run '.hosts[:3] | map([.state, .source])') $(spools) $(wc -c <good/sshd.log)" \
		'[["ok","recording"],["ok","history"],["ok","recording"]] 0 0'
	has err 'down: No whole recording was found, so this comes from the rotating files'
	holds "the spread of the starts" "$(start_spread run) <= $(tolerance run)"
}

test_a_host_that_dies_while_it_records() {
	local run
	add_hosts good dying stopping
	tracectl fleet record --ssh "$SSH" --hosts good,dying,stopping -d 2 -o run >out 2>err &
	run=$!
	eventually recording_has_begun run
	kill "${host_pid[dying]}"
	sleep 0.3
	stop_daemon_on stopping
	! wait $run || fail "it succeeded"
	equal outcome "$(states run)" 'good:ok dying:failed stopping:partial'
	holds "what it has" "$(info run/stopping.fxt.zst .duration_ns) > 200000000"
}

test_ctrl_c_stops_the_hosts() {
	local run name
	add_hosts a
	add_host b
	start_daemon_on b --continuous no
	tracectl fleet record --ssh "$SSH" --hosts a,b -d 1h -o run >out 2>err &
	run=$!
	eventually recording_has_begun run
	equal "while it records" "$(fleet status --hosts a,b --json | jq -c '.hosts | map(.status.clients)') $(spools)" '[1,1] 2'
	kill -INT $run
	! wait $run || fail "it succeeded"
	has err Interrupted
	holds "the time that is left to resume" "$(date +%s -d "$(manifest run '.["end"]' | xargs)") <= $(date +%s)"
	for name in a b; do eventually runs_no_tracectl $name; done
	equal afterwards "$(fleet status --hosts a,b --json | jq -c '.hosts | map(.status | [.clients, .attached])') $(spools)" '[[0,true],[0,false]] 0'
}

test_a_dead_host_does_not_make_the_next_one_late() {
	add_host dead
	add_host paused
	start_daemon_on paused --continuous no
	cut_off dead
	exits 1 fleet record --hosts dead,paused --parallel 1 --timeout 3s --start-at +2500ms -d 200ms -o run
	equal outcome "$(states run)" 'dead:failed paused:ok'
}

test_a_recording_that_cannot_be_kept_comes_from_the_rotating_files() {
	add_hosts a
	on_host a mount -t tmpfs -o size=8k tmpfs /var/tmp
	fleet record --hosts a --start-at +1s -d 1s -o run 2>err &
	workload paced 20000 2000 1 >/dev/null
	wait $!
	equal file "$(manifest run '.hosts[0] | [.state, .source]') $(info run/a.fxt.zst '.duration_ns / 1e6 | round')" '["ok","history"] 1000'
}

is_discarded() { [ -e run/a.fxt.zst ] && [ "$(spools)" = 0 ]; }

test_a_recording_is_deleted_only_once_the_manifest_has_its_file() {
	add_hosts a
	printf '#!/bin/sh\n%s "$@"\n[ ! -e run/a.fxt.zst ] || exec sleep 2\n' "$SSH" >lingering-ssh
	chmod +x lingering-ssh
	tracectl fleet record --hosts a --ssh ./lingering-ssh -d 200ms -o run &
	eventually is_discarded
	kill -KILL $!
	equal "at that moment" "$(manifest run '.hosts[0] | [.state, .source]')" '["ok","recording"]'
}

test_a_controller_that_is_hung_up_on_can_be_resumed() {
	local run
	add_host a
	# With no daemon, root gets a private one.
	tracectl fleet record --ssh "$SSH" --hosts outsider@a --sudo --start-at +2s -d 500ms -o run 2>err &
	run=$!
	eventually grep -q 'Recording 500ms' err
	kill -HUP $run
	wait $run || true
	fleet record --resume --sudo -o run
	equal file "$(info run/outsider@a.fxt.zst '[.complete, (.duration_ns / 1e6 | round)]') $(spools)" '[true,500] 0'
	eventually runs_no_tracectl a
}

test_snapshots_and_status() {
	local moment name
	add_hosts a
	HOST_ENVIRONMENT=$FAST_CLOCK add_hosts fast
	add_host paused
	start_daemon_on paused --continuous no
	sleep 0.5
	moment=$(date '+%F %T.%N')
	workload stall 40 1 1 >facts
	sleep 0.3
	printf '\xef\xbb\xbf# web\r\nmember@a  fast # second\r\n\r\npaused\r\n' >list

	# The time is the controller's, in its zone.
	TZ=Asia/Tokyo exits 1 fleet snapshot --hosts @list --around "$(TZ=Asia/Tokyo date '+%F %T.%N' -d "$moment $(date +%z)")" --window 1s --name "it's \$(touch /var/tmp/ran); \`id\`"
	name=$(echo fleet-*)
	equal outcome "$(states "$name") $(spools)" 'member@a:ok fast:ok paused:failed 0'
	equal label "$(info "$name/fast.fxt.zst" .metadata.name)" "\"it's \$(touch /var/tmp/ran); \`id\`\""
	holds "the spread of the starts" "$(start_spread "$name") <= $(tolerance "$name")"
	equal culprits "$(tracectl why --json --comm victim "$name" 2>/dev/null | jq -c '.culprits[:2] | map([.tid, .host]) | sort')" \
		"[[$(fact blocker),\"fast\"],[$(fact blocker),\"member@a\"]]"

	fleet snapshot --hosts a --last 200ms -o "$name" --force
	equal replaced "$(cd "$name" && echo *)" 'a.fxt.zst manifest.json'

	exits 1 fleet snapshot --hosts a --around -1h -o "$name" --force
	has out 'Nothing is kept'
	has err 'keeps the capture that it had'
	equal kept "$(cd "$name" && echo *) $(states "$name")" 'a.fxt.zst manifest.json a:ok'

	fleet status --hosts @list >out
	grep -E '^fast +on .* \+(5s|4\.9[0-9]*s|5\.0[0-9]*s) ±' out
	grep -E '^paused +paused ' out
	stop_daemon_on a
	eventually eval '! fleet status --hosts a,fast >out'
	grep -E '^a +.*tracerd (is not running|did not answer)' out
}

test_a_remote_command_in_the_ssh_configuration_is_set_aside() {
	add_hosts a
	printf '%s\n' 'Host *' 'RemoteCommand tmux attach' 'RequestTTY force' >>ssh-config
	exits 0 tracectl fleet status --hosts a --ssh "$SSH"
}

test_a_terminal_shows_progress_and_a_login_script_does_no_harm() {
	require_tools script
	add_hosts a
	printf '#!/bin/sh\nprintf "Welcome\\n{}\\nno newline"\nexec %s "$@"\n' "$SSH" >chatty-ssh
	chmod +x chatty-ssh
	script -qec 'tracectl fleet record --hosts a --ssh ./chatty-ssh -d 300ms -o run' out >/dev/null
	has out 'Arming: 1 of 1 hosts, 0 failed.'
	has out 'Ctrl-C cancels.'
	has out 'of 1 of 1 host.'
}
