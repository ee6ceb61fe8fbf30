# shellcheck shell=bash
# fleet --kubectl with a stand-in, for clusters that guest/kubernetes.sh does not have.

# It lists the files own and all, and runs what it is given on this machine.
set_up() {
	require_tracing
	cat >kubectl <<-'END'
		#!/bin/bash
		case $1:${*: -1} in
		get:--all-namespaces) exec cat all ;;
		get:*) exec cat own ;;
		esac
		echo "$4/$7" >>visited
		exec "${@:9}"
	END
	chmod +x kubectl
	export PATH=$PWD:$PATH TMPDIR=$PWD
	: >own
}

test_each_node_is_reached_through_its_running_pod() {
	start_daemon
	printf '%s\n' 'a tracing new Running' 'a tracing old Running2026-01-01T00:00:00Z' 'b tracing failed Failed' \
		'b tracing only Running' ' tracing homeless Pending' >all
	exits 0 tracectl fleet record --kubectl -d 100ms -o capture
	has err 'no room for 1 pod'
	equal pods "$(sort -u visited | xargs)" 'tracing/new tracing/only'
	equal hosts "$(jq -c '.hosts | map([.host, .state])' capture/manifest.json)" '[["a","ok"],["b","ok"]]'

	rm visited capture/b.fxt.zst
	echo 'b tracing successor Running' >own
	exits 0 tracectl fleet record --kubectl --resume -o capture
	equal "pods, resumed" "$(sort -u visited)" tracing/successor
	exits 1 tracectl fleet status --kubectl --hosts b,c --json
	equal "chosen nodes" "$(jq -c '.hosts | map(.error)' out)" '[null,"No pod of tracerd is on this node."]'
}

refuses() {
	exits "$1" tracectl fleet snapshot -o capture "${@:3}"
	has err "$2"
	[ ! -e capture ] || fail "it left a directory"
}

test_what_goes_wrong_is_named() {
	refuses 1 'its own has none of tracerd'\''s: cat: all: No such file' --kubectl
	: >all
	refuses 1 'Is the chart installed' --kubectl
	printf '%s\n' 'a one x Running' 'b two y Running' >all
	refuses 1 "--kubectl='kubectl -n two'" --kubectl
	echo '../a one x Running' >own
	refuses 1 'not a list of pods' --kubectl
	refuses 1 'Cannot run absent' --kubectl=absent
	refuses 2 'do not go with --kubectl' --kubectl --sudo
}
