# shellcheck shell=bash disable=SC2154 # measure sets $seconds and $mib
# Text import beside awk, conversion, and the HTML report in Chromium.

section_formats() {
	local seconds mib megabytes peer_seconds name opening frame
	tracectl record --force -o pipe.fxt -- taskset -c 1 perf bench sched pipe -l 340000 >/dev/null 2>&1
	tracectl convert --force pipe.fxt -o pipe.txt >/dev/null
	megabytes=$(calc "$(stat -c %s pipe.txt) / 1e6")
	# shellcheck disable=SC2016 # for awk
	measure awk '{ fields += NF } END { print fields }' pipe.txt
	peer_seconds=$seconds
	measure tracectl info pipe.txt
	row "text import" "$(calc "$megabytes / $seconds")" MB/s '>=' 200 \
		"$(calc "$peer_seconds / $seconds" 1)x awk splitting the lines; $mib MiB"
	for name in out.{pftrace,json,txt,tar.gz,binproto,html}; do
		measure tracectl convert --force pipe.fxt -o "$name"
		row "convert to ${name#out}" "$seconds" s "$mib MiB"
	done
	read -r opening frame < <(NODE_PATH=$("$sections/../../tests/tools/node-modules") node "$sections/../report.js" "$PWD/out.html")
	row "HTML report, opening" "$opening" s '<=' 3 "$(tracectl info --json pipe.fxt | jq .events) events"
	row "  a frame while panning" "$frame" ms
}
