# shellcheck shell=bash
# From release 0.1's Debian packages to these, while the service runs. 'make check-release' runs it.

# shellcheck source=tests/guest/package.sh
. "$TESTS_DIR/guest/package.sh"

stall_in_a_unit() { systemd-run -q --wait --unit stall -p LimitRTPRIO=1 "$(command -v workload)" stall 400 1 1; }
as_member() { runuser -u member -- "$@"; }

test_a_running_release_is_upgraded() {
	local version since
	[ -d "$BUILD_DIR/release" ] || skip "needs the packages of release 0.1, from 'make check-release'"
	version=$(dpkg-deb -f "$BUILD_DIR"/packages/tracerd_*.deb Version)
	mkdir -p /etc/tracerd.conf.d
	printf '%s\n' MaxDisk=200M 'Owner="Storage team"' Categories=storage MetricsFile=/run/tracerd/metrics/tracerd.prom MetricsEvery=1s >/etc/tracerd.conf
	printf '%s\n' '[Trigger stall]' Unit=stall WaitOver=200ms Before=1s After=0 Cooldown=0 >/etc/tracerd.conf.d/stall.conf
	install_packages "$BUILD_DIR/release"
	systemctl enable --now tracerd-archive.timer
	useradd --groups tracerd member
	chmod 1777 .
	status_is '.version == "0.1.0" and .recording'
	since=$(now)
	stall_in_a_unit
	eventually status_is '.incidents == 1'
	cksum "$(tracectl rotate)" $FILES/incidents/* /etc/tracerd.conf /etc/tracerd.conf.d/* >sums
	tracectl mark 'before the upgrade'

	# As apt does it, with the package that is recommended.
	dpkg -i "$BUILD_DIR"/{packages,libraries}/*.deb
	equal "files that differ from their packages'" "$(dpkg --verify tracerd tracectl tracerd-symbols libfxt0 libtracer0)" ''
	equal client "$(tracectl --version)" "tracectl $version"
	status_is ".version == \"$version\" and .recording and .max_disk == 200 * 1048576 and .triggers == 1"
	equal "the files and the configuration" "$(cut -d ' ' -f 3 sums | xargs cksum)" "$(cat sums)"
	equal "the units' states" "$(states_of tracerd{,.socket,-apps.socket,-archive.timer,-symbols.socket})" 'active active active active inactive'
	equal "those that are enabled" "$(systemctl is-enabled tracerd tracerd-archive.timer tracerd-symbols.socket | xargs)" 'enabled enabled disabled'
	equal "the weight that release 0.1 had set" "$(property CPUWeight)" '[not set]'

	as_nobody tracectl mark 'after the upgrade'
	"$BUILD_DIR/release/tracer-example" /etc/passwd
	stall_in_a_unit
	eventually status_is '.incidents == 1'
	eventually grep -qF "tracerd_build_info{version=\"$version\"}" /run/tracerd/metrics/tracerd.prom
	equal incidents "$(as_member tracectl list --incidents --json | jq '.incidents | length')" 2
	equal "the new file's labels" "$(info "$(tracectl rotate)" .metadata.owners)" '["Storage team"]'
	as_member tracectl snapshot --since "$since" -o across.fxt
	equal "across the upgrade" "$(info across.fxt '[.gaps[].reason]')" '["unrecorded"]'
	equal "programs' events" "$(tracectl dump --json across.fxt | jq -r 'select(.type | IN("instant", "span")).name' | paste -sd ,)" \
		'before the upgrade,after the upgrade,read'
	equal "long waits" "$(tracectl waits --json --comm victim --over 200ms across.fxt | jq -r .culprit.name | xargs)" 'blocker blocker'
	check_in_perfetto across.fxt

	# What is new works for the group too, in a directory that the old release made.
	as_member tracectl report --json --source summaries --unit stall >why.json
	answer '.summarized_ns > 0 and .total.wait_ns > 2e8'
	systemctl start tracerd-symbols.socket
	# Under emulation the unwinder takes seconds to start, and the program must outlast that.
	as_member tracectl record --stacks -o stacks.fxt -- "$(command -v chains)" divide 30
	tracectl profile --format=folded --comm chains stacks.fxt >folded
	has folded parse_token
}
