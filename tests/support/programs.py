"""Random programs that use all of the syntax, written as untidily as the grammar allows."""

import random

NAMES = ["a", "test", "public", "device", "format", "input", "größe", "e", "a_rather_long_name_2"]
STRINGS = [
    '"x"', '""', "''", "'#, {'", '"a # b"', r'"\" \\"', '"{a.b[0]}_{upper(\'#}\')}"', '"{{}}"',
    '"src/a/path/that/takes/up/room.cpp"', "'''one'''", "'''\n  a\n\n    # b\n  '''",
    "'''first\n   second'''", "'''\n\tx \n'''", "'''\n'''", "'''\n a\n  it's'''",
]  # fmt: skip
ATOMS = [*NAMES, *STRINGS, "0", "42", "0.50", "1e-9", "2E+3", "true", "false", "none"]
OPTIONAL_COMMA = object()


class Programs:
    """`breaks` is the chance of a line break or comment between two tokens."""

    def __init__(self, chance, breaks=0.0, spacing=0):
        self.pick, self.count = chance.choice, chance.randint
        self.breaks = breaks
        self.style = random.Random(chance.random() + spacing)

    def text(self):
        text = previous = ""
        for number, token in enumerate([*self.statements(2, 4), ""]):
            if token is OPTIONAL_COMMA:
                if self.style.random() < 0.5:
                    continue
                token = ","
            gaps = [" ", "  ", "\t"]
            if self.style.random() < self.breaks:
                note = f"# note {number} ', \" {{"
                gaps = ["\n", "\n\n\n ", f" {note}\n", f"\n{note} \n\n", f"{note}\n{note}\n"]
            elif previous in [*"([{,"] or token in [*")]},"]:
                gaps.append("")
            text += self.style.choice(gaps) + token
            previous = token
        return text

    def several(self, make, most, between=",", least=0):
        items = [make() for _ in range(self.count(least, most))]
        tokens = [token for item in items for token in (between, *item)][1:]
        return [*tokens, OPTIONAL_COMMA] if items else []

    def statements(self, depth, most=3):
        made = [self.statement(depth) for _ in range(self.count(0, most))]
        # Without its comma, a bare kind would take the next word for its name.
        return [t for s in made for t in (*s, "," if s == ["public"] else OPTIONAL_COMMA)]

    def statement(self, depth):
        def block():
            return ["{", *self.statements(depth - 1), "}"]

        def branches():
            rest = self.pick([list, lambda: ["else", *block()], lambda: ["else", *branches()]])
            return ["if", *self.expression(1), *block(), *rest()]

        def parameter():
            return [self.pick(NAMES), *self.pick([[], ["=", *self.expression(1)]])]

        name, header = self.pick(NAMES), f"{self.pick(NAMES)} {self.pick(NAMES + STRINGS)}"
        simple = [
            lambda: [name, self.pick(["=", "+="]), *self.expression(2)],
            lambda: ["let", name, "=", *self.expression(3)],
            lambda: self.call(2),
            lambda: [self.pick([header, "public"])],
        ]
        nested = [
            lambda: [self.pick([header, name]), *block()],
            lambda: [*self.loop(1), *block()],
            lambda: ["template", name, "(", *self.several(parameter, 3), ")", *block()],
            branches,
        ]
        return self.pick(simple + nested * (depth > 0))()

    def loop(self, depth):
        axes = self.several(lambda: [self.pick(NAMES), "in", *self.expression(depth)], 3, least=1)
        return ["for", *axes, *self.pick([[], ["if", *self.expression(depth)]])]

    def call(self, depth):
        arguments = self.several(lambda: self.expression(depth - 1), 3)
        if self.count(0, 2) == 0:
            arguments = [*arguments[:-1], *"," * bool(arguments), "a", "=", *self.expression(0)]
        return [self.pick(NAMES), "(", *arguments, ")"]

    def expression(self, depth):
        def one():
            return [*self.pick([[], [], [], ["-"]]), *self.operand(depth)]

        forms = [
            one,
            lambda: [*one(), self.pick("+-*/%"), *one(), self.pick("+-*"), *one()],
            lambda: [*one(), *self.pick(["==", "<=", ">", "in", "not in"]).split(), *one()],
            lambda: ["not", *one(), self.pick(["and", "or"]), *one()],
            lambda: [*one(), "?", *one(), ":", *self.expression(depth - 1)],
        ]
        return self.pick([one] * 5 + forms * (depth > 0))()

    def operand(self, depth):
        def inner():
            return self.expression(depth - 1)

        def entry():
            return [self.pick(NAMES + STRINGS), "=", *inner()]

        def record():
            entries = [entry() for _ in range(self.count(0, 3))]
            # Without a comma, `a = b "c" = d` is fine too: `b` cannot be a kind there.
            return ["{", *(token for one in entries for token in (*one, OPTIONAL_COMMA)), "}"]

        forms = [
            lambda: ["[", *self.several(inner, 3), "]"],
            lambda: ["[", *self.several(lambda: [self.pick(ATOMS)], 14), "]"],
            lambda: ["[", *inner(), *self.loop(depth - 1), "]"],
            lambda: ["(", *inner(), ")"],
            lambda: [*self.operand(depth - 1), ".", self.pick(NAMES)],
            lambda: [*self.operand(depth - 1), "[", *inner(), "]"],
            lambda: self.call(depth),
            record,
        ]
        return self.pick([lambda: [self.pick(ATOMS)]] * 8 + forms * (depth > 0))()
