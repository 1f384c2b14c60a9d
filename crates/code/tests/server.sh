# A language server that pushes an error for each word BAD... in a file, after a late one for the version before.
# The words HANG and CRASH make it do just that.
export LC_ALL=C
send() { printf 'Content-Length: %d\r\n\r\n%s' "${#1}" "$1"; }
publish() { send "{\"method\":\"textDocument/publishDiagnostics\",\"params\":{\"uri\":\"$uri\",\"version\":$1,\"diagnostics\":[$2]}}"; }
error() { printf '{"range":{"start":{"line":0}},"message":"%s"}' "$1"; }
[ -z "$PID_FILE" ] || echo $$ >"$PID_FILE"
while read -r _ length && read -r _ && read -r -N "${length%$'\r'}" body; do
  [[ $body =~ \"id\":([0-9]+) ]] && send "{\"id\":${BASH_REMATCH[1]},\"result\":{}}" && continue
  [[ $body =~ \"uri\":\"([^\"]+)\",\"version\":([0-9]+) ]] || continue
  uri=${BASH_REMATCH[1]} version=${BASH_REMATCH[2]} errors=
  [[ $body == *HANG* ]] && sleep 600
  [[ $body == *CRASH* ]] && echo "out of memory" >&2 && exit 1
  while [[ $body =~ BAD[a-z]+ ]]; do
    errors+=${errors:+,}$(error "${BASH_REMATCH[0]}") body=${body#*"${BASH_REMATCH[0]}"}
  done
  publish $((version - 1)) "$(error stale)"
  publish "$version" "$errors"
done
