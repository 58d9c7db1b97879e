# Follows each compile. It spares the start of the tool of this name, unless that may have work.
# Usage: sh THIS OBJECT SOURCE
object=$1 source=$2
run_tool() { exec @TOOL@ "$object" "$source"; }
set -f
[ -e "$object.d" ] && [ ! -e "$object.headers" ] || run_tool

# A path with a space in it gives status 2, and so is left to the tool.
files=$(LC_ALL=C sed 's/^[^ ]* *://; s/\\$//' "$object.d")
LC_ALL=C grep -qsiE '\.(incbin|include)([[:space:]"\\]|$)' -- /dev/null $files
[ $? = 1 ] || run_tool

# A `..` may come after a link.
unset CDPATH
here=$PWD last=
for file in $files; do
  case $file in *[!./]*/../*) folder=${file%/../*}/.. ;; *) continue ;; esac
  [ "$folder" != "$last" ] || continue
  last=$folder
  cd -L -- "$folder" 2>/dev/null; as_text=$PWD; cd "$here"
  [ "$folder" -ef "$as_text" ] || run_tool
done
