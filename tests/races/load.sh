# shellcheck shell=bash disable=SC2154 # start_daemon sets $daemon
# Every thread of both programs at once, in a build with ThreadSanitizer.

set_up() {
	require_tracing
	nm "$(command -v tracerd)" | grep __tsan_init >/dev/null || skip "needs a build with -fsanitize=thread"
	export TSAN_OPTIONS="log_path=$PWD/race second_deadlock_stack=1"
}

disturb() {
	echo "Tag=turn-$1" >tracerd.conf.d/turn.conf
	(($1 % 2)) || printf '%s\n' "MetricsFile=$PWD/tracerd.prom" Categories=irq,demo Compress=packed Stacks=all "Dir=$PWD/other" >>tracerd.conf.d/turn.conf
	tracectl reload
	workload stall 30 1 1
	tracectl rotate
	tracectl record -f -d 200ms --categories all --stacks -o recorded.fxt.zst -- instrumented kinds
	tracectl mark "turn $1"
	tracectl status
	tracectl categories
	tracectl report --last 300ms
	tracectl report --last 300ms --source summaries
	tracectl pause
	tracectl resume
}

test_no_thread_races_another_under_load() {
	local turn=0 end=$((SECONDS + ${RACE_SECONDS:-10}))
	mkdir tracerd.conf.d
	printf '%s\n' "Dir=$PWD/files" RotateSize=64K RotateEvery=1s MaxDisk=4M MetricsEvery=100ms \
		'[Trigger]' Comm=victim WaitOver=20ms Cooldown=0 DailyCap=1000 Before=100ms After=0 >tracerd.conf
	# Its sandbox has no room for a sanitizer, and it has only one thread.
	"$TESTS_DIR/../build/tracerd-symbols" --socket symbols &
	eventually test -S symbols
	tracerd --config tracerd.conf --socket "$TRACERD_SOCKET" 2>daemon.log &
	daemon=$!
	eventually answers
	workload paced 20000 600000 0 >/dev/null &
	instrumented serve >/dev/null &
	# One that falls behind, and one that goes on until the daemon stops.
	tracectl record -d 1h --buffer-size 64K -o - 2>/dev/null > >(exec sleep 5) &
	tracectl top --categories irq >/dev/null 2>&1 &
	while [ $SECONDS -lt $end ] || [ $turn -lt 3 ]; do
		disturb $((turn += 1)) >/dev/null
		workload short-lived 300 >/dev/null
	done

	TMPDIR=$PWD tracectl fleet record --hosts a,b,c,d,e,f --parallel 3 --ssh local-ssh -d 200ms >/dev/null
	status_is '.incidents > 0 and .app_events > 0'
	kill $daemon
	wait $daemon || true
	! compgen -G 'race.*' >/dev/null || fail "$(cat race.* | head -n 60)"
}
