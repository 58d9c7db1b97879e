"""The words that highlighters know by name."""

from recipe_build.language import schema
from recipe_build.language.expressions.functions import FUNCTIONS
from recipe_build.syntax.tree import RESERVED

WORDS = {
    "kinds": sorted(schema.KINDS),
    "functions": sorted({*FUNCTIONS, *schema.STATEMENTS}),
    "predefined": sorted(schema.PREDEFINED),
    "reserved": sorted(RESERVED),
}
