# Runs a compile, unless an equal object can be had from an earlier one.
# Usage: sh THIS SETTINGS PASSES STORE CACHE cc FLAGS... -MD -MF DEPFILE -o OBJECT -c SOURCE
#
#   SETTINGS  A digest of the toolchain and the flags. It may leave out those of the preprocessor.
#   PASSES    `one`, or `nvcc`, which preprocesses for the host and for each device.
#   STORE     A folder that has the objects of this build by their keys, or `-`.
#   CACHE     ccache or sccache, `own` if the command starts one by itself, or `-`.
#
# The key has the preprocessed text, which shows a new header that hides another, and the bytes of
# each file that is read, which decide columns and some warnings.
settings=$1 passes=$2 store=$3 cache=$4
shift 4
[ -z "${CCACHE_DISABLE+set}" ] || cache=-
uncached() { CCACHE_DISABLE=1 SCCACHE_NO_CACHE=1 exec "$@"; }

eval "source=\${$#} object=\${$(($# - 2))} depfile=\${$(($# - 4))}"
[ "$store" = - ] || rm -f "$object" # The store may have a link to it.
case $store$cache:$source in --:* | *.s) uncached "$@" ;; esac
but_files= n=0
while [ $((n += 1)) -le $(($# - 7)) ]; do but_files="$but_files \"\${$n}\""; done

# nvcc's own later steps read nothing but this text, so their commands complete it.
preprocess_by_nvcc() {
  steps=$("$@" --dryrun -o object -c "$source" 2>&1) || return
  case $steps in *--device-c*) return 1 ;; esac # Each relocatable object needs a name of its own.
  printf '%s\n' "$steps" | sed '/^#\$ [A-Za-z_]*=/d; / -E /d; s/tmpxft_[0-9a-f]*//g'
  steps=$(printf '%s\n' "$steps" | sed -n '/ -E /s/^#\$ \(.*\) -o "[^"]*" *$/\1/p')
  [ -n "$steps" ] && sh -ec "$steps"
}
preprocess_by_one() { CCACHE_DISABLE=1 "$@" -E "$source"; }

# Lists the headers. Status 3 says that a pragma may expand a macro, or set one, later than the
# preprocessor does. Status 4 says that the assembler reads a file.
survey='
/^# [0-9]+ "/ {
  file = $0; sub(/^[^"]*"/, "", file); sub(/"[^"]*$/, "", file)
  if (/" 1[ 34]*$/ && file !~ /^</ && !seen[file]++) print file
  next
}
/^[ \t]*#[ \t]*pragma/ && passes == "one" && file !~ /intrin\.h$/ {
  if (/^#pragma (once|omp|STDC|(GCC|clang) (visibility|diagnostic|system_header))( |$)/) next
  if (/^#pragma ((GCC )?(unroll|ivdep)|pack)(push|pop|[0-9(), ])*$/) next
  status = 3
}
/\.[Ii][Nn][Cc]([Bb][Ii][Nn]|[Ll][Uu][Dd][Ee])[ \t\\"]/ { status = 4; exit }
END { exit status }'

text=$depfile # Until the compile writes that.
give_up() { rm -f "$text"; uncached "$@"; }
eval "preprocess_by_$passes $but_files" >"$text" 2>&1 || give_up "$@"
headers=$(LC_ALL=C awk -v passes="$passes" "$survey" <"$text")
case $? in
  0) ;;
  3) eval "printf '%s\n' $but_files" >>"$text" ;;
  *) give_up "$@" ;;
esac
set -f
IFS='
'
stamps() { stat -Lc '%i %z' -- "$source" $headers 2>&1; }
before=$(stamps) && sha1sum -- "$source" $headers >>"$text" 2>&1 || give_up "$@"
echo "$settings" >>"$text"
key=$(sha1sum <"$text") || give_up "$@"
key=${key%% *}
: >"$text"

# Whatever the user's settings trade for more hits is taken back.
spoilt=${XDG_CACHE_HOME:-$HOME/.cache}/recipe/saved-while-compiling
compile() {
  [ "$cache" != - ] && [ ! -e "$spoilt/$key" ] || { (uncached "$@"); return; }
  [ "$cache" = own ] || set -- "$cache" "$@"
  unset CCACHE_NODIRECT CCACHE_NODEPEND CCACHE_NOCPP2 CCACHE_NOHASHDIR CCACHE_HARDLINK
  CCACHE_COMPILERCHECK="string:$key" CCACHE_DIRECT=1 CCACHE_DEPEND=1 CCACHE_CPP2=1 \
    CCACHE_HASHDIR=1 CCACHE_NOHARDLINK=1 CCACHE_BASEDIR= CCACHE_SLOPPINESS= CCACHE_IGNOREHEADERS= \
    CCACHE_IGNOREOPTIONS='-D* -U* -I*' SCCACHE_C_CUSTOM_CACHE_BUSTER=$key "$@"
}
# After a save in between, the cache holds the new source's object under the old source's key.
is_unchanged() {
  [ "$(stamps)" != "$before" ] || return 0
  [ "$cache" = - ] || { mkdir -p "$spoilt" && : >"$spoilt/$key"; }
  return 1
}

# An equal compile that is under way is waited for. `-march=native` differs between machines.
locks_entry() {
  read -r host </proc/sys/kernel/hostname && entry=$store/$key-$host &&
    { [ -d "$store" ] || mkdir -p "$store"; } &&
    command exec 9>>"$entry.log" && flock 9 && [ "$entry.log" -ef /proc/self/fd/9 ]
}
if [ "$store" = - ] || ! locks_entry 2>/dev/null; then
  compile "$@" 9>&- || exit
  is_unchanged
  exit 0
fi
status=0
if ! { [ -e "$entry.object" ] && cp "$entry.d" "$depfile" && cp "$entry.object" "$object"; }; then
  compile "$@" 2>"$entry.log" 9>&-
  status=$?
  [ $status = 0 ] && is_unchanged && cp "$depfile" "$entry.d" && ln -f "$object" "$entry.object"
fi 2>/dev/null
[ ! -s "$entry.log" ] || cat "$entry.log" >&2
exit $status
