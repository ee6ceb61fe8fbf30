# shellcheck shell=bash
# Test hosts with a real sshd, each joined to a controller by a veth pair. All are in namespaces that
# are made here, and end with their background jobs. They share this machine's kernel.

declare -A host_pid=() host_number=()

inside_controller() { nsenter -t "$controller" --net "$@"; }
on_host() { nsenter -t "${host_pid[$1]}" --net --mount --uts --pid --wd="$PWD" "${@:2}"; }
has_own_network() { [ "$(readlink /proc/"$1"/ns/net)" != "$(readlink /proc/$$/ns/net)" ]; }

# Sets SSH to a command that reaches the hosts.
make_controller() {
	unshare --net sleep infinity &
	controller=$!
	until has_own_network $controller; do sleep 0.01; done
	inside_controller ip link set lo up
	ssh-keygen -q -t ed25519 -N '' -f key
	ssh-keygen -q -t ed25519 -N '' -f host-key
	echo "* $(cat host-key.pub)" >known-hosts
	# The newer key exchanges take most of a test's time.
	printf '%s\n' "IdentityFile $PWD/key" 'IdentityAgent none' "UserKnownHostsFile $PWD/known-hosts" \
		'KexAlgorithms curve25519-sha256' >ssh-config
	# shellcheck disable=SC2034 # for the tests
	SSH="nsenter -t $controller --net ssh -F $PWD/ssh-config"
}

# add_host NAME starts one without a daemon. See tests/fleet/host for its variables.
add_host() {
	local number=$((${#host_pid[@]} + 1)) parent
	mkdir -p "$1/spool"
	chmod 1777 "$1/spool"
	unshare --net --uts --mount --pid --fork --kill-child --mount-proc "${BASH_SOURCE[0]%/*}/host" "$1" &
	parent=$!
	until [ -e "$1/up" ]; do sleep 0.01 && kill -0 $parent || return; done
	host_pid[$1]=$(pgrep -P $parent) host_number[$1]=$number

	inside_controller ip -batch - <<-END
		link add to-$number type veth peer name eth0 netns ${host_pid[$1]}
		address add 10.77.$number.1/30 dev to-$number
		link set to-$number up
	END
	on_host "$1" ip -batch - <<-END
		address add 10.77.$number.2/30 dev eth0
		link set eth0 up
		link set lo up
	END
	printf 'Host %s\n\tHostName 10.77.%s.2\n' "$1" $number >>ssh-config
}

# unshare ignores the signal that ends a test's other jobs.
remove_hosts() { [ ${#host_pid[@]} = 0 ] || kill "${host_pid[@]}" 2>/dev/null || true; }

# start_daemon_on NAME [OPTION...]
start_daemon_on() {
	on_host "$1" install -d -m 755 /run/tracerd
	on_host "$1" install -d -g tracerd -m 2750 /var/lib/tracerd
	# shellcheck disable=SC2086 # a list of assignments
	on_host "$1" env ${HOST_ENVIRONMENT-} setsid --fork tracerd "${@:2}" >>"$1/daemon.log" 2>&1
	until on_host "$1" env -u TRACERD_SOCKET tracectl status >/dev/null 2>&1; do sleep 0.05; done
}

# Packets to and from it vanish, without a word to either end.
cut_off() { inside_controller tc qdisc replace dev "to-${host_number[$1]}" root pfifo limit 0; }
reconnect() { inside_controller tc qdisc delete dev "to-${host_number[$1]}" root; }
