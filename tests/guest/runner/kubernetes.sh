# shellcheck shell=bash disable=SC2154 # run sets $work, and debian.sh $cache
# What a guest needs to be a cluster of one node. No registry can be reached, so it brings its images.

readonly KUBERNETES_PACKAGES=(kubernetes-{server,node,client}'=1.34' 'kubernetes-helm=3' etcd)

# add_kubernetes ROOT
add_kubernetes() {
	micromamba create -q -y -p "$work/conda" -c conda-forge "${KUBERNETES_PACKAGES[@]}"
	install -t "$1/usr/local/bin" "$work"/conda/bin/{etcd,helm,kube{ctl,let,-apiserver,-controller-manager,-scheduler}}
}

# add_test_images TRACERD-IMAGE FOLDER puts programs of the host's on top of that image's libraries.
add_test_images() {
	local layout=$work/images base name
	mkdir "$layout"
	tar -xf "$1" -C "$layout"
	base=$(umoci list --layout "$layout")
	install -D -t "$work/layer/usr/bin" /usr/bin/{sleep,prometheus-node-exporter} "$BUILD_DIR/tests/workload"
	tar -C "$work/layer" -cf "$work/layer.tar" usr
	umoci raw add-layer --image "$layout:$base" --tag localhost/workload:1 "$work/layer.tar"
	for name in pause:1:sleep exporter:1:prometheus-node-exporter; do
		umoci config --image "$layout:localhost/workload:1" --tag "localhost/${name%:*}" --config.entrypoint "${name##*:}"
	done
	umoci config --image "$layout:localhost/pause:1" --config.cmd infinity
	tar -C "$layout" -cf "$2/test-images.tar" .
}
