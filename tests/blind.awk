# Succeeds if, in the output of `tracectl dump`, a thread born during the trace got its CPU from an
# older one in a switch that the kernel did not report. Its wakeup may then be missing too.

function tid(key) {
	return match($0, " " key "=[0-9]+") ? substr($0, RSTART + length(key) + 2) + 0 : 0
}

$2 == "wakeup" && $NF == "new=true" {
	ours[tid("tid")] = 1
}

$2 == "switch" && $NF == "synthetic=true" && tid("prev_tid") && !(tid("prev_tid") in ours) && tid("next_tid") in ours {
	found = 1
	exit
}

END {
	exit !found
}
