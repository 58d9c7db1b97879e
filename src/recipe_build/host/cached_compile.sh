# Runs a compile that goes through ccache, so that a hit equals what the compiler would give.
# Usage: sh THIS FINGERPRINT ccache cc FLAGS... -MD -MF DEPFILE -o OBJECT -c SOURCE
#
# ccache's direct mode misses a new header that hides another. Its preprocessor mode misses the
# columns and checksums in debug information. Here the key has both: the bytes of each file that
# is read, and the preprocessed text. It also has all flags, since ccache passes over some.
fingerprint=$1
shift
[ -z "${CCACHE_DISABLE+set}" ] || exec "$@"
uncached() { CCACHE_DISABLE=1 exec "$@"; }

eval "source=\${$#} text=\${$(($# - 2))}.i"
case $source in *.s) uncached "$@" ;; esac # It has no preprocessed text to search.
but_files= n=0
while [ $((n += 1)) -le $(($# - 7)) ]; do but_files="$but_files \"\${$n}\""; done
before=$(stat -Lc '%i %z' "$source" 2>&1)
# The assembler's own includes are in no key.
eval "CCACHE_DISABLE=1 $but_files -E \"\$source\"" >"$text" 2>/dev/null &&
  ! LC_ALL=C grep -qiE '\.(incbin|include)[[:space:]\\"]' "$text" &&
  eval "printf '%s\n' $but_files" >>"$text" &&
  key=$(sha1sum <"$text") || key=
rm -f "$text"
key=${key%% *}
spoilt=${XDG_CACHE_HOME:-$HOME/.cache}/recipe/saved-while-compiling
[ -n "$key" ] && [ ! -e "$spoilt/$key" ] || uncached "$@"

# Whatever the user's settings trade for more hits is taken back.
unset CCACHE_NODIRECT CCACHE_NODEPEND CCACHE_NOCPP2 CCACHE_NOHASHDIR CCACHE_HARDLINK
CCACHE_COMPILERCHECK="string:$fingerprint $key" CCACHE_DIRECT=1 CCACHE_DEPEND=1 CCACHE_CPP2=1 \
  CCACHE_HASHDIR=1 CCACHE_NOHARDLINK=1 CCACHE_BASEDIR= CCACHE_SLOPPINESS= CCACHE_IGNOREOPTIONS= \
  CCACHE_IGNOREHEADERS= "$@" || exit
# After a save in between, ccache holds the new source's object under the old source's key.
if [ "$(stat -Lc '%i %z' "$source" 2>&1)" != "$before" ]; then
  mkdir -p "$spoilt" && touch "$spoilt/$key"
fi
exit 0
