# Written by hand, and included by the generated pipeline.
.toolchain:
  before_script:
    - |
      if ! command -v recipe >/dev/null; then
        apt-get update && apt-get install -y --no-install-recommends g++ git pipx
        pipx install "${RECIPE_SOURCE:?set it to a wheel or git URL of recipe-build}"
        export PATH="$HOME/.local/bin:$PATH"
      fi
    - |
      if [ -n "${CUDA_VERSION:-}" ]; then
        export PATH="/usr/local/cuda-$CUDA_VERSION/bin:$PATH"
      fi
