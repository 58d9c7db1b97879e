// The one place where lines matter: a kind's name must stand on the kind's line.

#include "tree_sitter/parser.h"

enum { NAME_ON_THIS_LINE, NEVER, RECOVERING };

static bool starts_word(int32_t c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c > 127;
}

bool tree_sitter_recipe_external_scanner_scan(void *state, TSLexer *lexer, const bool *valid) {
  // While the parser recovers from an error, it calls every token valid.
  if (!valid[NAME_ON_THIS_LINE] || valid[RECOVERING]) return false;
  lexer->mark_end(lexer);
  while (lexer->lookahead == ' ' || lexer->lookahead == '\t') lexer->advance(lexer, false);
  lexer->result_symbol = NAME_ON_THIS_LINE;
  return starts_word(lexer->lookahead) || lexer->lookahead == '"' || lexer->lookahead == '\'';
}

void *tree_sitter_recipe_external_scanner_create(void) { return NULL; }
void tree_sitter_recipe_external_scanner_destroy(void *state) {}
unsigned tree_sitter_recipe_external_scanner_serialize(void *state, char *buffer) { return 0; }
void tree_sitter_recipe_external_scanner_deserialize(void *state, const char *buffer, unsigned n) {}
