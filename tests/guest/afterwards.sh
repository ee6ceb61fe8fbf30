# shellcheck shell=bash
# Runs on the host, with the files that the guest's tests wanted checked.

test_the_guests_files_open_in_perfetto() {
	local file
	shopt -s globstar
	for file in "$GUEST_TRACES"/**/*.fxt*; do check_in_perfetto "$file"; done
}
