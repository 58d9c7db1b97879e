; Written by update_words.py from tree-sitter/queries/highlights.scm.

(identifier) @variable
((identifier) @variable.builtin
  (#any-of? @variable.builtin
    "asan" "compiler" "coverage" "debug" "devices" "here" "host" "install_libdir" "install_prefix"
    "presets" "profile" "project" "release" "relwithdebinfo" "self" "tsan" "ubsan"))

(comment) @comment
[(string) (raw_string)] @string
(escape) @constant.character.escape
(number) @constant.numeric
(boolean) @constant.builtin.boolean
(none_literal) @constant.builtin

["let" "template"] @keyword
["if" "else"] @keyword.control.conditional
"for" @keyword.control.repeat
["and" "or" "not" "in"] @keyword.operator
["=" "+=" "==" "!=" "<" "<=" ">" ">=" "+" "-" "*" "/" "%" "?" ":"] @operator
["(" ")" "[" "]" "{" "}"] @punctuation.bracket
["," "."] @punctuation.delimiter
(interpolation ["{" "}"] @punctuation.special)

(declaration name: (identifier) @type)
(declaration kind: (identifier) @keyword.storage.type
  (#any-of? @keyword.storage.type
    "command" "configure" "defaults" "device" "executable" "export" "install" "job" "library"
    "metric" "option" "package" "pipeline" "preset" "probe" "profile" "program" "project" "public"
    "source" "test"))

(assignment key: (identifier) @variable.other.member)
(entry key: (identifier) @variable.other.member)
(field name: (identifier) @variable.other.member)
(parameter name: (identifier) @variable.parameter)
(argument name: (identifier) @variable.parameter)

(template_definition name: (identifier) @function)
(call name: (identifier) @function)
(call name: (identifier) @function.builtin
  (#any-of? @function.builtin
    "error" "exists" "getenv" "glob" "has_flag" "has_function" "has_header" "include" "int" "join"
    "len" "lower" "matches" "output" "path" "print" "proc_map" "provides" "range" "read" "replace"
    "split" "target" "trim" "upper" "version_in" "warning"))
