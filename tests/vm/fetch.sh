# shellcheck shell=bash disable=SC2034 # for the scripts that source it
# What the scripts that fetch parts of a guest share. They install nothing.

here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
cache=$(realpath -m "${WTSAMPLE_CACHE:-$HOME/.cache/wtsample}")
host=$(uname -m | sed s/aarch64/arm64/)
arch=${WTSAMPLE_ARCH:-$host}
machine=${arch/arm64/aarch64}
# shellcheck source=/dev/null
host_suite=$(. /etc/os-release && echo "${VERSION_CODENAME:-}")

if [[ $arch != x86_64 && $arch != arm64 ]]; then
	echo "$0: unknown architecture '$arch': use x86_64 or arm64" >&2
	exit 2
fi

# Sets $dir to this folder of the cache, which no other script may then change.
take() {
	dir=$cache/$1
	mkdir -p "$dir"
	exec 9>"$dir.lock"
	flock 9
}

# apt for the packages of architecture $1 in $suite. Downloads land in $dir/apt/archives.
apt_for() {
	local state=$dir/apt/$1
	local apt=(env WTSAMPLE_ARCH="$1" "$here/../../scripts/suite-apt" "${suite:-$host_suite}" "$state")

	mkdir -p "$dir/apt/archives/partial"
	[ -e "$state" ] || "${apt[@]}" apt-get -qq update >&2
	(cd "$dir/apt/archives" && "${apt[@]}" "$2" -o Dir::Cache::Archives="$PWD" "${@:3}")
}

# Unpacks the packages that follow in folder $1, with /usr merged.
unpack() {
	local deb top

	for top in bin sbin lib lib64; do
		mkdir -p "$1/usr/$top"
		ln -sfn "usr/$top" "$1/$top"
	done
	for deb in "${@:2}"; do
		dpkg-deb --fsys-tarfile "$deb" |
			tar -x -C "$1" --keep-directory-symlink --no-same-owner \
				--exclude=./usr/share/{doc,man} --exclude='./usr/share/locale/*' \
				--exclude='*/kernel/drivers/'{gpu,media,net/ethernet,net/wireless}
		rm "$deb"
	done
}
