# shellcheck shell=bash
# The checks in lib.sh and the runner, which must be able to fail.

# verdict LINE runs it as a test.
verdict() {
	printf 'test_it() {\n%s\n}\n' "$1" >inner.sh
	"$TESTS_DIR/run" inner.sh | grep -oE '^(ok|redo|FAIL)' | xargs || true
}

# shellcheck disable=SC2016 # for the inner test
test_the_output_of_a_failed_command_passes_no_check() {
	local line
	for line in 'equal both "$(false)" "$(false)"' 'equal one "$(cat absent | sort)" ""' \
		'equal counted "$(cat absent | grep -c x)" 0' 'holds empty "$(false) + 1 > 0"' 'equal different a b'; do
		equal "$line" "$(verdict "$line")" FAIL
	done
	for line in 'equal none "$(echo a | grep -c b)" 0' 'equal first "$(yes | head -n 1)" y'; do
		equal "$line" "$(verdict "$line")" ok
	done
}

test_a_failure_is_run_again_only_if_the_kernel_hid_a_switch_to_its_thread() {
	cat >hidden.txt <<-END
		sh-100 [000] 1.000000: sched_wakeup_new: comm=ours pid=101 prio=120 target_cpu=000
		sh-100 [000] 1.000010: sched_switch: prev_comm=sh prev_pid=100 prev_prio=120 prev_state=S ==> next_comm=host next_pid=50 next_prio=120
		ours-101 [000] 1.000020: sched_switch: prev_comm=ours prev_pid=101 prev_prio=120 prev_state=S ==> next_comm=sh next_pid=100 next_prio=120
	END
	sed 1d hidden.txt >not-ours.txt
	sed 's/next_comm=host next_pid=50/next_comm=ours next_pid=101/' hidden.txt >whole.txt
	equal hidden "$(verdict "cp $PWD/hidden.txt trace.fxt; false")" 'redo FAIL'
	equal "hidden, to an older thread" "$(verdict "cp $PWD/not-ours.txt trace.fxt; false")" FAIL
	equal whole "$(verdict "cp $PWD/whole.txt trace.fxt; false")" FAIL
	equal "in the guest" "$(IN_GUEST=1 verdict "cp $PWD/hidden.txt trace.fxt; false")" FAIL
}
