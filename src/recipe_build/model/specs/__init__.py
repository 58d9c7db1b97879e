"""A frozen class for each kind of declaration. Each attribute is declared once, as a field here.

Validation, the reference and the editors all read these fields, through `language/schema.py`.
"""

from recipe_build.model.specs.base import Argument, File, Items, Mention, Reference, Spec
from recipe_build.model.specs.jobs import Job, Pipeline
from recipe_build.model.specs.metrics import Metric
from recipe_build.model.specs.outside import (
    DEVICE_KINDS,
    Device,
    Outside,
    Package,
    Probe,
    Program,
)
from recipe_build.model.specs.presets import Preset
from recipe_build.model.specs.project import Export, Header, Install, Option
from recipe_build.model.specs.settings import (
    LANGUAGES,
    CompileAttributes,
    LinkAttributes,
    Profile,
    Public,
    Source,
)
from recipe_build.model.specs.targets import (
    Command,
    Compiled,
    Configure,
    Executable,
    Generator,
    Library,
    Target,
)
from recipe_build.model.specs.tests import Test, TestBlock

__all__ = [
    "DEVICE_KINDS",
    "LANGUAGES",
    "Argument",
    "Command",
    "CompileAttributes",
    "Compiled",
    "Configure",
    "Device",
    "Executable",
    "Export",
    "File",
    "Generator",
    "Header",
    "Install",
    "Items",
    "Job",
    "Library",
    "LinkAttributes",
    "Mention",
    "Metric",
    "Option",
    "Outside",
    "Package",
    "Pipeline",
    "Preset",
    "Probe",
    "Profile",
    "Program",
    "Public",
    "Reference",
    "Source",
    "Spec",
    "Target",
    "Test",
    "TestBlock",
]
