" Highlighting for recipes. ../../update_words.py writes the word lists.

if exists('b:current_syntax')
  finish
endif

let s:kinds = 'command|configure|defaults|device|executable|export|install|job|library|metric|option|package|pipeline|preset|probe|profile|program|project|public|source|test'
let s:functions = 'error|exists|getenv|glob|has_flag|has_function|has_header|include|int|join|len|lower|matches|output|path|print|proc_map|provides|range|read|replace|split|target|trim|upper|version_in|warning'
let s:predefined = 'asan|compiler|coverage|debug|devices|here|host|install_libdir|install_prefix|presets|profile|project|release|relwithdebinfo|self|tsan|ubsan'
let s:reserved = 'and|as|else|false|fn|for|if|import|in|let|none|not|or|template|true'

" Where several match at one place, the last wins.
syntax match recipeOperator '[+=!<>]=\|[-+*/%<>=?:]'
syntax match recipeNumber '\v<\d+(\.\d+)?([eE][-+]?\d+)?>'
execute 'syntax match recipePredefined /\v<(' . s:predefined . ')>/'
syntax match recipeCall '\v<\K\k*\ze\s*\('
execute 'syntax match recipeFunction /\v<(' . s:functions . ')\ze\s*\(/'
syntax match recipeAttribute '\v<\K\k*\ze\s*\+?\=\=@!'
syntax match recipeField '\.\K\k*'
execute 'syntax match recipeKind /\v((^|[{},])\s*)@<=<(' . s:kinds . ')>'
      \ . '\ze(\s*["''{]|\s+((' . s:reserved . ')>)@!\K)/ nextgroup=recipeName skipwhite'
syntax match recipeName '\K\k*' contained
syntax match recipeBinding '\K\k*' contained

syntax keyword recipeKeyword let nextgroup=recipeBinding skipwhite
syntax keyword recipeKeyword template and or not in
syntax keyword recipeConditional if else
syntax keyword recipeRepeat for
syntax keyword recipeConstant true false none
syntax keyword recipeReserved import as fn

syntax match recipeComment '#.*' contains=recipeTodo,@Spell
syntax keyword recipeTodo TODO FIXME contained

syntax region recipeRawString start=/'/ end=/'\|$/
syntax region recipeRawString start=/'''/ end=/'''/
syntax region recipeString start=/"/ skip=/\\./ end=/"\|$/ keepend
      \ contains=recipeEscape,recipeMistake,recipeInterpolation
syntax match recipeMistake '\\.\|}\|\$\ze{{\@!' contained
syntax region recipeInterpolation matchgroup=recipeBrace start=/{/ end=/}/ contained
      \ contains=@recipeExpression
syntax match recipeEscape '\\[nt\\"]\|{{\|}}' contained
syntax region recipeRecord start=/{/ end=/}/ contained contains=@recipeExpression
syntax cluster recipeExpression contains=recipeOperator,recipeNumber,recipePredefined,recipeCall,
      \recipeFunction,recipeField,recipeKeyword,recipeConditional,recipeRepeat,recipeConstant,
      \recipeRawString,recipeRecord

" A ''' looks the same at both ends of its string.
syntax sync fromstart

highlight default link recipeAttribute Identifier
highlight default link recipeBrace Special
highlight default link recipeCall Function
highlight default link recipeComment Comment
highlight default link recipeConditional Conditional
highlight default link recipeConstant Boolean
highlight default link recipeEscape SpecialChar
highlight default link recipeFunction Function
highlight default link recipeKeyword Keyword
highlight default link recipeKind Statement
highlight default link recipeMistake Error
highlight default link recipeName Type
highlight default link recipeNumber Number
highlight default link recipeOperator Operator
highlight default link recipePredefined Constant
highlight default link recipeRawString String
highlight default link recipeRepeat Repeat
highlight default link recipeReserved Error
highlight default link recipeString String
highlight default link recipeTodo Todo

let b:current_syntax = 'recipe'
