// The recipe language for tree-sitter. A test checks that it agrees with ../recipe.lark.

const RESERVED = "and as else false fn for if import in let none not or template true".split(" ");

const separated = (item) => seq(item, repeat(seq(",", item)), optional(","));
const binary = (left, operator, right) =>
  seq(field("left", left), field("operator", operator), field("right", right));
const unary = (operator, operand) => seq(field("operator", operator), field("operand", operand));
const inString = (pattern) => token.immediate(prec(1, pattern));

module.exports = grammar({
  name: "recipe",
  word: ($) => $.identifier,
  extras: ($) => [/[ \t\f\r\n]+/, $.comment],
  externals: ($) => [$._name_on_this_line, $._never, $._recovering],
  reserved: { global: () => RESERVED },

  rules: {
    source_file: ($) => repeat($._statement),
    block: ($) => seq("{", repeat($._statement), "}"),

    _statement: ($) =>
      seq(
        choice(
          $.declaration, $.assignment, $.let_statement, $.for_statement, $.if_statement,
          $.template_definition, $.call, $._unused_word,
        ),
        optional(","),
      ),
    // Only words that some rule holds can be reserved.
    _unused_word: ($) => seq($._never, choice("import", "as", "fn")),

    declaration: ($) =>
      seq(
        field("kind", $.identifier),
        optional(seq($._name_on_this_line, field("name", $._key))),
        optional(field("body", $.block)),
      ),
    assignment: ($) =>
      seq(field("key", $.identifier), choice("=", "+="), field("value", $._expression)),
    let_statement: ($) => seq("let", field("name", $.identifier), "=", field("value", $._expression)),
    for_statement: ($) => seq($._loop, field("body", $.block)),
    if_statement: ($) =>
      seq(
        $._condition,
        field("consequence", $.block),
        optional(seq("else", field("alternative", choice($.block, $.if_statement)))),
      ),
    template_definition: ($) =>
      seq("template", field("name", $.identifier), $.parameters, field("body", $.block)),

    _loop: ($) => seq("for", separated($.axis), optional($._condition)),
    _condition: ($) => seq("if", field("condition", $._expression)),
    axis: ($) => seq(field("name", $.identifier), "in", field("values", $._expression)),
    parameters: ($) => seq("(", optional(separated($.parameter)), ")"),
    parameter: ($) =>
      seq(field("name", $.identifier), optional(seq("=", field("default", $._expression)))),

    _expression: ($) => choice($._disjunction, $.conditional),
    conditional: ($) => seq($._disjunction, "?", $._expression, ":", $._expression),
    _disjunction: ($) => choice($._conjunction, alias($.or, $.binary)),
    or: ($) => binary($._disjunction, "or", $._conjunction),
    _conjunction: ($) => choice($._negation, alias($.and, $.binary)),
    and: ($) => binary($._conjunction, "and", $._negation),
    _negation: ($) => choice($._sum, alias($.comparison, $.binary), alias($.not, $.unary)),
    not: ($) => unary("not", $._negation),
    comparison: ($) =>
      binary($._sum, choice("==", "!=", "<", "<=", ">", ">=", "in", seq("not", "in")), $._sum),
    _sum: ($) => choice($._product, alias($.sum, $.binary)),
    sum: ($) => binary($._sum, choice("+", "-"), $._product),
    _product: ($) => choice($._signed, alias($.product, $.binary)),
    product: ($) => binary($._product, choice("*", "/", "%"), $._signed),
    _signed: ($) => choice($._operand, alias($.negative, $.unary)),
    negative: ($) => unary("-", $._signed),

    _operand: ($) =>
      choice(
        $._key, $.number, $.boolean, $.none_literal, $.call, $.field, $.index, $.group, $.list,
        $.comprehension, $.record,
      ),
    field: ($) => seq(field("subject", $._operand), ".", field("name", $.identifier)),
    index: ($) => seq(field("subject", $._operand), "[", field("key", $._expression), "]"),
    group: ($) => seq("(", $._expression, ")"),
    list: ($) => seq("[", optional(separated($._expression)), "]"),
    comprehension: ($) => seq("[", field("item", $._expression), $._loop, "]"),
    record: ($) => seq("{", repeat(seq($.entry, optional(","))), "}"),
    entry: ($) => seq(field("key", $._key), "=", field("value", $._expression)),
    _key: ($) => choice($.identifier, $.string, $.raw_string),

    call: ($) => seq(field("name", $.identifier), $.arguments),
    arguments: ($) => seq("(", optional(separated($.argument)), ")"),
    argument: ($) =>
      seq(optional(seq(field("name", $.identifier), "=")), field("value", $._expression)),

    string: ($) =>
      seq('"', repeat(choice($.text, $.escape, $.interpolation)), token.immediate('"')),
    text: () => inString(/[^"\\{}\n]+/),
    escape: () => inString(/\\[nt\\"]|\{\{|\}\}/),
    interpolation: ($) => seq(alias(inString("{"), "{"), $._expression, "}"),
    raw_string: () => /'''([^']|'[^']|''[^'])*'''|'[^'\n]*'/,

    number: () => /[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?/,
    boolean: () => choice("true", "false"),
    none_literal: () => "none",
    identifier: () => /[\p{L}_][\p{L}\p{N}_]*/,
    comment: () => /#[^\r\n]*/,
  },
});
