# shellcheck shell=bash
# The checks in lib.sh, which must be able to fail.

# verdict LINE runs it as a test.
verdict() {
	printf 'test_it() {\n%s\n}\n' "$1" >inner.sh
	"$TESTS_DIR/run" inner.sh | sed -n '1s/ .*//p' || true
}

# shellcheck disable=SC2016 # for the inner test
test_the_output_of_a_failed_command_passes_no_check() {
	local line
	for line in 'equal both "$(false)" "$(false)"' 'equal one "$(cat absent | sort)" ""' \
		'equal counted "$(cat absent | grep -c x)" 0' 'holds empty "$(false) + 1 > 0"' 'equal different a b'; do
		equal "$line" "$(verdict "$line")" FAIL
	done
	for line in 'equal none "$(echo a | grep -c b)" 0' 'equal first "$(yes | head -n 1)" y'; do
		equal "$line" "$(verdict "$line")" ok
	done
}
