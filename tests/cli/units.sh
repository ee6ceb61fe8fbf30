# shellcheck shell=bash
# The unit files, as text.

# These are from systemd.resource-control(5). Each turns on its controller for all of the unit's siblings.
test_no_unit_turns_on_a_controller_that_changes_the_schedule() {
	local keys='(Startup)?(CPU(Weight|Shares|Quota|Accounting)|Allowed(CPUs|MemoryNodes)|(Block)?IO(Accounting|Weight|Device|Read|Write))|Delegate'
	exits 1 grep -E "^($keys)" "$TESTS_DIR"/../systemd/*.{service,service.in,socket}
}
