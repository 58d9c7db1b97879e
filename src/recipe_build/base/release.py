"""Which recipe this is. The package's own `__init__` holds the API, so no module imports that."""

import os

VERSION = "0.1.0"
# Any install writes this file anew, also one of the same version.
PACKAGE_FILE = os.path.join(os.path.dirname(os.path.dirname(__file__)), "__init__.py")
