# shellcheck shell=bash disable=SC2154 # start_daemon sets $daemon
# Every name that a script may rely on is a line of names.txt. Lines may be added, never removed.

readonly V1=$TESTS_DIR/interfaces/format-1 V2=$TESTS_DIR/interfaces/release-0.2

# keys TITLE COMMAND...
keys() {
	"${@:2}" | jq -r --arg title "$1" 'paths | map(select(type == "string")) |
		select(length > 0 and (.[:-1] | any(IN("properties", "arguments")) | not)) | "key \($title) \(join("."))"'
}

# columns TITLE COMMAND...
columns() { "${@:2}" | sed -n '1s/,/\n/gp' | awk -v title="$1" '{ print title, NR, $0 }'; }

options_of() { "${@:2}" --help | grep -E '^ +-' | cut -c 1-28 | grep -oE -e '(^| )--?[a-z-]+' | xargs -r printf "option $1 %s\n"; }

commands_and_settings() {
	local command
	options_of tracerd tracerd
	options_of tracectl tracectl
	options_of tracerd-symbols tracerd-symbols
	for command in $(tracectl --help | sed -n 's/^  \([a-z]\+\)  .*/\1/p'); do options_of "$command" tracectl "$command"; done
	printf '%s\n' Owner=a Tag=b Property=c=d '[Trigger]' WaitOver=1s StallOver=1s Cgroup=a Unit=b Pod=c Container=e Namespace=f Process=g Comm=d >all.conf
	tracerd --check-config --config all.conf | sed -n 's/^\([A-Za-z]*\)=.*/setting \1/p'
}

of_files() {
	local command
	for command in info dump report; do keys $command tracectl $command --json "$V1/files"; done
	keys info tracectl info --json <(echo ' a-1 [000] d..2 1.0: sched_waking: comm=b pid=2 prio=120 target_cpu=000')
	keys why tracectl why --json --comm '*' "$V1/files"
	keys waits tracectl waits --json "$V1/files"
	columns column tracectl waits --csv "$V1/files"
	keys stalls tracectl stalls --json --over 1ms "$V1/files"
	columns "column stalls" tracectl stalls --csv "$V1/files"
	for command in thread process cgroup unit cpu host span; do
		columns "column report $command" tracectl report --csv --by $command "$V1/files"
	done
	columns "column report interval" tracectl report --csv --every 1s "$V1/files"
	keys dump tracectl dump --json "$V2/fxt" | sort -u
	keys list tracectl list --json --incidents --dir "$V2/fxt"
	info "$V2"/fxt/incidents/tracerd-* '.metadata.properties | keys[]' | xargs printf 'property %s\n'
	keys path tracectl path --json --comm pong "$V1/files"
	keys report tracectl report --json --every 1s "$V1/files"
	for command in unit pod workload namespace; do
		keys report tracectl report --json --by $command "$V1/files" | grep -v '\..*\.'
	done
	keys diff tracectl diff --json --comm '*' "$V1"/files/* | grep -v '\..*\.'
	keys convert tracectl convert --json "$V1/files" -o converted.fxt
	keys snapshot tracectl snapshot --json --dir "$V1/files" --last 1h -o cut.fxt
}

of_the_daemon() {
	local action
	printf '%s\n' '[Trigger]' Comm=victim WaitOver=20ms Before=0 After=0 >tracerd.conf
	start_daemon --config tracerd.conf --metrics-file tracerd.prom --metrics-every 100ms
	workload stall 30 1 1 >/dev/null
	eventually status_is '.incidents == 1'
	for action in status list categories doctor rotate reload pause resume; do keys $action tracectl $action --json; done | grep -v 'key status lost_by_cpu\.'
	keys mark tracectl mark --json deployed
	keys list tracectl list --json --incidents
	# The journal's fields are these too, in capitals.
	info files/incidents/* '.metadata.properties | keys[]' | xargs printf 'property %s\n'
	keys record tracectl record --json -d 50ms -o recorded.fxt
	tracectl record --stacks -o stacks.fxt -- chains lock 200 >/dev/null 2>&1
	keys profile tracectl profile --json stacks.fxt
	keys stalls tracectl stalls --json --comm worker-3 stacks.fxt | grep -E ' (root\.)?stack\.'
	keys dump eval "tracectl dump --json stacks.fxt | grep -E '\"(flusher|worker-3)\",\"moment\"'"
	keys view eval 'timeout 2 tracectl view --json --no-browser recorded.fxt || true'
	# Its waits and rows are those of report, and vary with what is running.
	keys top tracectl top --json --interval 1s --count 1 | grep -v '\.'

	for action in 'record -d 50ms' 'snapshot --last 50ms' status; do
		# shellcheck disable=SC2086 # with its options
		TMPDIR=$PWD keys fleet tracectl fleet $action --json --hosts a --ssh local-ssh
	done | grep -v 'hosts\.\(status\|missing\)\.'
	sed -n 's/^# TYPE /metric /p' tracerd.prom | grep -v history_budget
	sed -n 's/^\([a-z_]*\){\(.*\)}.*/\1 \2/p' tracerd.prom | sed -E 's/="([^"\\]|\\.)*",?/ /g' |
		awk '{ for (i = 2; i <= NF; i++) print "label", $1, $i }'

	printf '{"method":"org.varlink.service.GetInterfaceDescription","parameters":{"interface":"io.tracerd"}}\0' |
		socat - "UNIX-CONNECT:$TRACERD_SOCKET" | tr -d '\0' | jq -r .parameters.description | grep -v '^#' |
		grep -oE '(method|type|error) [A-Za-z]+|[a-z_]+: [^,) ]+|->' |
		awk '/^(method|type|error) / { owner = $0; print "varlink", owner; next } /->/ { owner = owner " ->"; next } { print "varlink", owner, $0 }'
}

test_no_name_has_gone_and_none_is_unlisted() {
	require_tracing
	require_tools socat
	{ commands_and_settings && of_files && of_the_daemon; } >found 2>errors || fail "$(tail errors)"
	sort -u found >sorted
	equal "names that a release had" "$(comm -13 sorted "$TESTS_DIR/interfaces/names.txt")" ''
	[ -z "${RENEW-}" ] || cp sorted "$TESTS_DIR/interfaces/names.txt"
	equal "new names, which RENEW=yes adds to names.txt" "$(comm -23 sorted "$TESTS_DIR/interfaces/names.txt")" ''
}
