" Syntax of atg pipelines. Calls are matched by their form, so a new node needs no change here.
if exists('b:current_syntax')
  finish
endif

syntax keyword atgStatement let param fn use report assert save return
syntax keyword atgConditional if else
syntax keyword atgRepeat for in
syntax keyword atgBoolean true false
syntax keyword atgConstant none pi

" Of two matches that begin at one place, the later wins.
syntax match atgOperator "[-+*/%<>=!&|]\|\.\."
syntax match atgNumber "\<\d[0-9_]*\%(\.\.\@![0-9_]*\)\=\%([eE][-+]\=\d\+\)\="
syntax match atgNumber "[.[:alnum:]_)\]]\@1<!\.\d[0-9_]*\%([eE][-+]\=\d\+\)\="
syntax match atgStatement "\<to\>\%(\s\+[[:alpha:]_\"(]\)\@="
syntax match atgFunction "\<\K\k*\ze("
syntax match atgLabel "\%(\<in\s\+\|\.\)\@8<!\<\K\k*\ze:"
syntax match atgEscape "\\[\\\"]" contained
syntax region atgString start=+"+ skip=+\\.+ end=+"\|$+ contains=atgEscape
syntax keyword atgTodo TODO FIXME contained
syntax match atgComment "//.*" contains=atgTodo,@Spell
syntax match atgDocComment "///.*" contains=atgTodo,@Spell

highlight default link atgStatement Statement
highlight default link atgConditional Conditional
highlight default link atgRepeat Repeat
highlight default link atgBoolean Boolean
highlight default link atgConstant Constant
highlight default link atgOperator Operator
highlight default link atgNumber Number
highlight default link atgFunction Function
highlight default link atgLabel Identifier
highlight default link atgEscape SpecialChar
highlight default link atgString String
highlight default link atgTodo Todo
highlight default link atgComment Comment
highlight default link atgDocComment SpecialComment

let b:current_syntax = 'atg'
