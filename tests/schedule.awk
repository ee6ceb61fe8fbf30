# awk [-v strict=1] [-v hotplug=1] -f schedule.awk DUMP DUMP
#
# Reads the output of `tracectl dump` twice, and fails unless a kernel could have run that schedule.
#
# Strictly, that goes for every thread, and the daemon may make up a switch only at the edge of a
# file or a gap. Otherwise only threads born during the trace are judged, and only away from blind
# stretches: some hosts run no hooks while certain of their own threads are on a CPU, which shows as
# a slice that the daemon had to end.

function field(key) {
	if (!match($0, " " key "=[^ ]+"))
		return ""
	return substr($0, RSTART + length(key) + 2, RLENGTH - length(key) - 2)
}

function complain(what) {
	print what ": " $0 > "/dev/stderr"
	if (++failures == 5)
		exit
}

function judge(tid, what,    i) {
	if (tid in excused || (!strict && !(tid in ours)))
		return
	for (i = 1; !strict && i <= n_blind; i++)
		if (blind_from[i] <= now && blind_to[i] >= seen[tid])
			return
	complain(what)
}

function note(tid, what, where) {
	state[tid] = gaps ? "" : what
	queue[tid] = where
	seen[tid] = now
}

{
	now = $1 + 0
	cpu = field("cpu")
	synthetic = $NF == "synthetic=true"
	is_edge = $2 ~ /^(begin|end|gap|gap_end|loss)$/
	tid = field($2 == "switch" ? "next_tid" : "tid") + 0
	previous = field("prev_tid") + 0
}

NR == FNR {
	if (is_edge)
		edge[$1] = 1
	if ($NF == "new=true")
		ours[tid] = 1
	if ($2 == "switch" && synthetic && previous && !(previous in ours)) {
		blind_from[++n_blind] = since[cpu]
		blind_to[n_blind] = now
	}
	if ($2 == "switch")
		since[cpu] = now
	next
}

{
	if (now < latest)
		complain("time goes back")
	latest = now
}

# The kernel runs no hooks on a CPU that is not online, from where it wakes and parks these threads.
hotplug && $2 == "thread" && / name="(migration|cpuhp)\// {
	excused[tid] = 1
}

is_edge {
	split("", state)
	gaps += ($2 == "gap") - ($2 == "gap_end")
}

$2 == "switch" {
	switches++
	if (previous != current[cpu] + 0)
		complain("it was not on this CPU")
	current[cpu] = tid

	if (synthetic && !($1 in edge) && !(previous in excused) && (strict || previous in ours))
		complain("a switch was made up")
	else if (tid && state[tid] == "running")
		complain("it is on two CPUs")
	else if (tid && !synthetic && state[tid] == "asleep")
		judge(tid, "it runs without having been woken")
	else if (tid && !synthetic && state[tid] == "waiting" && queue[tid] != cpu)
		judge(tid, "it was waiting for another CPU")

	how = field("prev_state")
	note(previous, how ~ /^R/ ? "waiting" : how ~ /[?XZ]/ ? "" : "asleep", cpu)
	note(tid, "running", cpu)
}

$2 == "wakeup" {
	if (!tid || state[tid] == "running")
		complain("it was not asleep")
	else if (state[tid] == "waiting")
		judge(tid, "it was waiting already")
	note(tid, "waiting", cpu)
}

$2 == "migrate" {
	queue[tid] = cpu
}

END {
	if (!switches)
		complain("there are no switches")
	exit failures > 0
}
