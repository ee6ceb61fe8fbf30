# shellcheck shell=bash disable=SC2154 # make_controller sets $controller
# Object storage and SQL engines. The servers get a network of their own, with nothing but loopback.

# shellcheck source=tests/fleet/hosts.sh
. "$TESTS_DIR/fleet/hosts.sh"

readonly INTEGRATIONS=$TESTS_DIR/../integrations

set_up() {
	require_tracing
	PATH=$PATH:/usr/sbin:$(conda-programs)
	make_controller
}

# Runs the unit's command line as systemd would spell it out. The guest runs the unit itself.
run_archive() {
	local words
	read -ra words < <(sed -n "s|\${SOURCE}|$SOURCE|; s|\${DESTINATION}|$DESTINATION|; s|%H|web-1|; s|^ExecStart=||p" \
		"$TESTS_DIR/../systemd/tracerd-archive.service")
	inside_controller "${words[@]}"
}

s3() { inside_controller rclone -q --retries 1 --low-level-retries 1 "$@"; }

test_finished_incidents_are_copied_to_s3() {
	local file
	require_tools rclone weed
	unset "${!AWS_@}" "${!RCLONE_@}"
	export SOURCE=$PWD/files/incidents DESTINATION=archive:traces/prod RCLONE_CONFIG=/dev/null \
		RCLONE_CONFIG_ARCHIVE_{TYPE=s3,PROVIDER=Other,ENDPOINT=http://127.0.0.1:8333,ACCESS_KEY_ID=key,SECRET_ACCESS_KEY=secret}
	echo '{"identities": [{"name": "test", "credentials": [{"accessKey": "key", "secretKey": "secret"}], "actions": ["Admin"]}]}' >s3.json
	mkdir store
	nsenter -t "$controller" --net weed server -dir store -ip 127.0.0.1 -master.telemetry=false -master.raftHashicorp \
		-master.electionTimeout 1s -master.volumeSizeLimitMB 16 -volume.max 20 -volume.minFreeSpace 0 \
		-volume.preStopSeconds 0 -s3 -s3.config s3.json >weed.log 2>&1 &
	server=$!
	trap 'kill -KILL $server; end_background_jobs' EXIT

	printf '%s\n' '[Trigger]' Comm=victim WaitOver=20ms Cooldown=0 Before=100ms After=0 >tracerd.conf
	start_daemon --config tracerd.conf
	workload stall 30 2 1 >/dev/null
	eventually status_is '.incidents == 2'
	stop_daemon
	echo unfinished >"$SOURCE/tracerd-0000000009-20261225T140307Z.fxt.zst.part"
	eventually s3 mkdir archive:traces 2>/dev/null

	RCLONE_CONFIG_ARCHIVE_SECRET_ACCESS_KEY=wrong exits 1 run_archive
	run_archive 2>first.log
	s3 copy archive:traces back
	equal objects "$(cd back/prod/web-1 && cksum ./*)" "$(cd "$SOURCE" && cksum ./*.zst)"

	# The daemon deletes its old incidents, which must stay in the archive.
	file=$(find "$SOURCE" -name '*.zst' | head -n 1)
	rm "$file"
	run_archive 2>second.log
	equal "copies in each run, and objects" "$(grep -c Copied first.log) $(grep -c Copied second.log) $(s3 lsf archive:traces/prod/web-1 | wc -l)" '2 0 2'
}

# Leaves waits-a.csv and waits-b.csv, and in expected the first row of each query.
make_waits() {
	start_daemon --continuous no
	mkdir run
	tracectl record -o run/a.fxt.zst -- workload stall 150 2 1 >/dev/null 2>&1
	ln -s "$(command -v workload)" './-a,"b'
	tracectl record -o run/b.fxt.zst -- sh -c 'workload odd-names && ./-a,* ping-pong 100 1 1 && workload stall 15 1 1' >/dev/null 2>&1
	for host in a b; do
		echo "{\"manifest_version\":1,\"kind\":\"record\",\"hosts\":[{\"host\":\"$host\",\"state\":\"ok\",\"file\":\"\"}]}" >run/manifest.json
		tracectl waits --csv run >waits-$host.csv
		tracectl waits --json run >>rows
	done
	jq -sr '
		(map(select(.partial | not)) | group_by([.cgroup_name, .host]) | map([.[0].cgroup_name, .[0].host, length, (map(.wait_ns) | max)]) | sort[]),
		(map(select(.culprit)) | group_by([.culprit.name, .culprit.cgroup, .cgroup_name]) | map([.[0].culprit.name, (map(.host) | unique | length), (map(.culprit.ns) | add)]) | max_by(.[2])),
		(map(select(.wait_ns > 1e7)) | group_by([.time[:19], .cause]) | map([(.[0].time[:19] | sub("T"; " ")), .[0].cause, (map(.wait_ns) | add)]) | max_by(.[2]))
		| @tsv' rows >expected
	has expected blocker
}

# check_answers FILE COMMAND... runs each of the queries, with the command's last argument.
check_answers() {
	local queries
	mapfile -td ';' queries < <(grep -v '^--' "$INTEGRATIONS/$1")
	"${@:2}" "${queries[0]}" | cut -f 1,2,3,5 | sort >answers
	"${@:2}" "${queries[1]}" | sed -n 1p | cut -f 1,4,5 >>answers
	"${@:2}" "${queries[2]}" | sed -n 1p | cut -f 1,2,4 >>answers
	diff answers expected
	equal rows "$("${@:2}" 'SELECT count(*), sum(wait_ns) FROM waits' | xargs)" "$(jq -s 'length, (map(.wait_ns) | add)' rows | xargs)"
}

test_duckdb_loads_the_waits_and_answers() {
	require_tools duckdb
	make_waits
	inside_controller duckdb waits.db <"$INTEGRATIONS/duckdb-load.sql"
	check_answers duckdb-queries.sql inside_controller duckdb -list -noheader -separator $'\t' waits.db -c
}

client() { inside_controller clickhouse-client --host 127.0.0.1 "$@"; }

test_clickhouse_loads_the_waits_and_answers() {
	local file
	require_tools clickhouse-server clickhouse-client
	mkdir data
	cat >config.xml <<-END
		<yandex>
			<logger><console>1</console><level>warning</level></logger>
			<listen_host>127.0.0.1</listen_host><tcp_port>9000</tcp_port>
			<path>$PWD/data/</path><mark_cache_size>10000000</mark_cache_size><timezone>UTC</timezone>
			<profiles><default/></profiles><quotas><default/></quotas>
			<users><default><password/><networks><ip>127.0.0.1</ip></networks><profile>default</profile><quota>default</quota></default></users>
		</yandex>
	END
	nsenter -t "$controller" --net clickhouse-server --config-file config.xml >server.log 2>&1 &
	make_waits
	eventually client --query 'SELECT 1' >/dev/null 2>&1
	client --multiquery <"$INTEGRATIONS/clickhouse-load.sql"
	for file in waits*.csv; do
		client --format_csv_allow_single_quotes=0 --query 'INSERT INTO waits FORMAT CSVWithNames' <"$file"
	done
	check_answers clickhouse-queries.sql client --query
	equal columns "$(client --query 'DESCRIBE waits' | cut -f 1 | paste -sd ,)" "$(head -n 1 waits-a.csv)"
}
