# shellcheck shell=bash
# The completions, in an interactive bash on a terminal.

# completed LINE prints the line after a tab.
completed() {
	printf '%s\t\001echo \005 >line\nexit\n' "$1" | script -qc "bash --noprofile --rcfile rc -i" /dev/null >/dev/null
	cat line
}

test_commands_options_values_and_files_are_completed() {
	local bash_completion=/usr/share/bash-completion/bash_completion
	require_tools script
	[ -e $bash_completion ] || skip "needs bash-completion"
	printf 'unset HISTFILE\n' >rc
	printf '. %s\n' $bash_completion "$TESTS_DIR"/../integrations/bash/* >>rc
	touch slow.fxt
	equal command "$(completed 'tracectl --socket x sna')" 'tracectl --socket x snapshot'
	equal action "$(completed 'tracectl fleet st')" 'tracectl fleet status'
	equal option "$(completed 'tracectl fleet record --par')" 'tracectl fleet record --parallel'
	equal value "$(completed 'tracectl report --by h')" 'tracectl report --by host'
	equal file "$(completed 'tracectl why --last 1s sl')" 'tracectl why --last 1s slow.fxt'
	equal "no file for a time" "$(completed 'tracectl why --last sl')" 'tracectl why --last sl'
	equal daemon "$(completed 'tracerd --compress z')" 'tracerd --compress zstd'
}
