# shellcheck shell=bash
# What both programs do without privileges or a daemon.

readonly COMMANDS=(mark categories record snapshot report why waits stalls path diff top status pause resume rotate reload list info dump convert view fleet doctor)

test_help_and_man_pages_cover_every_option() {
	local command option
	tracectl --help >help
	for command in "${COMMANDS[@]}"; do
		has help "  $command "
		tracectl "$command" --help >"$command.help"
		has "$command.help" "Usage: tracectl $command"
	done
	sed 's/\\-/-/g' "$TESTS_DIR/../man/tracectl.1" >tracectl.man
	sed 's/\\-/-/g' "$TESTS_DIR/../man/tracerd.8" >tracerd.man
	while read -r option; do has tracectl.man "$option"; done < <(grep -ohe '--[a-z-]\+' help ./*.help)
	while read -r option; do has tracerd.man "$option"; done < <(tracerd --help | grep -oe '--[a-z-]\+')
	equal versions "$(tracectl --version | cut -d' ' -f2)" "$(tracerd --version | cut -d' ' -f2)"
}

# refused TEXT COMMAND...
refused() {
	exits 2 "${@:2}"
	has err "$1"
	[ ! -s out ] || fail "${*:2} wrote to standard output"
}

test_wrong_usage_of_tracectl_names_the_cause() {
	refused 'Usage: tracectl' tracectl
	refused "Unknown command 'recrod'" tracectl recrod
	refused 'Unknown option --bogus' tracectl status --bogus
	refused 'Unknown option -x' tracectl record -x
	refused 'Unknown option -x' tracectl status --json -xy
	refused 'Unknown option --dur. Did you mean --duration?' tracectl record --dur 1s
	refused 'Did you mean --duration?' tracectl record --dur=1s
	refused 'Did you mean --version?' tracectl --vers
	refused 'Did you mean --check-config?' tracerd --check
	refused '--json takes no value' tracectl status --json=1
	refused 'does not write .xz' tracectl record -o trace.fxt.xz
	refused '--duration needs a value' tracectl record --duration
	refused "'soon' is not a duration" tracectl record --duration soon
	refused "'-5s' is not a duration" tracectl record --duration -5s
	refused 'at least 1ms' tracectl record --duration 0
	refused 'not a size with a unit' tracectl record --buffer-size 64
	refused 'at most 1G' tracectl record --buffer-size 5G
	refused 'not KEY=VALUE' tracectl record --property colour
	refused 'needs a list such as' tracectl record --categories ,
	refused 'has passed' tracectl record --start-at -1h
	refused "A command goes after '--'" tracectl record 10s
	refused "must follow '--'" tracectl record --
	refused "'teatime' is not a time such as 14:03" tracectl snapshot --around teatime
	refused 'only one of' tracectl snapshot --last 1s --since 14:03
	refused '--until needs --since' tracectl snapshot --until 14:03
	refused '--window needs --around' tracectl snapshot --window 1s
	refused 'must come before --until' tracectl snapshot --since -1s --until -2s
	refused "Unexpected argument '30s'" tracectl snapshot 30s
	refused "--by: 'user' is not host, span, thread, process" tracectl report --by user
	refused "--tid: 'nginx' is not an id" tracectl why --tid nginx
	refused 'only one of --csv and --json' tracectl waits --csv --json
	refused 'Give two files to compare' tracectl diff a.fxt
	refused 'only one of --at and --at-mark' tracectl diff --at 14:03 --at-mark deploy
	refused "--at: 'teatime' is not a time" tracectl diff --at teatime
	refused "--every: 'often' is not a duration" tracectl report --every often
	refused 'A directory goes after --dir' tracectl list files
	refused 'Put quotes around' tracectl mark deploy started
	refused "Unknown command 'recrod'" tracectl help recrod
	equal help "$(tracectl help && tracectl help why)" "$(tracectl --help && tracectl why --help)"
	refused "--limit: '0' is neither" tracectl top --limit 0
	refused 'argument is missing' tracectl info
	refused "Unexpected argument 'b'" tracectl info a b
	refused "--pid: 'b' is not an id. For a name, give --process." tracectl why -p 1,b
	refused "--sort: 'size' is not name, run" tracectl report --sort size
	refused 'Spans can be sorted by' tracectl report --by span --sort switches
	refused 'takes no --sort' tracectl report --every 1s --sort run
	refused 'only one of --csv and --json' tracectl report --csv --json
	refused 'Only the HTML report can be about some threads' tracectl convert --unit nginx -o nginx.fxt
	equal "files left behind" "$(echo ./*.fxt)" './*.fxt'
}

test_fleet_refuses_names_that_could_be_options_code_or_paths() {
	local name
	printf '#!/bin/sh\ntouch ran\n' >ssh
	chmod +x ssh
	# shellcheck disable=SC2016 # they must stay as they are
	for name in -oProxyCommand=x user@-oX ../up a/b .hidden 'a;b' '$(id)' '`id`' "a'b" 'a*' user@ é "$(printf 'x%.0s' {1..241})"; do
		refused 'is not a name such as' tracectl fleet status --ssh ./ssh --hosts "good,$name"
	done
	printf 'good\n-bad\n' >list
	refused "list:2: '-bad'" tracectl fleet record --ssh ./ssh --hosts @list
	iconv -t utf-16 list >wide
	refused 'Save it as UTF-8' tracectl fleet record --hosts @wide
	refused 'cannot read absent' tracectl fleet record --hosts @absent
	refused 'names no host' tracectl fleet record --hosts ,
	refused 'Name the hosts' tracectl fleet snapshot
	refused 'Say what to do' tracectl fleet --hosts a
	refused 'not a plain command' tracectl fleet status --hosts a --ssh './ssh; ./ssh'
	refused 'is not a path of letters' tracectl fleet status --hosts a --ssh ./ssh --tracectl 'x;y'
	refused "are for 'fleet record'" tracectl fleet snapshot --hosts a -d 1
	refused "are for 'fleet snapshot'" tracectl fleet record --hosts a --last 1
	refused 'still to come' tracectl fleet snapshot --hosts a --around +1h
	refused 'from 1 to 1024' tracectl fleet status --hosts a --parallel 0
	refused "needs the first run's directory" tracectl fleet record --resume
	equal "what was run or made" "$(find . -name ran -o -name 'fleet-*')" ''

	mkdir run
	echo '{"manifest_version":1,"kind":"record","hosts":[{"host":"../up"}]}' >run/manifest.json
	exits 1 tracectl fleet record --resume -o run --ssh ./ssh
	has err "'../up' is not a host's name"
	echo '{"manifest_version":2}' >run/manifest.json
	exits 1 tracectl report run
	has err 'newer format'
	exits 1 tracectl fleet status --hosts a --ssh ./absent
	has out 'Cannot run ./absent: No such file'
}

test_wrong_usage_of_tracerd_names_the_cause() {
	refused 'neither yes nor no' tracerd --continuous maybe
	refused 'neither zstd nor none' tracerd --compress lz4
	refused 'not a size with a unit' tracerd --max-disk 1000
	refused 'at least 4K' tracerd --ring-size 1K
	refused 'not a duration' tracerd --rotate-every often
	refused 'needs a list such as' tracerd --categories ''
	refused 'Commands go to tracectl' tracerd status
}

test_without_a_daemon_errors_say_what_to_do() {
	local command
	for command in snapshot report why waits stalls path status pause resume rotate reload list; do
		exits 1 tracectl "$command"
		has err 'systemctl start tracerd'
	done
	chmod 777 .
	exits 1 as_nobody tracectl record -o trace.fxt
	has err 'sudo tracectl record'
	[ ! -e trace.fxt ] || fail "an empty file was left"
	[ ! -r /sys/kernel/btf/vmlinux ] || {
		exits 1 as_nobody tracerd --config /dev/null --socket control --dir files
		has err 'CAP_BPF and CAP_PERFMON'
	}
}

test_files_that_are_not_traces_are_refused() {
	local command
	: >empty
	echo 'a line of text, long enough' | tee text | gzip >text.gz
	mkdir nothing
	for command in info dump report why waits stalls path; do
		exits 1 tracectl "$command" missing
		has err 'No such file'
		exits 1 tracectl "$command" nothing
		has err "none of tracerd's rotating files"
		exits 1 tracectl "$command" empty
		has err 'empty is empty'
		for file in text text.gz; do
			exits 1 tracectl "$command" "$file"
			has err "$file is not a trace in any format"
		done
	done
}
