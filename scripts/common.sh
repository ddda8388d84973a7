# shellcheck shell=bash
# Sourced by every script: strict mode, the repository root as working directory, and errors.

set -euo pipefail
shopt -s nullglob
cd "$(dirname "${BASH_SOURCE[0]}")/.."

export PG_CONFIG=${PG_CONFIG:-pg_config}

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

have() {
	command -v "$1" >/dev/null
}

# PostgreSQL refuses to run as root, so root's servers belong to this account.
server_account() {
	id -un postgres 2>/dev/null || echo nobody
}

as_server() {
	if ((EUID == 0)); then
		(cd / && runuser -u "$(server_account)" -- "$@")
	else
		"$@"
	fi
}

give_to_server() {
	((EUID != 0)) || chown -R "$(server_account)" "$@"
}

# pgTAP is plain SQL, so any server's copy serves every version.
pgtap_folder() {
	local folder
	for folder in "$("$PG_CONFIG" --sharedir)/extension" /usr/share/postgresql/*/extension; do
		if [[ -e $folder/pgtap.control ]]; then
			echo "$folder"
			return
		fi
	done
	return 1
}

cores() {
	echo "${JOBS:-$(getconf _NPROCESSORS_ONLN)}"
}
