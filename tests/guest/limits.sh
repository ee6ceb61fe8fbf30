# shellcheck shell=bash
# Services that their limits on I/O and memory hold up.

# shellcheck source=tests/guest/unit.sh
. "$TESTS_DIR/guest/unit.sh"

# limited UNIT PROPERTY COMMAND... leaves why.json.
limited() {
	local since
	since=$(date +@%s.%N)
	systemd-run -q --wait --unit "$1" -p "$2" -p RuntimeMaxSec=6 "${@:3}" || systemctl reset-failed "$1"
	tracectl why --json --since "$since" --unit "$1" >why.json
	jq -r .summary why.json >>"$FIGURES"
}

test_io_max_and_memory_high() {
	systemctl start tracerd
	limited writer 'IOWriteBandwidthMax=/dev/nvme0n1 256K' dd if=/dev/zero of=/var/tmp/limited bs=64K count=16 oflag=direct
	answer '.verdict == "blocked" and (.stalls[0] | .name == "dd" and .reason == "disk" and .root == null) and .sleep_reasons.disk > 2e9'
	rm /var/tmp/limited
	limited grower MemoryHigh=16M dd if=/dev/zero of=/dev/null bs=64M count=1
	answer '.verdict == "blocked" and (.stalls[0] | .name == "dd" and .reason == "memory") and .sleep_reasons.memory > 2e9'
}
