[(block) (record) (list) (comprehension) (arguments) (parameters) (group)] @indent
["}" "]" ")"] @outdent
