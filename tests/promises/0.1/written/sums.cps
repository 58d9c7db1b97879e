{
  "cps_version": "0.14.0",
  "name": "sums",
  "version": "1.2.3",
  "compat_version": "1.0",
  "cps_path": "@prefix@/lib/recipe/sums",
  "requires": {
    "threads": {
      "x_recipe_request": {
        "name": "threads"
      }
    }
  },
  "default_components": [
    "sum"
  ],
  "components": {
    "sum": {
      "type": "dylib",
      "location": "@prefix@/lib/libsums.so.1.2.3",
      "includes": [
        "@prefix@/include"
      ],
      "definitions": {
        "*": {
          "PUBLIC_DEFINE": null
        }
      },
      "compile_flags": {
        "c": [
          "-DPUBLIC_FLAG",
          "-DPUBLIC_C_FLAG"
        ],
        "cpp": [
          "-DPUBLIC_FLAG",
          "-DWRONG"
        ],
        "fortran": [
          "-DWRONG"
        ]
      },
      "compile_features": [
        "c11",
        "c++17",
        "gnu"
      ],
      "link_flags": [
        "-Wl,-O1"
      ],
      "link_libraries": [
        "-lm"
      ],
      "x_recipe_link": [
        "-Wl,-O1",
        "-lm"
      ],
      "x_recipe_flags": [
        "-DPUBLIC_FLAG"
      ],
      "x_recipe_language_flags": {
        "c": [
          "-DPUBLIC_C_FLAG"
        ],
        "cxx": [
          "-DWRONG"
        ],
        "cuda": [
          "-DWRONG"
        ],
        "hip": [
          "-DWRONG"
        ],
        "sycl": [
          "-DWRONG"
        ],
        "fortran": [
          "-DWRONG"
        ]
      },
      "requires": [
        "threads:threads"
      ]
    }
  },
  "x_recipe_format": 1,
  "x_recipe_features": {
    "devices": [],
    "arch": [],
    "tpls": [
      "maths",
      "threads"
    ],
    "options": [
      "exact"
    ]
  },
  "x_recipe_compilers": {
    "c": {
      "id": "gcc",
      "version": "12.2.0",
      "path": "/usr/bin/cc"
    }
  }
}
