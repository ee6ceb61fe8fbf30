# shellcheck shell=bash
# A program's own trace, with no daemon.

set_up() { require_tools jq; }

test_exported_or_streamed_in_either_format_it_opens_in_perfetto() {
	local file
	instrumented own
	for file in {own,streamed}.{fxt,json}; do
		check_every_kind "$file"
		equal "the child in $file" "$(sql "$file" "select p.name from slice s join thread_track k on k.id = track_id
			join thread using (utid) join process p using (upid) where s.name in ('in child', 'nowhere')")" 'the child of a long name'
	done
	equal arguments "$(jq -c '.[] | select(.name == "produce" and .ph == "B").args | del(.unsigned)' streamed.json)" \
		'{"signed":-3,"real":2.5,"text":"café \"�\n","flag":true,"pointer":"0x10","part":"abc"}'
	has own.json '"unsigned":18446744073709551615'
}

test_a_full_buffer_drops_and_counts_and_long_text_is_cut() {
	instrumented own-overflow 100000 >facts
	holds dropped "$(fact dropped) > 0"
	equal "kept and lost" "$(jq -c '[(map(select(.name == "drop")) | length) + .[-1].args.lost, .[-1].args.lost]' own.json)" "[100000,$(fact dropped)]"
	equal "cut between characters" "$(jq -c '.[] | select(.cat == "long") | [(.name | length), (.args | length), .args["€" * 21], (tostring | contains("�"))]' own.json)" '[333,3,7,false]'
}
