; Later patterns win. ../../update_words.py writes the word lists, and the copy for Helix.

(identifier) @variable
((identifier) @variable.builtin
  (#any-of? @variable.builtin
    "asan" "compiler" "coverage" "debug" "devices" "here" "host" "install_libdir" "install_prefix"
    "presets" "profile" "project" "release" "relwithdebinfo" "self" "tsan" "ubsan"))

(comment) @comment
[(string) (raw_string)] @string
(escape) @string.escape
(number) @number
(boolean) @boolean
(none_literal) @constant.builtin

["let" "template"] @keyword
["if" "else"] @keyword.conditional
"for" @keyword.repeat
["and" "or" "not" "in"] @keyword.operator
["=" "+=" "==" "!=" "<" "<=" ">" ">=" "+" "-" "*" "/" "%" "?" ":"] @operator
["(" ")" "[" "]" "{" "}"] @punctuation.bracket
["," "."] @punctuation.delimiter
(interpolation ["{" "}"] @punctuation.special)

(declaration name: (identifier) @type)
(declaration kind: (identifier) @keyword.type
  (#any-of? @keyword.type
    "command" "configure" "defaults" "device" "executable" "export" "install" "job" "library"
    "metric" "option" "package" "pipeline" "preset" "probe" "profile" "program" "project" "public"
    "source" "test"))

(assignment key: (identifier) @property)
(entry key: (identifier) @variable.member)
(field name: (identifier) @variable.member)
(parameter name: (identifier) @variable.parameter)
(argument name: (identifier) @variable.parameter)

(template_definition name: (identifier) @function)
(call name: (identifier) @function.call)
(call name: (identifier) @function.builtin
  (#any-of? @function.builtin
    "error" "exists" "getenv" "glob" "has_flag" "has_function" "has_header" "include" "int" "join"
    "len" "lower" "matches" "output" "path" "print" "proc_map" "provides" "range" "read" "replace"
    "split" "target" "trim" "upper" "version_in" "warning"))
