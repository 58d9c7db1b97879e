[(block) (record) (list) (comprehension) (arguments) (raw_string)] @fold
