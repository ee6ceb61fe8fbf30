# shellcheck shell=bash
# Stacks under the units.

# shellcheck source=tests/guest/unit.sh
. "$TESTS_DIR/guest/unit.sh"

privileges_of() { awk '/^(CapPrm|NoNewPrivs|Seccomp_filters):/ { print $2 }' "/proc/$1/status" | xargs; }

test_a_service_with_its_own_user_and_files_has_whole_stacks() {
	local unwinder parser
	echo Stacks=Unit=planned >/etc/tracerd.conf
	systemctl start tracerd-symbols.socket tracerd
	if [[ $(uname -r) == 5.10.* ]]; then
		exits 1 tracectl record --stacks -o refused.fxt
		has err "Linux 5.15"
		status_is '.recording and .events > 0 and (.warnings | any(contains("Linux 5.15")))'
		return
	fi
	install -D -m 700 -o daemon "$(command -v chains)" /srv/private/planned
	ln /srv/private/{planned,locker}
	# The daemon has half a second to see that the unit is one of those named.
	systemd-run -q --wait --unit planned -p User=daemon -p PrivateTmp=yes -p BindPaths=/srv/private:/mnt \
		sh -c 'sleep 2; /mnt/planned divide 30; /mnt/locker lock 400; sleep 1'
	rm -r /srv/private
	tracectl snapshot --last 5min -o trace.fxt
	check_chains planned trace.fxt
	why --comm worker-3
	answer 'any(.stalls[]; .function == "cache_get" and .root.function == "rebuild_index" and .root.release_function == "flush_cache")'
	equal "user frames outside the unit" "$(tracectl dump trace.fxt | grep ' stack .*libc' | grep -cEv 'name="(planned|locker|flusher|worker-3|sh|sleep|\(sh\))"' || true)" 0

	unwinder=$(systemctl show --value -p MainPID tracerd-symbols)
	parser=$(pgrep --parent "$(pgrep --parent "$unwinder")")
	# CAP_PERFMON is 38 and CAP_BPF 39; CAP_DAC_READ_SEARCH is 2, CAP_SYS_PTRACE 19 and CAP_CHECKPOINT_RESTORE 40.
	equal capabilities "$(for pid in "$(property MainPID)" "$unwinder" "$parser"; do privileges_of "$pid" | cut -d ' ' -f 1; done | xargs)" \
		'000000c000000000 0000010000080004 0000000000000000'
	holds "the parser's own filter" "$(privileges_of "$parser" | cut -d ' ' -f 3) > $(privileges_of "$unwinder" | cut -d ' ' -f 3)"
	check_in_perfetto trace.fxt
}
