#!/usr/bin/env bash
# Train in one image and serve from the other, as a pod would run them: as process 1, under a UID
# with no name, on a read-only root. It needs root and buildah, and no container engine.
#
#   make images BUILDER='buildah bud --layers' && tests/infra/check_images.sh ENCODER_FOLDER
set -euo pipefail
encoder=${1:?give the folder of a pretrained encoder, such as all-MiniLM-L6-v2}
examples=$(dirname "$0")/../../examples
registry=${REGISTRY:-localhost} tag=${TAG:-0.2.0} port=${PORT:-18080} ops_port=${OPS_PORT:-19090}
work=$(mktemp -d) containers=()
finish() {
    jobs -p | xargs -r kill -KILL
    buildah rm "${containers[@]}" >/dev/null
    rm -rf "$work"
}
trap finish EXIT
chmod 777 "$work"

# Sets `run` to a command that starts the image's entry point, with $work as its /tmp.
prepare() {
    local container root config
    container=$(buildah from --pull-never "$registry/relnet-$1:$tag")
    containers+=("$container")
    root=$(buildah mount "$container")
    if find "$root" -name gcc -type f -o -name hatchling -o -name '*.mar' | grep .; then
        echo "relnet-$1 holds a build tool or a model" >&2 && exit 1
    fi
    mapfile -t config < <(buildah inspect --format \
        '{{range .OCIv1.Config.Env}}{{println .}}{{end}}{{index .OCIv1.Config.Entrypoint 0}}' "$container")
    run=(unshare --mount --pid --fork --kill-child sh -ec '
        root=$1 work=$2 && shift 2
        mount --bind -o ro "$root" "$root" && mount --bind "$work" "$root/tmp"
        mount -t proc proc "$root/proc" && mount -t tmpfs tmpfs "$root/dev"
        cp -a /dev/null /dev/random /dev/urandom "$root/dev" && mkdir -m 1777 "$root/dev/shm"
        exec chroot --userspec=54321:54321 "$root" env -i -C /tmp "$@"
    ' - "$root" "$work" "${config[@]}")
}

# Ask a task about a story, and fail unless the reply has the given text.
expect() {
    python3 -c 'import json, sys; print(json.dumps(dict(zip(("task", "context", "question"), sys.argv[1:]))))' \
        "$1" "$2" "$3" |
        curl -fsS "http://127.0.0.1:$port/predictions/relnet" -H 'Content-Type: application/json' -d @- |
        grep -E "$4"
}

python3 "$examples/parcels.py" "$work/parcels"
python3 "$examples/logins.py" "$work/logins"
cp -rL "$encoder" "$work/encoder" && chmod -R a+rX "$work"
log=$(head -n 1500 "$work/logins/today.log") question='How many failed logins came from 192.0.2.7?'
count=$(grep -c 'Failed .* 192.0.2.7 ' <<<"$log")
exec 2> >(tee "$work/log" >&2)

for image in serve train; do
    prepare "$image"
    train=(timeout -s KILL 900 "${run[@]}" train --store "$image-store")
    "${train[@]}" --data logins
    "${train[@]}" --data parcels --epochs 4 --min-accuracy 0.9
    "${train[@]}" --data parcels --epochs 4 --min-accuracy 0.9 --task encoded --encoder ./encoder
done

prepare serve
"${run[@]}" serve --store train-store --host 127.0.0.1 --port "$port" --ops-port "$ops_port" --drain-seconds 1 &
curl -fs --retry 60 --retry-delay 1 --retry-all-errors "http://127.0.0.1:$ops_port/readyz"
for task in parcels encoded; do
    expect "$task" 'X17 was sent to the cold store.' 'Where is X17?' '^\{"answer": "cold store"'
done
expect logins "$log" "$question" "^\{\"answer\": \"$count\".*\"method\": \"rule\""
pkill -TERM -P $!
wait $!
if grep 'torch answers' "$work/log"; then
    echo "An image ran without its kernel." >&2 && exit 1
fi
echo "Trained in both images, answered from relnet-serve, and stopped on SIGTERM."
