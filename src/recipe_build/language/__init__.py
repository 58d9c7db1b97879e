"""Tree to declarations: the schema, values, functions and the evaluator."""
