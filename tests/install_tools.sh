#!/usr/bin/env bash
# Put the real servers that the tests run into .tools/bin. It starts no service, and needs root
# only for Chromium and apt-get's package list. The tests name whatever is still missing.
set -uo pipefail
tools="$(cd "$(dirname "$0")/.." && pwd)/.tools"

lacks() {
    for program in "$@"; do
        PATH="$tools/bin:$PATH" command -v "$program" >/dev/null || return 0
    done
    return 1
}

if lacks minio mc rclone etcd kube-apiserver kube-controller-manager kubectl docker-compose &&
    command -v micromamba >/dev/null; then
    rm -rf "$tools"
    micromamba create -q -y -p "$tools" --override-channels -c conda-forge minio-server minio-client \
        rclone etcd "kubernetes-server>=1.33" "kubernetes-client>=1.33" docker-compose
fi

# conda-forge has no Pushgateway and no promtool.
if lacks prometheus prometheus-pushgateway promtool && command -v apt-get >/dev/null; then
    mkdir -p "$tools/bin" "$tools/debian" && cd "$tools/debian" || exit
    packages=(prometheus prometheus-pushgateway)
    apt-get download -qq "${packages[@]}" || { apt-get update -qq && apt-get download -qq "${packages[@]}"; }
    apt-get download -qq promtool 2>/dev/null  # A package of its own since Debian 13.
    for package in *.deb; do dpkg -x "$package" .; done
    cp usr/bin/* "$tools/bin" && rm -r "$tools/debian"
fi

if lacks logrotate && command -v apt-get >/dev/null; then
    mkdir -p "$tools/bin" "$tools/logrotate" && cd "$tools/logrotate" || exit
    apt-get download -qq logrotate libpopt0 || { apt-get update -qq && apt-get download -qq logrotate libpopt0; }
    for package in *.deb; do dpkg -x "$package" .; done
    libraries=$(dirname "$(find "$PWD" -name 'libpopt.so.0' | head -n 1)")
    test -x usr/sbin/logrotate &&
        printf '#!/bin/sh\nLD_LIBRARY_PATH="%s" exec "%s" "$@"\n' "$libraries" "$PWD/usr/sbin/logrotate" >"$tools/bin/logrotate" &&
        chmod +x "$tools/bin/logrotate"
fi

# A browser needs its system's libraries, so only root can install it.
if lacks chromium && [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
    install=(apt-get install -qq -y --no-install-recommends chromium fonts-dejavu-core)
    "${install[@]}" >/dev/null || { apt-get update -qq && "${install[@]}" >/dev/null; }
fi
exit 0
