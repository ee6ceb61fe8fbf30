# shellcheck shell=bash
# More CPUs than this machine has.

section_replay() {
	local rates
	rates=$(for _ in 1 2 3 4 5; do taskset -c 1 replay encode; done | sort -n)
	row "merge and encode, 256 rings, one core" "$(calc "$(median <<<"$rates") / 1e6" 1)" 'M events/s' '>=' 15 \
		"five runs: $(awk '{ printf "%.1f ", $1 / 1e6 }' <<<"$rates")"
	row "loss begins, 256 rings to zstd files" "$(calc "$(replay store replayed) / 1e6" 1)" 'M events/s'
}
