# shellcheck shell=bash
# Makes the guest a Kubernetes cluster of one node. It has no network, so nothing here is secured.

readonly STATE=/var/lib/cluster NODE=node-1 NODE_ADDRESS=192.0.2.1
export KUBECONFIG=$STATE/kubeconfig HOME=/root

start_part() { systemd-run -q --unit "$1" -p Restart=always -p Delegate=yes -E GOGC=400 "$@"; }

# Everything takes tens of times as long as on a real machine.
in_time() {
	local deadline=$((SECONDS + 400))
	until "$@" >last-try 2>&1; do
		[ $SECONDS -lt $deadline ] || fail "never came true: $*: $(tail -n 3 last-try)"
		sleep 2
	done
}

api() { curl -fsk -H 'Authorization: Bearer secret' "https://127.0.0.1:6443$1"; }
api_says() { api "$1" | jq -e "$2"; }

start_control_plane() {
	openssl ecparam -name prime256v1 -genkey -noout -out $STATE/key
	openssl req -x509 -key $STATE/key -subj /CN=cluster -addext subjectAltName=IP:127.0.0.1 -out $STATE/certificate
	echo secret,admin,1,system:masters >$STATE/tokens
	cat >"$KUBECONFIG" <<-END
		{"apiVersion": "v1", "kind": "Config", "current-context": "test",
		 "clusters": [{"name": "test", "cluster": {"server": "https://127.0.0.1:6443", "certificate-authority": "$STATE/certificate"}}],
		 "users": [{"name": "admin", "user": {"token": "secret"}}],
		 "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}]}
	END
	chmod 600 "$KUBECONFIG"
	start_part etcd --data-dir $STATE/etcd --unsafe-no-fsync --heartbeat-interval 500 --election-timeout 5000 --log-level error
	start_part kube-apiserver --etcd-servers http://127.0.0.1:2379 --bind-address 127.0.0.1 --advertise-address $NODE_ADDRESS \
		--tls-cert-file $STATE/certificate --tls-private-key-file $STATE/key --token-auth-file $STATE/tokens \
		--service-account-{,signing-}key-file=$STATE/key --service-account-issuer test \
		--service-cluster-ip-range 10.96.0.0/24 --kubelet-preferred-address-types InternalIP \
		--disable-admission-plugins ServiceAccount,TaintNodesByCondition --enable-priority-and-fairness=false
}

start_runtime() {
	mkdir -p /etc/cni/net.d
	cat >/etc/cni/net.d/pods.conflist <<-END
		{"cniVersion": "0.4.0", "name": "pods", "plugins": [{"type": "ptp",
		 "ipam": {"type": "host-local", "subnet": "10.88.0.0/24", "routes": [{"dst": "0.0.0.0/0"}]}}]}
	END
	cat >/etc/containerd/config.toml <<-END
		version = 2
		[plugins."io.containerd.grpc.v1.cri"]
		sandbox_image = "localhost/pause:1"
		cni.bin_dir = "/usr/lib/cni"
		containerd.runtimes.runc.runtime_type = "io.containerd.runc.v2"
		containerd.runtimes.runc.options.SystemdCgroup = true
	END
	systemctl start containerd
	ctr --namespace k8s.io images import "$BUILD_DIR/test-images.tar" >/dev/null
}

start_cluster() {
	local common=(--kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0)
	mkdir -p $STATE
	ip address add $NODE_ADDRESS/32 dev lo
	: >/etc/resolv.conf
	start_control_plane
	start_runtime
	in_time api /readyz
	cat >$STATE/kubelet.json <<-END
		{"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration", "cgroupDriver": "systemd",
		 "authentication": {"anonymous": {"enabled": true}, "webhook": {"enabled": false}},
		 "authorization": {"mode": "AlwaysAllow"}, "makeIPTablesUtilChains": false,
		 "tlsCertFile": "$STATE/certificate", "tlsPrivateKeyFile": "$STATE/key",
		 "evictionHard": {"nodefs.available": "1%"}, "imageGCHighThresholdPercent": 100}
	END
	start_part kubelet --config $STATE/kubelet.json --kubeconfig "$KUBECONFIG" --hostname-override $NODE --node-ip $NODE_ADDRESS
	start_part kube-controller-manager "${common[@]}" --controllers daemonset,deployment,replicaset
	start_part kube-scheduler "${common[@]}"
	in_time api_says /api/v1/nodes/$NODE '.status.conditions[] | select(.type == "Ready") | .status == "True"'
}
