# shellcheck shell=bash
# Cutting 10 s out of 1 GiB.

# median_seconds COMMAND... runs it five times, each with the directory out of the page cache.
median_seconds() {
	local file start
	for _ in 1 2 3 4 5; do
		for file in history/*.zst few/*.zst; do dd if="$file" iflag=nocache count=0 status=none; done
		start=$EPOCHREALTIME
		"$@" >/dev/null
		calc "$EPOCHREALTIME - $start" 3
		echo
	done | median
}

cut_out() { tracectl snapshot --force -o cut.fxt "$@"; }
cut_events() { tracectl info --json cut.fxt | jq .events; }

section_snapshot() {
	local files end window whole few peer
	replay fill history
	files=(history/*)
	files=("${files[@]:${#files[@]}/2-1:3}")
	mkdir few
	cp "${files[@]}" few/
	sync few/*

	# The worst place: all of one file has to be read to reach the window, which ends in the next.
	end=$(tracectl info --json "${files[2]}" | jq -r .start)
	window=(--around "$end" --window 10s)
	few=$(median_seconds cut_out --dir few "${window[@]}")
	peer=$(median_seconds zstd -qdc "${files[@]:1}")
	whole=$(median_seconds cut_out --dir history "${window[@]}")
	row "snapshot of 10 s, from $(du -sh history | cut -f 1)" "$whole" s '<' 2 "$(cut_events) events"
	row "  against a directory of three files" "$(calc "$whole / $few" 2)" x "$few s"
	row "  against only unpacking its two files" "$(calc "$whole / $peer" 2)" x "zstd $peer s"

	start_daemon --dir history --max-disk 2G
	workload paced 100000 70000 1 &
	sleep 50
	whole=$(median_seconds cut_out --last 10s)
	row "  the last 10 s, from a loaded daemon" "$whole" s '<' 2 "$(cut_events) events; $(status lost) lost"
	kill $!
	stop_daemon
	rm -r history few
}
