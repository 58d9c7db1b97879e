"""What a release stored opens whole. Smaller samples are in robustness/formats/."""

import json

from recipe_build.state import manifest


def test_a_build_folder_keeps_its_choices_and_its_history(released):
    released.restore("tests.json", "build")
    released.restore("choices.json", "build/.recipe")
    released.restore("test-history.json", "build/.recipe")

    def chosen(document):
        values = {each["name"]: each["value"] for each in document["options"] if each["set"]}
        return values, document["profile"]

    assert chosen(released.json("options")) == chosen(json.loads(released.written("options.json")))
    released.run("test", "-Dmpi=off", "--filter", "cases")  # This writes the history anew.
    failed = released.json("test", "--failed", "--list")["tests"]
    assert [test["name"] for test in failed] == ["prints", "tolerated"]  # The first is its `after`.


def test_a_manifest_with_every_attribute_of_a_test(released):
    released.restore("tests.json", "build")
    stored = json.loads(released.written("tests.json"))["tests"]
    loaded = manifest.load(str(released.build / "tests.json")).tests
    assert len(loaded) == 6
    for fields, test in zip(stored, loaded, strict=True):
        assert json.loads(json.dumps({name: getattr(test, name) for name in fields})) == fields


def test_an_installed_shared_library_is_used(released, tmp_path):
    released.generate("-Dmpi=off")
    released.run("install", "--prefix", "prefix")
    released.restore("sums.cps", "prefix/lib/recipe/sums")
    released.recipe("""
        package sums { version = "1.2", features = { options = ["exact"] } }
        executable user {
          sources = ["main.c"], defines = ["DEVICE_DEFINE"], uses = [sums]
          test t { pass_regex = ["sum 42"] }
        }
    """)
    env = {"CMAKE_PREFIX_PATH": str(released.root / "prefix")}
    assert released.results("-B", tmp_path / "user", env=env)["t"]["status"] == "passed"
