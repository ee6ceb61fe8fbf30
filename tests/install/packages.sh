# shellcheck shell=bash disable=SC2154 # make_controller sets $controller
# The Debian packages, and Ansible installing them. The guest runs them under systemd.

# shellcheck source=tests/fleet/hosts.sh
. "$TESTS_DIR/fleet/hosts.sh"

readonly DEBS=$BUILD_DIR/packages

set_up() { compgen -G "$DEBS/*.changes" >/dev/null || skip "needs the packages from 'make debs'"; }

test_lintian_has_no_complaint() {
	require_tools lintian
	lintian --allow-root --pedantic --fail-on error,warning,pedantic "$DEBS"/*.changes
}

playbook() {
	inside_controller env LC_ALL=C.UTF-8 HOME="$PWD" ANSIBLE_PIPELINING=true ANSIBLE_SSH_ARGS="-F $PWD/ssh-config" \
		ansible-playbook -i a,b -e ansible_python_interpreter=/usr/bin/python3 -e ansible_remote_tmp=/var/tmp/ansible \
		"$TESTS_DIR/../integrations/playbook.yml" -e @variables.yml "$@" 2>&1 | tee ansible.log
}

test_ansible_installs_configures_and_collects() {
	local name moment
	require_tracing
	require_tools ansible-playbook /usr/sbin/sshd systemd-sysusers
	unset TRACERD_SOCKET
	trap 'remove_hosts; end_background_jobs' EXIT
	make_controller
	for name in a b; do HOST_IS_BARE=yes add_host $name; done
	cat >variables.yml <<-END
		tracerd_debs: $DEBS
		tracerd_settings: {MaxDisk: 1G, Continuous: yes, Owner: 'Storage "A" team', Tag: [prod, eu-west]}
		tracerd_triggers: {stall: {Comm: victim, WaitOver: 20ms}}
		tracerd_users: [outsider]
		tracerd_textfile_dir: /var/tmp
	END
	playbook
	# These hosts have no systemd to do this.
	for name in a b; do
		on_host $name mkdir -p /run/tracerd/metrics
		PATH=/usr/sbin:/usr/bin start_daemon_on $name
	done
	equal "through the user's ssh" "$(tracectl fleet status --ssh "$SSH" --hosts outsider@a,outsider@b --json | jq -c '.hosts | map(.status | [.max_disk, .triggers])')" \
		'[[1073741824,1],[1073741824,1]]'
	on_host a grep -q 'tracerd_recording 1' /var/tmp/tracerd.prom

	sleep 0.5
	moment=$(date '+%F %T.%N')
	workload stall 40 1 1 >facts
	"$TESTS_DIR/install/later-packages" "$DEBS" later
	playbook --tags install,configure,collect -e "{tracerd_debs: later, tracerd_around: '$moment', tracerd_seconds: 1, tracerd_settings: {MaxDisk: 2G}}" --limit a
	equal "what changed" "$(grep -B 1 ^changed ansible.log | sed -n 's/^\(TASK\|RUNNING HANDLER\) \[\([A-Za-z]*\).*/\2/p' | xargs)" 'Copy Install Write Make Cut Fetch List Remove Reload'
	# shellcheck disable=SC2016 # The braces are dpkg's.
	equal upgraded "$(on_host a dpkg-query -W -f '${Version} ' tracerd tracectl | tr -cd +)" ++
	equal reloaded "$(on_host a tracectl status --json | jq .max_disk)" 2147483648
	equal snapshot "$(info fleet-*/a.fxt.zst '[.host, .duration_ns, .metadata.owners, .metadata.tags]')" '["a",1000000000,["Storage \"A\" team"],["prod","eu-west"]]'
	equal culprit "$(tracectl why --json --comm victim fleet-* | jq '.culprits[0].tid')" "$(fact blocker)"

	! playbook --tags configure -e '{tracerd_settings: {MaxDisk: plenty}}' --limit b || fail "a mistake was accepted"
	has ansible.log "'plenty' is not a size"
	on_host b grep -q 1G /etc/tracerd.conf.d/50-ansible.conf
}

test_programs_build_against_the_library_packages() {
	local name
	for name in "$DEBS"/lib{fxt,tracer}{0,-dev}_*.deb; do dpkg-deb -x "$name" root; done
	for name in fxt tracer; do
		# shellcheck disable=SC2046 # they are flags
		cc -o $name root/usr/share/doc/lib$name-dev/examples/$name-example.c \
			$(PKG_CONFIG_SYSROOT_DIR=$PWD/root PKG_CONFIG_ALLOW_SYSTEM_CFLAGS=1 PKG_CONFIG_ALLOW_SYSTEM_LIBS=1 PKG_CONFIG_PATH=$(echo root/usr/lib/*/pkgconfig) pkgconf --cflags --libs lib$name)
	done
	LD_LIBRARY_PATH=$(echo root/usr/lib/*-linux-*) ./fxt write example.fxt
	holds "its slices" "$(sql example.fxt 'select count(*) from slice') > 0"
}
