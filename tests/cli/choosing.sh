# shellcheck shell=bash
# Choosing threads in stored files, the advice when that goes wrong, and the forms of a report's rows.

readonly STORED=$TESTS_DIR/interfaces/packed-1/files

set_up() { require_tools jq zstd; }

chosen() { tracectl report --json "$@" 2>err | jq -c '[.threads[].tid] | sort'; }

test_lists_of_ids_and_names() {
	equal ids "$(chosen --tid 255,257 "$STORED")" '[255,257]'
	equal "as pidof prints them" "$(chosen -p '239 234' "$STORED")" '[234,239]'
	equal names "$(chosen --comm worker-0,worker-2 "$STORED")" '[255,257]'
	equal "with one that is wrong" "$(chosen --unit batch,tracred "$STORED")" '[234]'
	has err 'No thread matches --unit tracred. Did you mean --unit tracerd.service'
	printf '%s\n' 'x-1 [000] 1.0: sched_switch: x:1 [120] R ==> a,b:2 [120]' 'a,b-2 [000] 2.0: sched_switch: a,b:2 [120] R ==> x:1 [120]' >comma.txt
	equal "a name with a comma" "$(chosen --comm a,b comma.txt)" '[2]'
	equal "advice on it" "$(cat err)" ''
	equal "a glob with a comma" "$(chosen --comm 'a,*' comma.txt)" '[2]'
	equal "many that are wrong" "$(chosen -p "$(seq 1000 1999),234" "$STORED") $(wc -l <err)" '[234] 9'
	exits 0 tracectl diff --comm tracerd,absent "$STORED"/*-3s.packed
	equal "advice from diff" "$(grep -c 'No thread matches' err)" 1
}

test_a_process_is_chosen_with_all_its_threads() {
	equal "by its name" "$(chosen --process tracerd "$STORED")" "$(chosen --pid 229 "$STORED")"
	equal advice "$(cat err)" ''
	equal "their number" "$(chosen -p 229 "$STORED" | jq length)" 4
	exits 0 tracectl why --comm tracerd "$STORED"
	has err 'That name matches only 1 of the 4 threads of tracerd (229). For all, give --process tracerd.'
}

test_a_process_that_took_another_name_is_pointed_out() {
	printf '%s\n' 'x-1 [000] 1.0: sched_switch: x:1 [120] R ==> python:2 [120]' 'python-2 [000] 1.1: sched_switch: python:2 [120] R ==> x:1 [120]' \
		'x-1 [000] 1.2: sched_switch: x:1 [120] R ==> app:2 [120]' 'app-2 [000] 9.0: sched_switch: app:2 [120] R ==> x:1 [120]' >renamed.txt
	exits 0 tracectl why --process python renamed.txt
	has err 'only the time until process 2 took another name. For all of it, give --pid 2.'
}

# suggests TEXT OPTION...
suggests() {
	exits 1 tracectl why "${@:2}"
	has err "$1"
}

test_a_choice_that_matches_nothing_is_given_the_nearest() {
	local command
	suggests 'give --unit nginx or --process nginx' nginx
	suggests 'give --pid 24499' 24499
	suggests 'give --around 14:03' 14:03
	suggests 'give --pid 24499' 24499 "$STORED"/*-1s.packed
	suggests 'Did you mean --unit batch.service?' --unit btach "$STORED"
	suggests 'Did you mean --comm worker-0, --comm worker-1 or --comm worker-2?' --comm worker "$STORED"
	suggests 'Did you mean --process holder?' --unit holder "$STORED"
	suggests 'Did you mean --pod shop/web-0?' --pod web0 "$STORED"
	suggests 'Did you mean --tid 255?' --pid 255 "$STORED"
	suggests 'Did you mean --unit batch.service?' --source summaries --unit btach "$STORED"
	suggests 'a thread must match them all' --unit batch --comm holder "$STORED"
	suggests "No thread that matches --unit zzzzzz ran or waited in that time. To see those that did" --unit zzzzzz "$STORED"
	for command in report waits stalls path profile dump 'convert -o out.html'; do
		# shellcheck disable=SC2086 # with its options
		exits 1 tracectl $command --unit btach "$STORED"
		has err 'Did you mean --unit batch.service?'
	done
}

test_a_suggestion_is_safe_to_paste() {
	local name="it's \$(touch x)"
	printf '%s\n' "x-1 [000] 1.0: sched_switch: x:1 [120] R ==> $name:2 [120]" "x-2 [000] 2.0: sched_switch: $name:2 [120] R ==> x:1 [120]" >odd.txt
	exits 1 tracectl why --comm touch odd.txt
	equal "what it chooses" "$(eval "chosen $(sed -n 's/.*Did you mean \(.*\)?$/\1/p' err) odd.txt") $(echo x*)" '[2] x*'
}

test_a_cgroup_is_chosen_by_the_name_that_is_shown() {
	local option
	equal "its name" "$(tracectl report --json --tid 239 "$STORED" | jq -r '.threads[0].cgroup_name')" shop/web-0
	for option in --cgroup --unit --pod; do equal $option "$(chosen $option shop/web-0 "$STORED")" '[239]'; done
}

test_dump_shows_the_events_of_the_chosen_threads_and_every_gap() {
	tracectl dump --json --tid 255 "$STORED" >chosen.json 2>/dev/null
	tracectl dump --json --last 1h "$STORED" >all.json 2>/dev/null
	happened() { jq -c "select(.type != \"thread\" and (.synthetic | not) and ($2))" "$1"; }
	happened all.json '([.tid, .prev_tid, .next_tid, .waker_tid] | index(255)) or (.type | startswith("gap"))' >expected
	holds "there are some" "$(wc -l <expected) > 1000"
	happened chosen.json true | cmp - expected
}

test_rows_are_sorted_by_any_column() {
	local key
	for key in run:run_ns wait:wait_ns sleep:sleep_ns p50:wait_p50_ns P99:wait_p99_ns switches:switches wakeups:wakeups migrations:migrations; do
		equal "$key" "$(tracectl report --json --sort "${key%:*}" "$STORED" | jq "[.threads, .cgroups, .cpus | map(.${key#*:}) | . == (sort | reverse)] | all")" true
	done
	equal names "$(tracectl report --sort name --comm 'worker-*,holder' "$STORED" | tail -n 4 | cut -d ' ' -f 1 | xargs)" 'holder worker-0 worker-1 worker-2'
	awk 'BEGIN { for (i = 2; i < 50000; i++) printf "a-1 [000] %d.%s: sched_switch: t:%d [120] X ==> t:%d [120]\n", i, i == 3 ? 5 : 0, i, i + 1 }' >many.txt
	equal "among many that have exited" "$(tracectl report --csv --sort run --limit 1 many.txt 2>/dev/null | sed -n 2p | cut -d , -f 2)" 3
	equal spans "$(tracectl report --csv --by span --sort name "$STORED" 2>/dev/null | cut -d , -f 1 | xargs)" 'name consume produce relay request'
}

test_csv_has_the_figures_of_the_json() {
	require_tools python3
	local view
	for view in ':threads' '--by process:processes' '--by cgroup:cgroups' '--by pod:pods' '--by cpu:cpus' '--by host:hosts' '--by span:spans' '--every 1s:intervals'; do
		# shellcheck disable=SC2086 # with its value
		tracectl report --csv ${view%:*} "$STORED" >rows.csv 2>err && tracectl report --json ${view%:*} "$STORED" >rows.json
		has err 'is in gaps'
		python3 - "${view#*:}" <<-'END'
			import csv, json, sys
			rows, expected = list(csv.DictReader(open('rows.csv'))), json.load(open('rows.json'))[sys.argv[1]]
			assert len(rows) == len(expected) > 0
			for row, entry in zip(rows, expected):
			    shared = [key for key in row if key in entry]
			    assert len(shared) >= 10 and None not in row and None not in row.values()
			    for key in shared:
			        assert float(row[key]) == entry[key] if isinstance(entry[key], (int, float)) else row[key] == (entry[key] or ''), key
			    assert int(row.get('neighbour_ns', 0)) == entry.get('causes', {}).get('neighbour', 0)
		END
	done
	printf '%s\n' 'x-1 [000] 1.0: sched_switch: x:1 [120] R ==> =1+"2",3:2 [120]' 'x-2 [000] 2.0: sched_switch: =1+"2",3:2 [120] R ==> x:1 [120]' >formula.txt
	tracectl report --csv formula.txt >out
	has out ",\"'=1+\"\"2\"\",3\","
}

test_a_wait_that_was_seen_in_part_explains_a_lower_maximum() {
	printf '%s\n' 'a-1 [000] 1.0000: sched_switch: a:1 [120] R ==> b:2 [120]' 'b-2 [000] 1.0047: sched_switch: b:2 [120] S ==> a:1 [120]' \
		'a-1 [000] 1.0100: sched_switch: a:1 [120] R ==> c:3 [120]' 'c-3 [000] 1.0411: sched_wakeup: comm=b pid=2 prio=120 target_cpu=000' >cut.txt
	tracectl why --tid 1 cut.txt >out
	has out 'max 4.7ms; 1 more seen in part, >31.1ms.'
	equal "in its row" "$(tracectl report --by thread --tid 1 cut.txt | awk 'END { print $NF }')" '>31.1ms'
}

test_names_are_shortened_only_where_the_terminal_is_too_narrow() {
	require_tools script
	local name=a-thread-with-a-name-that-is-far-longer-than-any-comm
	printf '%s\n' "a-1 [000] 1.0: sched_switch: a:1 [120] R ==> $name:2 [120]" "x-2 [000] 1.1: sched_switch: $name:2 [120] R ==> a:1 [120]" \
		"a-1 [000] 1.2: sched_switch: a:1 [120] S ==> $name:2 [120]" >long.txt
	on_terminal() { script -qec "stty cols $1 rows 24; tracectl report long.txt" /dev/null | grep -A 2 '^WORST AT' | tr -d '\r'; }
	equal "whole in a pipe" "$(tracectl report long.txt | grep -c '\.\.')" 0
	on_terminal 200 >out
	equal "whole on a wide terminal" "$(grep -c "$name" out)" 2
	on_terminal 100 >out
	equal "as wide as a narrow one" "$(wc -L <out) $(grep -c '\.\.' out)" '100 2'
}

test_culprits_leave_room_for_the_causes() {
	local tid
	for tid in {1..7}; do
		echo "t$tid-$tid [000] $tid.0: sched_switch: t$tid:$tid [120] $([ "$tid" = 1 ] && echo R || echo S) ==> t$((tid % 7 + 1)):$((tid % 7 + 1)) [120]"
	done >turns.txt
	cat >>turns.txt <<-END
		t1-1 [000] 8.0: sched_switch: t1:1 [120] S ==> swapper/0:0 [120]
		<idle>-0 [000] 9.0: sched_wakeup: t1:1 [120] CPU:000
		<idle>-0 [000] 9.1: sched_switch: swapper/0:0 [120] R ==> t1:1 [120]
	END
	exits 0 tracectl why --tid 1 turns.txt
	equal "causes, and culprits" "$(grep -c 'its CPU' out) $(grep -c '^t[2-7] ' out)" '2 4'
	exits 0 tracectl why --tid 1 --limit all turns.txt
	equal "all culprits" "$(grep -c '^t[2-7] ' out)" 6
}
