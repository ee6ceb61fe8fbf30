# shellcheck shell=bash
# The Debian packages, under a real systemd.

# shellcheck source=tests/guest/unit.sh
. "$TESTS_DIR/guest/unit.sh"

# install_packages [FOLDER] does so on a host that has never had tracerd.
# shellcheck disable=SC2120 # upgrade.sh names a folder
install_packages() {
	[ -d "$BUILD_DIR/packages" ] || skip "needs the packages from 'make debs'"
	if [ -e /usr/local/sbin/tracerd ]; then
		systemctl disable --now tracerd 2>/dev/null
		rm -rf /usr/local/{bin,sbin,lib,share}/* ${FILES:?}
		userdel tracerd
	fi
	dpkg -i "${1-$BUILD_DIR/packages}"/*.deb
	hash -r
}

states_of() { systemctl show --property ActiveState --value "$@" | xargs; }

test_install_record_upgrade_and_remove() {
	local pid
	install_packages
	systemctl start tracerd
	useradd --groups tracerd packager
	chmod 1777 .
	runuser -u packager -- tracectl record --duration 1s -o member.fxt
	equal recording "$(info member.fxt '[.complete, .switches > 0]') $(systemctl is-enabled tracerd tracerd-archive.timer tracerd-symbols.socket | xargs)" '[true,true] enabled disabled disabled'
	systemctl start tracerd-symbols.socket
	runuser -u packager -- tracectl record --stacks --duration 100ms -o stacks.fxt

	echo Tag=kept >/etc/tracerd.conf
	cksum "$(tracectl rotate)" >sums
	pid=$(property MainPID)
	dpkg -i "$BUILD_DIR"/upgrade/*.deb
	status_is ".pid != $pid and .recording and .files == 3"
	equal "the finished file" "$(cksum "$(cut -d ' ' -f 3 sums)")" "$(cat sums)"
	equal "the one that was open, and the new one" "$(info "$(find $FILES -name '*.zst' | sort | tail -n 1)" .complete) $(info "$(tracectl rotate)" .metadata.tags)" 'true ["kept"]'
	runuser -u packager -- tracectl snapshot --last 1h -o across.fxt
	equal "across the upgrade" "$(info across.fxt '[.gaps[].reason]')" '["unrecorded"]'
	as_nobody tracectl mark upgraded

	dpkg -r tracerd tracerd-symbols
	equal "after the removal" "$(states_of tracerd{,.socket,-apps.socket,-symbols.socket}) $(pgrep -c tracerd || true) $(info $FILES '[.files, .complete]')" \
		'inactive inactive inactive inactive 0 [4,true]'
	dpkg -P tracerd tracectl tracerd-symbols
	equal "after the purge" "$(find /etc/systemd /lib/systemd /usr/{bin,sbin} /var/lib /run -maxdepth 3 -name 'trace[rc][dt]*')" ''
	trap - EXIT
}

has_copy() { compgen -G 'bucket/guest/*.zst' >/dev/null; }

test_metrics_and_the_archive() {
	[ -x "$BUILD_DIR/rclone" ] || skip "needs rclone"
	ln -sf "$BUILD_DIR/rclone" /usr/bin/rclone
	printf '%s\n' MetricsFile=/run/tracerd/metrics/tracerd.prom MetricsEvery=1s \
		'[Trigger]' Unit=stall WaitOver=200ms Before=1s After=0 >/etc/tracerd.conf
	install_packages
	mkdir bucket
	rclone serve webdav --config /dev/null --addr 127.0.0.1:8080 bucket 2>server.log &
	install -m 600 /dev/stdin /etc/tracerd-archive.conf <<-END
		DESTINATION=archive:
		RCLONE_CONFIG_ARCHIVE_TYPE=webdav
		RCLONE_CONFIG_ARCHIVE_URL=http://127.0.0.1:8080
	END
	systemctl start tracerd-archive.service
	equal "before any incident" "$(states_of tracerd-archive.service)" inactive

	systemd-run -q --wait --unit stall -p LimitRTPRIO=1 "$(command -v workload)" stall 400 1 1
	eventually status_is '.incidents == 1'
	eventually runuser -u nobody -- grep -q '^tracerd_incidents_total 1' /run/tracerd/metrics/tracerd.prom
	grep -E '^tracerd_cgroup_longest_wait_seconds\{cgroup="/system.slice/stall.service",name="stall.service"\} (0\.[4-9]|[1-9])' /run/tracerd/metrics/tracerd.prom

	eventually grep -q 'WebDav Server started' server.log
	mkdir -p /run/systemd/system/tracerd-archive.timer.d
	printf '[Timer]\nOnActiveSec=1\nRandomizedDelaySec=0\nAccuracySec=1\n' >/run/systemd/system/tracerd-archive.timer.d/soon.conf
	systemctl enable --now tracerd-archive.timer
	eventually has_copy
	systemctl start tracerd-archive.service
	cmp bucket/guest/*.zst $FILES/incidents/*.zst
	systemd-analyze security --offline=true --threshold=25 tracerd-archive.service | grep 'Overall exposure' >>"$FIGURES"

	dpkg -P tracerd tracectl tracerd-symbols
	equal "the timer" "$(states_of tracerd-archive.timer)" inactive
	rm /etc/tracerd.conf
	trap - EXIT
}
